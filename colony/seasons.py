"""Measuring the elites again from time to time, for a task whose scores are partly luck."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from colony.chance import stream
from colony.journal import Entries, Journal
from colony.parts import Child, Evaluation, Population


class Season(Struct, frozen=True):
    first: int
    """The number of the first child that is judged in it."""
    hall: tuple[Child, ...]
    """The hall of fame: earlier leaders, whom every child of the season must face."""
    standings: dict[str, Evaluation]
    """Each elite's evaluation as the season opens, by its name."""


@runtime_checkable
class Contest(Protocol):
    """A task that is played in seasons."""

    season_length: int
    """In children. At 0 there are no seasons."""

    def plan_season(self, first: int, elites: Sequence[Child], rng: Random) -> Season:
        """Changes no state: a resumed run reads the season from its journal."""

    def open_season(self, season: Season) -> None: ...


class Seasons:
    """Without a journal, nothing is kept."""

    def __init__(
        self, task: Contest, population: Population, seed: int, journal: Journal | None = None
    ) -> None:
        self._task, self._population, self._seed, self._journal = task, population, seed, journal
        self._current: int | None = None

    def before(self, number: int) -> None:
        """Open a new season, if one is due before this child."""
        index = (number - 1) // self._task.season_length
        if index == self._current or (season := self._season(index, number)) is None:
            return
        self._current = index
        self._task.open_season(season)
        for elite in self._population.members:
            self._population.admit(replace(elite, evaluation=season.standings[elite.name]))

    def _season(self, index: int, number: int) -> Season | None:
        journal, key = self._journal, f"season/{index}"
        if journal and (season := journal.get(key, Season)):
            return season if season.first == number else None
        if journal and f"child/{number}" in journal:
            return None  # a folder can hold children that were judged without seasons
        rng = stream(self._seed, "season", index)
        season = self._task.plan_season(number, self._population.members, rng)
        if journal:
            journal.add(key, season)
        return season


def offers_in(journal: Entries) -> Iterator[tuple[int, Child]]:
    """All that a run's population was offered, in order, each with the child then due.

    That is each child that ran, and each elite again whenever a season changed its score.
    """
    named = {each.name: each for each in journal.under("child", Child) if each.status == "scored"}
    revised = [
        (season.first, replace(named[name], evaluation=evaluation))
        for season in journal.under("season", Season)
        for name, evaluation in season.standings.items()
    ]
    born = [(child.number, child) for child in named.values()]
    yield from sorted(revised + born, key=lambda offer: offer[0])
