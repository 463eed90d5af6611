"""What the adapters share: an episode for each run, and the user's score as its outcome."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, Unpack

from ..caller import ends, storable
from ..episode import Episode
from ..errors import InvalidInputError
from ..memory import AsyncMemory, Memory
from ..methods.episodes import EpisodeOptions
from ..steps import wait_for

Score = float | Mapping[str, float] | None
Scorer = Callable[[str, Any], Score | Awaitable[Score]]
"""From the task and the framework's result to a value, a value for each metric, or None for now."""

_LONGEST_TASK = 100_000


class Options(EpisodeOptions, total=False):
    per_run: Callable[[Any], EpisodeOptions]
    """From the framework's context to options for that run alone, such as its `unit`."""


class Experiment:
    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        # Always blocking, on a thread if need be: frameworks start and end event loops at will.
        self.memory = Memory.__new__(Memory)
        vars(self.memory).update(vars(memory))
        self._score, self._per_run = score, options.pop("per_run", None)
        self._options: dict[str, Any] = dict(options)

    def open(self, task: str, model: str | None, context: Any) -> Episode:
        chosen = {"model": model or None, **self._options}
        chosen |= self._per_run(context) if self._per_run else {}
        return self.memory.episode(ends(storable(task), _LONGEST_TASK), **chosen)

    def finish(self, episode: Episode, task: str, result: Any) -> None:
        score = self._score(task, result)
        self._report(episode, wait_for(score) if inspect.isawaitable(score) else score)

    async def open_async(self, task: str, model: str | None, context: Any) -> Episode:
        return await asyncio.to_thread(self.open, task, model, context)

    async def finish_async(self, episode: Episode, task: str, result: Any) -> None:
        score = await asyncio.to_thread(self._score, task, result)
        value = await score if inspect.isawaitable(score) else score
        await asyncio.to_thread(self._report, episode, value)

    def _report(self, episode: Episode, score: Score) -> None:
        if isinstance(score, Mapping):
            also, metric = dict(score), self._options.get("metric") or "success"
            if metric not in also:
                episode.discard(problem := f"The scores must include the metric {metric!r}")
                raise InvalidInputError(problem)
            episode.report(also.pop(metric), **also)
        elif score is not None:
            episode.report(score)


@asynccontextmanager
async def within(episode: Episode) -> AsyncIterator[None]:
    """`with episode`, for an event loop."""
    try:
        yield
    except BaseException as error:
        await asyncio.to_thread(episode.__exit__, type(error), error, None)
        raise
