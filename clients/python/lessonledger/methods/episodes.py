"""Letting the service run the experiments."""

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

from ..caller import (
    Caller,
    Conditions,
    FailureLike,
    LessonLike,
    Moment,
    all_pages,
    episode_of_unit,
    lesson_id,
    moment,
    outcome,
)
from ..errors import InvalidInputError
from ..steps import Steps, call, method
from ..wire.common import Goal, Receipt
from ..wire.episodes import (
    DISCARD_EPISODE,
    GET_EPISODE,
    LIST_EPISODES,
    OPEN_EPISODE,
    REPORT_OUTCOME,
    Ending,
    EpisodeDetail,
    OpenedEpisode,
)


class EpisodeOptions(TypedDict, total=False):
    unit: str | int | None
    metric: str | None
    goal: Goal | None
    conditions: Conditions | None
    family: str | None
    lessons: Iterable[LessonLike] | None
    limit: int | None
    max_chars: int | None
    holdout: float | None
    model: str | None
    key: str | None


class EpisodeFilters(TypedDict, total=False):
    given: bool | None
    outcome: Ending | None
    topic: int | None
    failure: int | None
    model: str | None
    metric: str | None
    newest_first: bool | None


class EpisodeMethods(Caller):
    @method
    def report_outcome(
        self,
        /,
        value: float,
        *,
        unit: str | int | None = None,
        episode: str | None = None,
        failure: FailureLike | float | None = None,
        key: str | None = None,
        **also: float,
    ) -> Steps[Receipt]:
        """Say how an episode went, from any process at any time, as `Episode.report` does."""
        id = yield from self._episode_id(episode, unit)
        return (yield from call(REPORT_OUTCOME, id, **outcome(value, failure, also), key=key))

    @method
    def discard_episode(
        self, reason: str, *, unit: str | int | None = None, episode: str | None = None
    ) -> Steps[Receipt]:
        """Count an episode for nothing, after a fault that was not the agent's."""
        id = yield from self._episode_id(episode, unit)
        return (yield from call(DISCARD_EPISODE, id, reason=reason))

    @method
    def get_episode(
        self, episode: str | None = None, *, unit: str | int | None = None
    ) -> Steps[EpisodeDetail]:
        """An episode with its candidates, their chances, and its outcome."""
        return (yield from call(GET_EPISODE, (yield from self._episode_id(episode, unit))))

    @method
    def episodes(
        self,
        *,
        lesson: LessonLike | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        limit: int | None = None,
        after: str | None = None,
        **filters: Unpack[EpisodeFilters],
    ) -> Steps[list[EpisodeDetail]]:
        """The episodes that pass every filter, oldest first, on every model unless one is named."""
        about = None if lesson is None else (yield from lesson_id(lesson))
        query = {"lesson": about, "since": moment(since), "until": moment(until), **filters}
        return (yield from all_pages(LIST_EPISODES, limit, after, **query))

    def _open_episode(
        self, task: str | None, **options: Unpack[EpisodeOptions]
    ) -> Steps[OpenedEpisode]:
        fields: dict[str, Any] = {"agent": self.agent, "task": task, **options}
        fields["model"] = self._model(options.get("model"))
        if (unit := options.get("unit")) is not None:
            fields["unit"] = str(unit)
        if (named := options.get("lessons")) is not None:
            fields["lessons"] = []
            for lesson in named:
                fields["lessons"].append((yield from lesson_id(lesson)))
        return (yield from call(OPEN_EPISODE, **fields))

    def _episode_id(self, episode: str | None, unit: str | int | None) -> Steps[str]:
        if (episode is None) == (unit is None):
            raise InvalidInputError("Give either `episode` or `unit`")
        return (yield from episode_of_unit(str(unit))) if episode is None else episode
