"""`Memory` and `AsyncMemory`: the same methods, embedded or over HTTP."""

import copy
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack

from .episode import AsyncEpisode, Episode, OpeningEpisode
from .methods.audits import AuditMethods, AuditOptions
from .methods.corrections import CorrectionMethods
from .methods.duplicates import DuplicateMethods
from .methods.episodes import EpisodeMethods, EpisodeOptions
from .methods.evidence import EvidenceMethods
from .methods.learning import LearningMethods
from .methods.lessons import LessonMethods
from .methods.questions import QuestionMethods
from .methods.reports import ReportMethods
from .methods.transfers import TransferMethods
from .methods.unsent import UnsentMethods
from .steps import Steps, run_steps, run_steps_async
from .threads import in_thread
from .transport import Transport
from .wire.audits import Audit
from .wire.common import ANONYMOUS, checked_project

if TYPE_CHECKING:
    from .audits.functions import RunTask

T = TypeVar("T")


class _BaseMemory(
    LessonMethods,
    LearningMethods,
    DuplicateMethods,
    EvidenceMethods,
    QuestionMethods,
    EpisodeMethods,
    AuditMethods,
    CorrectionMethods,
    ReportMethods,
    TransferMethods,
    UnsentMethods,
):
    def __init__(
        self,
        url: str | Transport = "http://127.0.0.1:8420",
        *,
        project: str = "default",
        agent: str = ANONYMOUS,
        model: str | None = None,
        token: str | None = None,
        timeout: float = 120.0,
        retries: int = 5,
        outbox: bool | str | os.PathLike[str] = True,
    ) -> None:
        """Use the server at `url`, as `agent`, on behalf of the `model` that gets the lessons.

        If a server that has answered before is away, episodes go on and writes wait in an
        `outbox`: a folder, or True for the usual one. With False they raise UnavailableError.
        With a token that is bound to an agent, `agent` may be left out.
        """
        self.project, self.agent, self.model = checked_project(project), agent, model
        if isinstance(url, Transport):
            self._transport = url
            return
        from .remote import Remote

        self._transport = Remote(
            str(url), token or os.getenv("LESSONLEDGER_TOKEN"), timeout, retries
        )
        if folder := _outbox_folder(outbox):
            from .outages.offline_transport import OfflineTransport

            self._transport = OfflineTransport(self._transport, folder, self.project)

    @classmethod
    def open(
        cls,
        database: str | os.PathLike[str],
        *,
        project: str = "default",
        agent: str = ANONYMOUS,
        model: str | None = None,
        **settings: Any,
    ) -> Self:
        """Run the service in this process, on a SQLite file or a postgresql:// URL."""
        from .embedded import Embedded

        checked_project(project)
        return cls(Embedded(database, **settings), project=project, agent=agent, model=model)

    def using(
        self, *, project: str | None = None, agent: str | None = None, model: str | None = None
    ) -> Self:
        """This memory as another agent, model or project, over the same connection."""
        other = copy.copy(self)
        other.project = self.project if project is None else checked_project(project)
        other.agent = self.agent if agent is None else agent
        other.model = self.model if model is None else model
        return other

    def __repr__(self) -> str:
        who = f"project={self.project!r} agent={self.agent!r} model={self.model!r}"
        return f"<{type(self).__name__} {who}>"


def _outbox_folder(choice: bool | str | os.PathLike[str]) -> Path | None:
    if choice is True and not (choice := os.getenv("LESSONLEDGER_OUTBOX", "")):
        from platformdirs import user_state_path

        choice = user_state_path("lessonledger", appauthor=False)
    return None if choice in (False, "off") else Path(str(choice)).expanduser().absolute()


class Memory(_BaseMemory):
    """Safe to share between threads."""

    is_async: Literal[False] = False

    def episode(self, task: str | None = None, **options: Unpack[EpisodeOptions]) -> Episode:
        """Get lessons for one task, chosen at random so that its outcome is evidence on them."""
        return Episode(self._run(self._open_episode(task, **options)), self._run)

    def audit(self, tasks: Iterable[Any], run: "RunTask", **options: Unpack[AuditOptions]) -> Audit:
        """Test lessons on a fixed set of tasks, each run in pairs, and give a verdict on each.

        `run(task, prompt)` returns a bool, a number, or a value for each metric.
        """
        with self._auditing(tasks, run, None, **options) as steps:
            return self._run(steps)

    def close(self) -> None:
        """Let go of the database or the connection, as leaving a `with` block does."""
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        steps = self._transport.known_ids.checking(self.project, steps)
        return run_steps(steps, partial(self._transport.send, self.project))


class AsyncMemory(_BaseMemory):
    """`Memory` for asyncio: await each method."""

    is_async: Literal[True] = True

    def episode(self, task: str | None = None, **options: Unpack[EpisodeOptions]) -> OpeningEpisode:
        """Get lessons for one task, chosen at random so that its outcome is evidence on them."""

        async def opening() -> AsyncEpisode:
            return AsyncEpisode(await self._run(self._open_episode(task, **options)), self._run)

        return OpeningEpisode(opening)

    async def audit(
        self, tasks: Iterable[Any], run: "RunTask", **options: Unpack[AuditOptions]
    ) -> Audit:
        """As `Memory.audit`. An async `run` is awaited on this loop, and a plain one on threads."""
        from asyncio import get_running_loop

        with self._auditing(tasks, run, get_running_loop(), **options) as steps:
            return await self._run(steps)

    async def close(self) -> None:
        await in_thread(self._transport.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[T]) -> T:
        steps = self._transport.known_ids.checking(self.project, steps)
        return await run_steps_async(steps, partial(self._transport.send_async, self.project))
