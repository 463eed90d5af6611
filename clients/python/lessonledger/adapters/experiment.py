"""What the adapters share: an episode for each run, and the user's score as its outcome.

An outcome counts only for what was delivered. An episode opens as its first model call is made,
so a run that makes none has none, and it is scored only when the run has ended. Crashes and
timeouts count as failures, since lessons can cause them. A reader who leaves a stream does not.
"""

import asyncio
import inspect
import logging
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, ClassVar, Self, SupportsFloat, Unpack

from ..caller import ends, storable
from ..episode import AddressedEpisode, Episode
from ..errors import ConflictError, InvalidInputError
from ..interrupts import CtrlC
from ..memory import AsyncMemory, Memory
from ..methods.episodes import EpisodeOptions
from ..steps import LanguageModel
from ..threads import in_thread, wait_for
from .reflector import REFLECTIONS, Reflector

Score = float | tuple[float, str | None] | Mapping[str, float | str | None] | None
Scorer = Callable[[str, Any], Score | Awaitable[Score]]
"""Takes the task and the framework's result, and returns a value, a dict of metrics or None.

To say what went wrong, return a pair of the value and a text, or put `failure` in the dict.
"""

Saved = list[Any]
"""A run's state as plain values, from which any process can resume it."""

SAVED_AS = "lessonledger"
"""The key under which that state is kept in a framework's own."""

_LONGEST_TASK = 100_000
_UNFINISHED_KEPT = 2_000
_NOT_ADMITTED = (401, 402, 404)  # a wrong key, no credit, no such model

log = logging.getLogger("lessonledger")


class Options(EpisodeOptions, total=False):
    per_run: Callable[[Any], EpisodeOptions]
    """From the framework's context to options for that run alone, such as its `unit`."""
    reflect: bool | LanguageModel
    """Write lessons from failures in the background: with the agent's own model, or with this."""
    reflections: int
    """The most model calls that this object will spend on that. By default 20."""


def _check_scorer(score: Scorer) -> None:
    """Refuses a wrong signature now. After a run, the error would count as the agent's failure."""
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(score, follow_wrapped=False).bind("task", "result")
    except TypeError as error:
        raise InvalidInputError(f"`score` is called as score(task, result): {error}") from None


class Experiment:
    pauses: ClassVar[tuple[type[BaseException], ...]] = ()
    """Errors that `Run.fail` ignores, because the run may go on or is closed elsewhere."""
    refusals: ClassVar[tuple[type[BaseException], ...]] = ()
    """Errors by which a framework refuses a task for its input alone, whatever the lessons."""

    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        super().__init__()
        _check_scorer(score)
        # Always blocking, on a thread if need be, since one agent may be run either way.
        self.memory = Memory(
            memory._transport, project=memory.project, agent=memory.agent, model=memory.model
        )
        self.score, self._per_run = score, options.pop("per_run", None)
        reflect, calls = options.pop("reflect", False), options.pop("reflections", REFLECTIONS)
        self.reflector = Reflector(self.memory, reflect, calls)
        self._options: dict[str, Any] = dict(options)
        self._unfinished: OrderedDict[Hashable, Any] = OrderedDict()

    def _options_for(self, context: Any) -> dict[str, Any]:
        return self._options | (dict(self._per_run(context)) if self._per_run else {})

    def _keep_for_resume(self, sign: Hashable, value: Any) -> None:
        """Keeps a run's state in this process, for frameworks that may resume it without theirs."""
        self._unfinished[sign] = value
        if len(self._unfinished) > _UNFINISHED_KEPT:
            self._unfinished.popitem(last=False)


