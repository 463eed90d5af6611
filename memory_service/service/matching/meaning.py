"""What a service keeps in memory to compare texts: its models, and an index for each project."""

import threading
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from memory_service.similarity.encoder import Encoder
from memory_service.similarity.entailment import Entailment
from memory_service.similarity.loading import Lazy

Index = TypeVar("Index")
Model = TypeVar("Model", Encoder, Entailment)

NO_ENCODER = "none"
_MOST_INDEXES = 256

_models: dict[str, Any] = {}


@dataclass
class Follower(Generic[Index]):
    """An index, and how far along the log it is."""

    index: Index
    erasures: int
    seq: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class Meaning:
    """Costs nothing to make. Models load, and indexes fill, on first need."""

    def __init__(self, encoder: str | None) -> None:
        self.encoder = None if encoder == NO_ENCODER else _shared(Encoder(encoder))
        self.entailment = _shared(Entailment())
        self._lock = threading.Lock()
        self._followers: dict[tuple[str, type], Follower[Any]] = {}

    def follower(self, project: str, kind: type[Index], erasures: int) -> Follower[Index]:
        """The project's index of a kind: an empty one, if a text was erased since it was filled."""
        with self._lock:
            follower = self._followers.pop((project, kind), None)
            if follower is None or follower.erasures < erasures:
                follower = Follower(kind(), erasures)
            self._followers[project, kind] = follower
            if len(self._followers) > _MOST_INDEXES:
                del self._followers[next(iter(self._followers))]  # the longest unused
            return follower

    def health(self) -> dict[str, dict[str, str]]:
        """The state of each model. It neither loads one nor waits for one."""
        if self.encoder is None:
            return {"encoder": {"state": "off"}, "entailment": {"state": "off"}}
        return {"encoder": _state(self.encoder.model), "entailment": _state(self.entailment.model)}


def _shared(fresh: Model) -> Model:
    """A process loads each model once, however many memories it opens."""
    if fresh.name not in _models or _models[fresh.name].model.error:
        _models[fresh.name] = fresh
    model: Model = _models[fresh.name]
    return model


def _state(model: Lazy[Any]) -> dict[str, str]:
    if error := model.error:
        return {"name": model.name, "state": "unavailable", "error": error}
    return {"name": model.name, "state": "loaded" if model.loaded else "not_loaded"}
