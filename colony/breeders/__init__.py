"""Ways to make a child, and what they share."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from colony.journal import Journal
from colony.lessons.link import Link
from colony.models.metered import MeteredModel
from colony.parts import Child, Task
from colony.settings import Settings


class Kit(NamedTuple):
    """What a breeder is built from."""

    settings: Settings
    task: Task
    model: MeteredModel
    journal: Journal
    link: Callable[[str], Link]
    """Gives the run's connection to a project of the memory, and opens it on first use."""
    folder: Path


class RecentCrashes:
    """The last five crashes, which every child's prompt shows, whatever the arm."""

    def __init__(self) -> None:
        self._errors: deque[str] = deque(maxlen=5)

    def note(self, child: Child) -> None:
        if child.evaluation.error is not None:
            self._errors.append(shorten(child.evaluation.error, 300))

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(self._errors))
