"""Whether the rows of a trial table were imported before, when the table had other columns."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from msgspec.structs import astuple

from lessonledger.wire.common import as_term
from lessonledger.wire.transfers import IMPORT_AGENT
from lessonledger.wire.trials import NewTrial
from memory_service.ledger.facts import TrialRun

from .tasks import SAME_RESULTS

Columns = frozenset[str]


class Row(NamedTuple):
    result: Hashable
    """Its subject and its measurements."""
    cells: dict[str, object]

    @classmethod
    def of(
        cls, subject: Hashable, trial: NewTrial | TrialRun, at: str | None, note: str | None
    ) -> "Row":
        details = {
            "agent": trial.agent != IMPORT_AGENT and trial.agent,
            "shared_control": trial.shared_control > 1 and trial.shared_control,
            "planned_share": trial.planned_share,
            "dataset": trial.dataset,
            "verdict": trial.verdict,
            "note": note,
            "at": at,
        }
        # A colon keeps these names apart from those of conditions.
        cells: dict[str, object] = {f":{name}": value for name, value in details.items() if value}
        cells |= {name: as_term(value) for name, value in trial.conditions.items()}
        results = (each and astuple(each) for each in (trial.treated, trial.control, trial.paired))
        return cls((subject, *results), cells)

    def cut_to(self, columns: Columns) -> Hashable:
        return self.result, *map(self.cells.get, columns)


def repeated_rows(new: dict[int, Row], old: list[Row]) -> Iterator[tuple[list[int], list[str]]]:
    """Each set of new rows that repeats old ones, with the columns that only one side has.

    The old rows all came with other columns than the new. Small trials often have the same counts
    by chance, so nearly a whole file must agree.
    """
    columns = frozenset(column for row in new.values() for column in row.cells)
    by_columns = defaultdict(list)
    for row in old:
        by_columns[frozenset(row.cells)].append(row)
    for old_columns in sorted(by_columns, key=len, reverse=True):
        rows, shared = by_columns[old_columns], old_columns & columns
        waiting = Counter(row.cut_to(shared) for row in rows)
        # Only among rows that seldom repeat each other does it mean anything to find a few.
        distinctive = len(waiting) >= SAME_RESULTS * len(rows)
        enough = SAME_RESULTS * (min(len(rows), len(new)) if distinctive else len(rows))
        if (same := dict(_take(waiting, new, shared))) and len(same) >= enough:
            yield list(same), sorted(name.removeprefix(":") for name in old_columns ^ columns)
            new = {item: row for item, row in new.items() if item not in same}


def _take(
    waiting: Counter[Hashable], new: dict[int, Row], columns: Columns
) -> Iterator[tuple[int, Row]]:
    for item, row in new.items():
        if waiting[content := row.cut_to(columns)]:
            waiting[content] -= 1
            yield item, row
