"""What the adapters share: an episode for each run, and the user's score as its outcome."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self, SupportsFloat, Unpack

from ..caller import ends, storable
from ..episode import Episode, ShelteredOpening
from ..errors import InvalidInputError
from ..memory import AsyncMemory, Memory
from ..methods.episodes import EpisodeOptions
from ..threads import in_thread, wait_for

Score = float | Mapping[str, float] | None
Scorer = Callable[[str, Any], Score | Awaitable[Score]]
"""From the task and the framework's result to a value, a value for each metric, or None for now."""

_LONGEST_TASK = 100_000


class Options(EpisodeOptions, total=False):
    per_run: Callable[[Any], EpisodeOptions]
    """From the framework's context to options for that run alone, such as its `unit`."""


def _check_scorer(score: Scorer) -> None:
    """Found only after a run, this mistake would count as the agent's failure."""
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(score, follow_wrapped=False).bind("task", "result")
    except TypeError as error:
        raise InvalidInputError(f"`score` is called as score(task, result): {error}") from None


class Experiment:
    pauses: ClassVar[tuple[type[BaseException], ...]] = ()
    """What a framework raises to pause a run, which is no failure."""

    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        super().__init__()
        _check_scorer(score)
        # Always blocking, on a thread if need be, since one agent may be run either way.
        self.memory = Memory(
            memory._transport, project=memory.project, agent=memory.agent, model=memory.model
        )
        self.score, self._per_run = score, options.pop("per_run", None)
        self._options: dict[str, Any] = dict(options)

    def open(self, task: str, model: str | None, context: Any) -> "Run":
        chosen = {"model": model or None, **self._options}
        chosen |= self._per_run(context) if self._per_run else {}
        episode = self.memory.episode(ends(storable(task), _LONGEST_TASK), **chosen)
        return Run(self, task, chosen.get("metric") or "success", episode.prompt, episode._target)

    async def open_async(self, task: str, model: str | None, context: Any) -> "Run":
        return await in_thread(self.open, task, model, context)


class Run:
    """An error that leaves its `with` or `async with` block counts as a failure."""

    def __init__(self, experiment: Experiment, task: str, metric: str, prompt: str, target: Any):
        self._experiment, self._task, self._metric, self.prompt = experiment, task, metric, prompt
        self._episode = Episode(ShelteredOpening([], prompt, "", target), experiment.memory._run)
        self.saved = [task, metric, prompt, target]
        """Plain values, from which `Run(experiment, *saved)` goes on in any process."""

    def finish(self, result: Any) -> None:
        score = self._experiment.score(self._task, result)
        self._report(wait_for(score) if inspect.isawaitable(score) else score)

    async def finish_async(self, result: Any) -> None:
        score = await in_thread(self._experiment.score, self._task, result)
        await in_thread(self._report, await score if inspect.isawaitable(score) else score)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not isinstance(error, self._experiment.pauses):
            self._episode.__exit__(kind, error, trace)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is not None:
            await in_thread(self.__exit__, kind, error, trace)

    def _report(self, score: Score) -> None:
        if isinstance(score, Mapping):
            also = dict(score)
            if self._metric not in also:
                problem = f"The scores must include the metric {self._metric!r}"
                self._episode.discard(problem)
                raise InvalidInputError(problem)
            self._episode.report(also.pop(self._metric), **also)
        elif isinstance(score, SupportsFloat):
            self._episode.report(score)
        elif score is not None:
            raise InvalidInputError(
                f"`score` must return a bool, a number, a dict or None, not {type(score).__name__}"
            )
