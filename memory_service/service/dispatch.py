"""Routes an operation to its use case, for both HTTP and embedded requests."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from lessonledger.wire.common import Operation, checked_project
from memory_service.ledger.database import Database
from memory_service.ledger.log import project_names
from memory_service.settings import Settings

from .decoding import decode
from .matching.meaning import Meaning
from .project import Project
from .store import Store
from .tokens import Right

F = TypeVar("F", bound=Callable[..., Any])

# The modules with `@handles` functions, the most used first.
_USE_CASES = (
    "decisions.questions",
    "trials",
    "matching.remember",
    "episodes.opening",
    "episodes.outcomes",
    "episodes.playbook",
    "episodes.details",
    "lessons",
    "topics",
    "events",
    "metrics",
    "failures.listing",
    "failures.observations",
    "failures.reflection",
    "corrections",
    "revisions",
    "matching.duplicates",
    "audits",
    "reports",
    "transfers",
)


@dataclass(frozen=True)
class Handler:
    run: Callable[..., Any]
    """Takes the project, the request, and the ids in the operation's path."""
    right: Right
    """What a token needs for it."""
    waits_for_models: bool
    """Whether a request may stand still while a model downloads."""


class _Handlers(Mapping[Operation[Any, Any], Handler]):
    """Imports use cases only until it has the one it needs, so that a command starts quickly."""

    def __init__(self) -> None:
        self.registered: dict[Operation[Any, Any], Handler] = {}

    def __getitem__(self, operation: Operation[Any, Any]) -> Handler:
        for module in _USE_CASES:
            if operation in self.registered:
                break
            import_module(f"{__package__}.{module}")
        return self.registered[operation]

    def __iter__(self) -> Iterator[Operation[Any, Any]]:
        for module in _USE_CASES:
            import_module(f"{__package__}.{module}")
        return iter(sorted(self.registered, key=lambda each: (each.route, each.method)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


HANDLERS = _Handlers()


def handles(
    operation: Operation[Any, Any],
    right: Right,
    *,
    waits_for_models: bool = False,
) -> Callable[[F], F]:
    def register(function: F) -> F:
        HANDLERS.registered[operation] = Handler(function, right, waits_for_models)
        return function

    return register


@dataclass(frozen=True)
class Service:
    store: Store
    settings: Settings
    meaning: Meaning

    @property
    def database(self) -> Database:
        return self.store.database

    def project(self, name: str, expects: Mapping[str, str] | None = None) -> Project:
        parts = (self.store, self.settings, self.meaning)
        return Project(checked_project(name), *parts, expects=expects or {})

    def perform(
        self,
        project: str,
        operation: Operation[Any, Any],
        body: bytes,
        *ids: str,
        expects: Mapping[str, str] | None = None,
    ) -> Any:
        """Check a request given as JSON, carry it out, and return the typed answer."""
        request = decode(operation.request, body, is_query=operation.method == "GET")
        return HANDLERS[operation].run(self.project(project, expects), request, *ids)

    def project_names(self) -> list[str]:
        with self.database.reading() as session:
            return project_names(session)

    def close(self) -> None:
        self.database.close()
