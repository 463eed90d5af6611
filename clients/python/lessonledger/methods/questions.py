"""Asking what to act on."""

from ..caller import (
    Caller,
    Conditions,
    LessonLike,
    Moment,
    Where,
    all_pages,
    moment,
    subject,
    terms,
)
from ..steps import Steps, call, method
from ..wire.common import Action
from ..wire.decisions import DECIDE, LIST_DECISIONS, MEASURE_GAIN, Decision
from ..wire.episodes import GET_PLAYBOOK, Playbook


class QuestionMethods(Caller):
    @method
    def should_act(
        self,
        lesson: LessonLike,
        *,
        metric: str | None = None,
        where: Where | None = None,
        as_of: Moment | None = None,
        strict: bool | None = None,
        model: str | None = None,
    ) -> Steps[Decision]:
        """Should this model act on a lesson yet? The decision is true if its action is `act`."""
        return call(
            DECIDE,
            **subject(lesson),
            model=self._model(model),
            metric=metric,
            where=terms(where),
            as_of=moment(as_of),
            strict=strict,
        )

    @method
    def decisions(
        self,
        *,
        action: Action | None = None,
        family: str | None = None,
        metric: str | None = None,
        strict: bool | None = None,
        model: str | None = None,
        limit: int | None = None,
    ) -> Steps[list[Decision]]:
        """The decision on every lesson, oldest lesson first."""
        query = {"action": action, "family": family, "metric": metric, "strict": strict}
        return all_pages(LIST_DECISIONS, limit, None, model=self._model(model), **query)

    @method
    def playbook(
        self,
        *,
        conditions: Conditions | None = None,
        family: str | None = None,
        metric: str | None = None,
        max_chars: int | None = None,
        strict: bool | None = None,
        model: str | None = None,
    ) -> Steps[Playbook]:
        """What to follow now, with no experiment: pinned, incumbent and proven lessons."""
        return call(
            GET_PLAYBOOK,
            model=self._model(model),
            where=terms(conditions),
            family=family,
            metric=metric,
            max_chars=max_chars,
            strict=strict,
        )

    @method
    def gain(
        self,
        *,
        metric: str | None = None,
        where: Where | None = None,
        as_of: Moment | None = None,
        model: str | None = None,
    ) -> Steps[Decision]:
        """Does the memory as a whole help? Measured by the episodes that had a `holdout`."""
        query = {"metric": metric, "where": terms(where), "as_of": moment(as_of)}
        return call(MEASURE_GAIN, model=self._model(model), **query)
