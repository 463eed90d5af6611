"""One task with its lessons, as a `with` block."""

import logging
import sys
from collections.abc import Awaitable, Callable, Generator
from typing import Any, Literal, Self

from .caller import FailureLike, described, outcome
from .errors import ConflictError, LedgerError
from .interrupts import CtrlC
from .steps import Steps, call, method
from .wire.common import Receipt
from .wire.episodes import DISCARD_EPISODE, REPORT_OUTCOME, OpenedEpisode

_log = logging.getLogger("lessonledger")


class AddressedEpisode(OpenedEpisode, frozen=True):
    target: Any
    """Where its outcome is sent: its id, or a reference that is looked up after an outage."""


class _BaseEpisode:
    def __init__(self, opened: OpenedEpisode, run: Callable[[Steps[Any]], Any]) -> None:
        self.id = opened.id
        """Empty if the episode is `offline`."""
        self.offline = not opened.id
        """Opened while the service was away, so that it tests nothing."""
        self.topic = opened.topic
        """The id of its task's topic, if it has one."""
        self.lessons = opened.lessons
        self.prompt = opened.prompt
        """The lessons as a block to add to a prompt; empty if there are none."""
        self._target = opened.target if isinstance(opened, AddressedEpisode) else opened.id
        self._run = run
        self._closed = False
        self._mark_span()

    def _mark_span(self) -> None:
        """Notes the episode on the current OpenTelemetry span, if the program has imported that."""
        if trace := sys.modules.get("opentelemetry.trace"):
            lessons = [lesson.id for lesson in self.lessons]
            fields = {"episode.id": self.id or None, "topic": self.topic, "lessons": lessons}
            trace.get_current_span().set_attributes(
                {f"lessonledger.{name}": each for name, each in fields.items() if each is not None}
            )

    def __repr__(self) -> str:
        lessons = [lesson.id for lesson in self.lessons]
        return f"<{type(self).__name__} {self.id or 'offline'} with {lessons}>"

    @method
    def report(
        self, /, value: float, *, failure: FailureLike | float | None = None, **also: float
    ) -> Steps[Receipt]:
        """Say how the task went, as a bool or a number. Other keywords are further metrics.

        `failure` says what went wrong: an error, a grader's comment or a diff.
        """
        # Set first: if the memory refuses the report, that is no failure of the agent's.
        self._closed = True
        return call(REPORT_OUTCOME, self._target, **outcome(value, failure, also))

    @method
    def discard(self, reason: str) -> Steps[Receipt]:
        """Count this episode for nothing, after a fault that was not the agent's."""
        self._closed = True
        return call(DISCARD_EPISODE, self._target, reason=reason)

    def _leave(self, error: BaseException | None) -> Steps[None]:
        """A crash counts as the worst outcome, or a lesson that causes crashes would look good.

        So does a cancellation, which is how a timeout arrives. A person's Ctrl-C does not.
        """
        exited_cleanly = isinstance(error, SystemExit) and not error.code
        if error is None or self._closed or exited_cleanly or isinstance(error, GeneratorExit):
            return
        try:
            if isinstance(error, KeyboardInterrupt):
                yield from call(
                    DISCARD_EPISODE, self._target, reason="Interrupted from the keyboard."
                )
            else:
                yield from call(REPORT_OUTCOME, self._target, failed=True, failure=described(error))
        except ConflictError:
            pass  # another worker on this unit has already reported
        except LedgerError as trouble:
            _log.warning("A crashed episode will count as failed when it expires: %s", trouble)


class Episode(_BaseEpisode):
    is_async: Literal[False] = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._run(self._leave(error))


class AsyncEpisode(_BaseEpisode):
    is_async: Literal[True] = True

    async def __aenter__(self) -> Self:
        self._ctrl_c = CtrlC()
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        await self._run(self._leave(KeyboardInterrupt() if self._ctrl_c.stop(error) else error))


class OpeningEpisode:
    """What `AsyncMemory.episode` returns: await it, or use it in `async with`."""

    def __init__(self, opening: Callable[[], Awaitable[AsyncEpisode]]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, AsyncEpisode]:
        return self._opening().__await__()

    async def __aenter__(self) -> AsyncEpisode:
        self._episode = await self
        return await self._episode.__aenter__()

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await self._episode.__aexit__(kind, error, trace)
