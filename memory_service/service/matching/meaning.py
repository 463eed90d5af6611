"""What a service keeps in memory to compare texts: its encoder, and an index for each project."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from memory_service.ledger.log import Bookmark
from memory_service.similarity.encoder import Encoder

if TYPE_CHECKING:
    from memory_service.similarity.index import LessonIndex
    from memory_service.similarity.word_index import WordIndex

Index = TypeVar("Index", "LessonIndex", "WordIndex")

NO_ENCODER = "none"
_MOST_INDEXES = 4096
_MOST_LESSONS = 1_000_000

_encoders: dict[str, Encoder] = {}


@dataclass
class Follower(Generic[Index]):
    """An index, and how far along the log it is."""

    index: Index
    read_to: Bookmark = field(default_factory=Bookmark)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def start_afresh(self) -> None:
        self.index, self.read_to = type(self.index)(), Bookmark()


class Meaning:
    """Costs nothing to make. The encoder loads, and indexes fill, on first need."""

    def __init__(self, encoder: str | None) -> None:
        self.encoder = None if encoder == NO_ENCODER else _shared(Encoder(encoder))
        self._lock = threading.Lock()
        self._followers: dict[tuple[str, type], Follower[Any]] = {}  # the last used comes last

    def follower(self, project: str, kind: type[Index]) -> Follower[Index]:
        with self._lock:
            follower = self._followers.pop((project, kind), None)
            if follower is None:
                self._make_room()
                follower = Follower(kind())
            self._followers[project, kind] = follower
            return follower

    def _make_room(self) -> None:
        held = sum(len(each.index.catalogue) for each in self._followers.values())
        while held > _MOST_LESSONS or len(self._followers) >= _MOST_INDEXES:
            held -= len(self._followers.pop(next(iter(self._followers))).index.catalogue)

    def health(self) -> dict[str, dict[str, str]]:
        """The encoder's state. It neither loads the encoder nor waits for it."""
        if self.encoder is None:
            return {"encoder": {"state": "off"}}
        model = self.encoder.model
        if error := model.error:
            return {"encoder": {"name": model.name, "state": "unavailable", "error": error}}
        return {
            "encoder": {"name": model.name, "state": "loaded" if model.loaded else "not_loaded"}
        }


def _shared(fresh: Encoder) -> Encoder:
    """A process loads each encoder once, however many memories it opens."""
    if fresh.name not in _encoders or _encoders[fresh.name].model.error:
        _encoders[fresh.name] = fresh
    return _encoders[fresh.name]
