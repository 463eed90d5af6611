"""Pooled-evidence reports."""

from ..caller import Caller, LessonLike, Moment, Where, moment, subject, terms
from ..steps import Steps, call, method
from ..wire.reports import POOL_EVIDENCE, Report


class ReportMethods(Caller):
    @method
    def report(
        self,
        lesson: LessonLike | None = None,
        *,
        family: str | None = None,
        model: str | None = None,
        metric: str | None = None,
        where: Where | None = None,
        by: str | None = None,
        as_of: Moment | None = None,
        limit: int | None = None,
    ) -> Steps[Report]:
        """A meta-analysis of a lesson, a family, or else the whole project.

        It has a group for every model and metric with evidence, unless `model` or `metric` names
        one. `by` is "agent", "lesson" or the key of a condition.
        """
        return call(
            POOL_EVIDENCE,
            **({} if lesson is None else subject(lesson)),
            family=family,
            model=model,
            metric=metric,
            where=terms(where),
            by=by,
            as_of=moment(as_of),
            limit=limit,
        )
