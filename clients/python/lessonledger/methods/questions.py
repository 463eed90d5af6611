"""Asking what to act on."""

from typing import Any

from ..caller import (
    Caller,
    Conditions,
    LessonLike,
    Moment,
    Where,
    all_pages,
    ends,
    moment,
    subject,
    terms,
)
from ..errors import InvalidInputError
from ..steps import Steps, call, method
from ..wire.common import Action
from ..wire.decisions import DECIDE, LIST_DECISIONS, MEASURE_GAIN, Decision
from ..wire.episodes import GET_PLAYBOOK, Playbook
from ..wire.topics import LIST_TOPICS, Topic

_LONGEST_TASK = 4_000
"""A task is cut to this length, because a question is sent in a URL."""


class QuestionMethods(Caller):
    @method
    def should_act(
        self,
        lesson: LessonLike,
        *,
        metric: str | None = None,
        task: str | None = None,
        topic: Topic | int | None = None,
        where: Where | None = None,
        as_of: Moment | None = None,
        strict: bool | None = None,
        model: str | None = None,
    ) -> Steps[Decision]:
        """Should this model act on a lesson yet? The decision is true if its action is `act`.

        With `task`, `topic` or `where`, the answer is for tasks of that kind.
        """
        return call(
            DECIDE,
            **subject(lesson),
            model=self._model(model),
            metric=metric,
            **_situation(task, topic, where),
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
        task: str | None = None,
        topic: Topic | int | None = None,
        where: Where | None = None,
        conditions: Conditions | None = None,
        family: str | None = None,
        metric: str | None = None,
        max_chars: int | None = None,
        strict: bool | None = None,
        model: str | None = None,
    ) -> Steps[Playbook]:
        """What to follow now, with no experiment: pinned, incumbent and proven lessons.

        With `task`, `topic` or `where` (or `conditions`, its other name), it is for such tasks.
        """
        if where is not None and conditions is not None:
            raise InvalidInputError("Give `where` or `conditions`, not both")
        return call(
            GET_PLAYBOOK,
            model=self._model(model),
            **_situation(task, topic, where or conditions),
            family=family,
            metric=metric,
            max_chars=max_chars,
            strict=strict,
        )

    @method
    def topics(self, *, metric: str | None = None, model: str | None = None) -> Steps[list[Topic]]:
        """The kinds of task that episodes have had, commonest first."""
        return (yield from call(LIST_TOPICS, model=model or self.model, metric=metric)).items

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


def _situation(task: str | None, topic: Topic | int | None, where: Where | None) -> dict[str, Any]:
    return {
        "task": ends(task, _LONGEST_TASK) if isinstance(task, str) else task,
        "topic": topic.id if isinstance(topic, Topic) else topic,
        "where": terms(where),
    }
