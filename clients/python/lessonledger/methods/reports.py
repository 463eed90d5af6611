"""Pooled-evidence reports, and the feed of changes."""

from datetime import date

from ..caller import Caller, LessonLike, Moment, Where, all_pages, moment, subject, terms
from ..steps import Steps, call, method
from ..wire.changes import LIST_CHANGES, Change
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

    @method
    def changes(
        self,
        after: int = 0,
        *,
        since: date | str | None = None,
        model: str | None = None,
        metric: str | None = None,
        limit: int | None = None,
    ) -> Steps[list[Change]]:
        """Each change of a lesson's action, on every model unless one is named, in order.

        An event's changes always come together, even past `limit`. So the last one's `seq` is
        the `after` from which to go on.
        """
        query = {"since": moment(since), "model": model, "metric": metric}
        return all_pages(LIST_CHANGES, limit, after, **query)
