"""What a run takes over from an earlier one: its best programs, its tools and its memory."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from colony.breeders.library import Lift
from colony.exams import Exam
from colony.folder import JOURNAL, MEMORY, ancestor_of, read_run
from colony.journal import Entries, Journal
from colony.parts import Candidate, Child, Population
from colony.seasons import offers_in
from colony.settings import Settings

_HEIRS: Final = 4


def take_over(
    settings: Settings,
    population_of: Callable[[Settings], Population],
    folder: Path,
    journal: Journal,
) -> dict[str, Candidate]:
    """The ancestor's best programs, as more seeds. A resumed run has its own copy of everything."""
    if (ancestor := ancestor_of(settings)) is None:
        return {}

    def copied() -> dict[str, Candidate]:
        earlier = Entries(ancestor / JOURNAL)
        if settings.memory is None and (ancestor / MEMORY).exists():
            _copy_database(ancestor / MEMORY, folder / MEMORY)
        tools = [lift for lift in earlier.under("lift", Lift) if lift.refused is None]
        for tool in tools if settings.library else ():
            journal.add(f"lift/inherited/{tool.name}", replace(tool, number=0))
        best = _best(earlier, population_of(read_run(ancestor).settings))
        return {f"heir-{rank}": each.candidate for rank, each in enumerate(best, 1)}

    return journal.once("heirs", dict[str, Candidate], copied)


def inherited_tools(folder: Path) -> list[Lift]:
    return Entries(folder / JOURNAL).under("lift/inherited", Lift)


def _best(earlier: Entries, population: Population) -> list[Child]:
    """The best programs, champion first, without the seeds that the new run has anyway."""
    for _, child in offers_in(earlier):
        population.admit(child)
    champions = [exam.champion for exam in earlier.under("exam", Exam)[-1:]]
    bred = [each for each in population.members if each.number or each.name.startswith("heir-")]
    return sorted(bred, key=lambda each: (each.name not in champions, -each.score))[:_HEIRS]


def _copy_database(source: Path, copy: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(copy)) as new:
        old.backup(new)
