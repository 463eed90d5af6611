"""Ways to make a child."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from colony.journal import Journal
from colony.lessons.link import Link
from colony.models.metered import MeteredModel
from colony.parts import Task
from colony.settings import Settings


class Bench(NamedTuple):
    """What a breeder is built from."""

    settings: Settings
    task: Task
    model: MeteredModel
    journal: Journal
    link: Callable[..., Link]
    """Opens the run's line to the memory, if nothing has yet. It may be given another project."""
    folder: Path
