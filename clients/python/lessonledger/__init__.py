"""A memory for AI agents that keeps every lesson, and acts on those that the evidence supports."""

from .episode import AsyncEpisode, Episode
from .errors import (
    AccessError,
    ConflictError,
    InvalidInputError,
    LedgerError,
    NotFoundError,
    SetupError,
    TooLargeError,
    UnavailableError,
)
from .memory import AsyncMemory, Memory
from .methods.learning import Learned
from .queued import Queued, Unrecorded, UnsentWrite
from .wire.changes import Change
from .wire.decisions import Decision
from .wire.episodes import Playbook
from .wire.failures import FailureKind
from .wire.lessons import Lesson
from .wire.topics import Topic

__all__ = [
    "AccessError",
    "AsyncEpisode",
    "AsyncMemory",
    "Change",
    "ConflictError",
    "Decision",
    "Episode",
    "FailureKind",
    "InvalidInputError",
    "Learned",
    "LedgerError",
    "Lesson",
    "Memory",
    "NotFoundError",
    "Playbook",
    "Queued",
    "SetupError",
    "TooLargeError",
    "Topic",
    "UnavailableError",
    "Unrecorded",
    "UnsentWrite",
]
