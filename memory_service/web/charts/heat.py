"""The receiver table as a heat map. A cell's number and its sign say the same without colour."""

import bisect

from lessonledger.wire.reports import Difference, ReceiverRow, ReceiverTable

from ..figures import Units

_STEPS = (0.01, 0.04, 0.08, 0.15)


def heat(estimate: float | None, units: Units, typical: float | None) -> str:
    """A rate is shaded by its change in points, and a number by its change against `typical`."""
    size = 1 if units.kind == "yes_no" else abs(typical or 0)
    if estimate is None or units.goal is None or not size:
        return "heat-0"
    benefit = units.benefit(estimate)
    level = bisect.bisect(_STEPS, abs(benefit) / size)
    return f"heat-{'good' if benefit > 0 else 'bad'} heat-{level}"


def notable_rows(table: ReceiverTable) -> list[ReceiverRow]:
    """The rows with the strongest evidence first, since a page shows only so many."""
    return sorted(table.rows, key=lambda row: -max(max(c.e_benefit, c.e_harm) for c in row.cells))


def notable_differences(table: ReceiverTable) -> list[tuple[str, Difference]]:
    each = [(row.text, found) for row in table.rows for found in row.differences]
    overall = [("All lessons", found) for found in table.differences if len(table.rows) > 1]
    return overall + sorted(each, key=lambda pair: pair[1].p or 1)
