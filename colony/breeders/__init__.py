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
    """The run's line to a project of the memory, which is opened when it is first asked for."""
    folder: Path


class RecentCrashes:
    """The last five, which every prompt for a child shows, whatever the arm."""

    def __init__(self) -> None:
        self._errors: deque[str] = deque(maxlen=5)

    def note(self, child: Child) -> None:
        if child.evaluation.error is not None:
            self._errors.append(shorten(child.evaluation.error, 300))

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(self._errors))
