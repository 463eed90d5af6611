"""A run's folder, read back."""

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from colony.assembly import population_of
from colony.breeders.library import Lift
from colony.breeders.merging.claims import draws_in
from colony.exams import Exam
from colony.folder import JOURNAL, read_run
from colony.journal import Entries
from colony.lessons.science import Trial
from colony.lessons.teacher import Fate
from colony.models.cost import Call
from colony.parts import Child
from colony.populations.archive import Archive
from colony.seasons import offers_in


class Ending(Struct, frozen=True):
    """How the run last stopped, with what a report must know of its parts."""

    how: Literal["finished", "budget", "error", "interrupted"] = "interrupted"
    reason: str = ""
    litter: int = 1
    language: str = ""
    trait_names: tuple[str, str] = ("first trait", "second trait")


def children_in(journal: Entries) -> list[Child]:
    """Seeds first, then in order of birth."""
    return sorted(journal.under("child", Child), key=lambda child: child.number)


class History:
    def __init__(self, folder: Path) -> None:
        self.run = read_run(folder)
        self.journal = journal = Entries(folder / JOURNAL)
        everyone = children_in(journal)
        self.named = {child.name: child for child in everyone}
        self.attempts = [child for child in everyone if child.number > 0]
        self.children = [child for child in self.attempts if child.status != "unborn"]
        self.scored = [child for child in everyone if child.status == "scored"]
        self.calls = journal.under("call", Call)
        self.lifts = journal.under("lift", Lift)
        self.trials = journal.under("trial", Trial)
        self.warnings = journal.under("warning", str)
        self.draws = draws_in(journal)
        self.claims = journal.get("claims/fates", list[Fate]) or []
        claimed = {claim.id for claim in self.claims}
        self.fates = [f for f in journal.get("fates", list[Fate]) or [] if f.id not in claimed]
        self.ending = journal.get("ending", Ending) or Ending()
        planned = self.run.settings.generations * self.ending.litter
        if self.ending.how == "finished" and len(self.attempts) < planned:
            self.ending = replace(self.ending, how="interrupted")  # it has been extended since
        exams = journal.under("exam", Exam)
        self.exam = exams[-1] if exams else None

        self.population = population_of(self.run.settings)
        offers = list(offers_in(journal))
        self.admitted = {child.name for _, child in offers if self.population.admit(child)}
        # Coverage is always measured on an archive, whichever population the run used.
        self.archive = Archive()
        self.coverage_curve = []
        for number, child in offers:
            self.archive.admit(child)
            self.coverage_curve.append((number, self.archive.coverage))

    @property
    def champion(self) -> Child | None:
        """The exam's, or else the best child on the first seed's board."""
        if self.exam:
            return self.named[self.exam.champion]
        return self.records(self.scored[0].evaluation.board)[-1] if self.scored else None

    def records(self, board: str) -> list[Child]:
        """Each child that outscored all before it on one board."""
        records: list[Child] = []
        for child in self.scored:
            if child.evaluation.board == board and (not records or child.score > records[-1].score):
                records.append(child)
        return records

    def ancestry(self, child: Child) -> list[Child]:
        """From a seed down to `child`, through first parents."""
        line = [child]
        while line[-1].parents:
            line.append(self.named[line[-1].parents[0]])
        return line[::-1]
