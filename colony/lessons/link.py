"""The colony's connection to the memory. Calls are journalled, and a run survives an outage."""

import logging
import time
from collections.abc import Callable
from typing import Any, Final, TypeVar, cast

from colony.errors import StopError
from colony.folder import Run
from colony.journal import Journal
from lessonledger import AccessError, LedgerError, Memory, UnavailableError

T = TypeVar("T")

#: Seconds for which a memory that is away is left alone.
PAUSE: Final = 30.0

_log = logging.getLogger("colony")


class Link:
    def __init__(self, memory: Memory, run: Run, journal: Journal) -> None:
        self.memory, self.run, self.journal = memory, run, journal
        self._away_until: float | None = None
        self._unsent: dict[str, Callable[[str], object]] = {}
        self._warned: set[str] = set()

    def key(self, step: str) -> str:
        return f"{self.run.id}/{step}"

    def ask(self, step: str, kind: type[T], work: Callable[[str], T]) -> T | None:
        """Asks a question that steers the run. If the memory is away, the answer stays None."""
        optional = cast(type[T | None], cast(Any, kind) | None)
        return self.journal.once(step, optional, lambda: self.attempt(step, work))

    def send(self, step: str, work: Callable[[str], object]) -> None:
        """Sends evidence. If the memory is away it waits, even until the run is resumed."""
        if step not in self.journal:
            self._unsent[step] = work
            self.flush()

    def flush(self) -> None:
        for step, work in list(self._unsent.items()):
            self.attempt(step, work)
            if self._away_until is not None:
                return
            self.journal.add(step, True)
            del self._unsent[step]

    def try_again_now(self) -> None:
        self._away_until = None
        self.flush()

    def attempt(self, step: str, work: Callable[[str], T]) -> T | None:
        """One try, not journalled: None if it fails. `work` is given the key for its write."""
        if self._away_until is not None and time.monotonic() < self._away_until:
            return None
        self._away_until = None
        try:
            return work(self.key(step))
        except AccessError as error:
            raise StopError(f"the memory refused this colony: {error}") from None
        except LedgerError as error:
            if isinstance(error, UnavailableError) or error.status >= 500:
                self._away_until = time.monotonic() + PAUSE
                self._warn(
                    "away", f"The memory is away, so the run goes on without lessons. {error}"
                )
            else:
                self._warn(step.partition("/")[0], f"The memory refused {step}: {error}")
            return None

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self.journal.add(f"warning/{kind}", message)
            _log.warning(message)
