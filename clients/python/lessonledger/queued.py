"""Placeholders for the answers and ids that the service cannot give during an outage."""

from datetime import UTC, datetime
from typing import Any, Literal, cast

from msgspec import Struct, field

from .errors import UnavailableError

REFERS = "refers_to"
Mark = tuple[int, str]
"""An event's `seq` and hash, which tell one store from any other."""


class AwayError(UnavailableError):
    """A question that cannot be asked now, though the memory goes on taking writes."""


class _NoAnswerError(UnavailableError, AttributeError):
    """An AttributeError too, so that `hasattr` and `getattr` with a default work."""


class Unrecorded:
    """The answer to closing an episode that the service never opened. Nothing was stored."""

    _why = "the episode was opened while the memory was away, and counts as no evidence"

    def __getattr__(self, name: str) -> Any:
        raise _NoAnswerError(f"There is no `{name}`: {self._why}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Queued(Unrecorded):
    """A write that waits in the outbox. It can be passed wherever its answer could be."""

    _why = "the memory was away, so this write was put in the outbox"

    def __init__(self, operation: str, request: dict[str, Any]) -> None:
        self.key: str = request["key"]
        if operation == "remember":
            self.text: str = request["text"]
        self.reference = refer("write", [operation, request])

    def __repr__(self) -> str:
        return f"<Queued {self.key}>"


class UnsentWrite(Struct, frozen=True):
    project: str
    operation: str
    request: Any
    ids: list[Any] = []
    store: Mark | None = None
    """The store that it was made for. In any other, its ids could mean something else."""
    origin: str | None = None
    """The hash of that store's first event, which its backups share."""
    expects: dict[str, str] = {}
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    problem: str | None = None
    """Why it was set aside, if it was."""
    refused: bool = False
    """The service said no, so it is not tried again unasked."""
    number: int = 0


def refer(kind: Literal["text", "unit", "write"], value: Any) -> str:
    """A placeholder for an id that only the service knows. It is looked up before sending."""
    return cast(str, {REFERS: kind, "value": value})
