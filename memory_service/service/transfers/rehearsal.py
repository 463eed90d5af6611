"""A dry run: the real writes, each undone before it commits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from memory_service.views.project import Views

from ..matching.meaning import Meaning
from ..project import Project

T = TypeVar("T")


class _UndoneError(Exception):
    def __init__(self, result: Any) -> None:
        self.result = result


@dataclass(frozen=True)
class Rehearsal(Project):
    @classmethod
    def of(cls, project: Project) -> "Rehearsal":
        # With indexes of its own, so that the shared ones never run ahead of the store.
        return cls(**vars(replace(project, meaning=Meaning(project.settings.encoder))))

    def write(self, work: Callable[[Views], T]) -> T:
        def undone(views: Views) -> T:
            raise _UndoneError(work(views))

        try:
            return super().write(undone)
        except _UndoneError as undo:
            result: T = undo.result
            return result