class Run:
    """One run of an agent. An error that leaves its `with` or `async with` block is a failure."""

    def __init__(self, experiment: Experiment, saved: Saved | None = None):
        self._experiment, self.saved = experiment, saved
        self.answered = saved is not None
        """Whether the model has yet answered a call that carried the lessons."""
        self.guessed_model: str | None = None
        """The framework's name for the model, if the episode was opened under that name."""
        self._episode: Episode | None = None
        self._has_ended = False
        if saved is not None:
            self._restore(*saved)

    @property
    def prompt(self) -> str:
        return self._episode.prompt if self._episode else ""

    def open(self, task: str, model: str | None, context: Any, key: str | None = None) -> str:
        """Returns the lessons for a model call. With one `key`, attempts share an episode."""
        if self._episode is None:
            memory, chosen = self._experiment.memory, self._experiment._options_for(context)
            self.guessed_model = None if "model" in chosen else model
            text, chosen = ends(storable(task), _LONGEST_TASK), {"model": model or None, **chosen}
            try:
                episode = memory.episode(text, **{"key": key, **chosen})
            except ConflictError:  # this attempt differs, as by its model
                if key is None or "key" in chosen:
                    raise
                episode = memory.episode(text, **chosen)
            about = {name: chosen.get(name) for name in ("model", "family")}
            self.saved = [task, chosen.get("metric") or "success", episode.prompt, episode._target]
            self.saved += [model, {name: each for name, each in about.items() if each}]
            self._restore(*self.saved)
        return self.prompt

    async def open_async(
        self, task: str, model: str | None, context: Any, key: str | None = None
    ) -> str:
        if self._episode is not None:
            return self.prompt
        opening = asyncio.ensure_future(in_thread(self.open, task, model, context, key))
        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            # The thread goes on, and its episode would expire as a failure.
            opening.add_done_callback(lambda _: self.discard("Cancelled before the model's call."))
            raise

    def offer(self, model: str | None, llm: LanguageModel) -> None:
        """Gives the reflector a way to put a plain question to the agent's own model."""
        self._experiment.reflector.offer(model, llm)

    def finish(self, result: Any) -> None:
        self._has_ended = True
        if self._is_open:
            score = self._experiment.score(self._task, result)
            self._report(wait_for(score) if inspect.isawaitable(score) else score)

    async def finish_async(self, result: Any) -> None:
        self._has_ended = True
        if self._is_open:
            score = await in_thread(self._experiment.score, self._task, result)
            await in_thread(self._report, await score if inspect.isawaitable(score) else score)

    def discard(self, reason: str) -> None:
        """Only for a reason that does not depend on which lessons were given."""
        if self._episode and self._is_open:
            with suppress(ConflictError):  # an earlier attempt, or a run on its unit, counts
                self._episode.discard(reason)
            self.saved = [self._task, self._metric, self.prompt, None]

    def fail(self, error: BaseException) -> None:
        if not isinstance(error, self._experiment.pauses):
            self._close(error)

    def stop(self, error: BaseException) -> None:
        """Closes a run that was cut short from outside, unless it had already ended."""
        if not self._has_ended:
            self._close(error)

    def _close(self, error: BaseException) -> None:
        if self._episode is None or not self._is_open:
            return
        statuses = (getattr(each, "status_code", None) for each in (error, error.__cause__))
        if isinstance(error, GeneratorExit):
            if not self._has_ended:
                self.discard("The caller left the stream before its end.")
        elif isinstance(error, self._experiment.refusals):
            self.discard("The task was refused for its input.")
        elif not self.answered and any(status in _NOT_ADMITTED for status in statuses):
            self.discard("The provider refused the key or the model's name.")
        else:
            self._episode.__exit__(type(error), error, None)
            self._reflect()

    def __enter__(self) -> Self:
        self._ctrl_c = CtrlC()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error := self._cause(error):
            self.fail(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error := self._cause(error):
            await asyncio.shield(in_thread(self.fail, error))

    def _cause(self, error: BaseException | None) -> BaseException | None:
        return KeyboardInterrupt() if self._ctrl_c.stop(error) else error

    @property
    def _is_open(self) -> bool:
        return self._episode is not None and not self._episode._closed

    def _restore(
        self,
        task: str,
        metric: str,
        prompt: str,
        target: Any,
        model: str | None = None,
        about: Mapping[str, str] | None = None,
    ) -> None:
        self._task, self._metric, self._model, self._about = task, metric, model, about or {}
        opened = AddressedEpisode([], prompt, "", None, target)
        self._episode = Episode(opened, self._experiment.memory._run)
        self._episode._closed = target is None

    def _reflect(self) -> None:
        self._experiment.reflector.after_failure(self._model, metric=self._metric, **self._about)

    def _report(self, score: Score) -> None:
        assert self._episode is not None
        if isinstance(score, tuple) and len(score) == 2:
            score = {self._metric: score[0], "failure": score[1]}
        if isinstance(score, Mapping):
            also: dict[str, Any] = dict(score)
            if self._metric not in also:
                problem = f"The scores must include the metric {self._metric!r}"
                self.discard(problem)
                raise InvalidInputError(problem)
            value = also.pop(self._metric)
        elif isinstance(score, SupportsFloat):
            value, also = score, {}
        elif score is None:
            return
        else:
            raise InvalidInputError(
                f"`score` must return a bool, a number, a pair of that and what went wrong, "
                f"a dict or None, not {type(score).__name__}"
            )
        try:
            self._episode.report(value, **also)
        except ConflictError as error:
            # As after a replay from a checkpoint. The agent's work is done, and must not be lost.
            log.warning("A run's score was not recorded: %s", error)
        if value in (0, 1) or also.get("failure"):  # only the memory knows if 0 or 1 is bad
            self._reflect()
