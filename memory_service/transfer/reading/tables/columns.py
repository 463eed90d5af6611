"""The columns of a trial table, and the ways in which people spell their names."""

import re
from collections.abc import Collection
from functools import lru_cache

COUNTS = ("treated_count", "treated_total", "control_count", "control_total")
MEANS = (
    *("treated_mean", "treated_sd", "treated_total"),
    *("control_mean", "control_sd", "control_total"),
)
PAIRED = ("treated_only", "control_only", "both", "neither")
YES_AND_NO = ("treated_count", "treated_noes", "control_count", "control_noes")
PER_TASK = ("treated", "control")
TRIAL_LAYOUTS = (COUNTS, MEANS, PAIRED, YES_AND_NO)

MEASUREMENTS = frozenset((*COUNTS, *MEANS, *PAIRED, *YES_AND_NO, *PER_TASK))
FRACTIONAL = frozenset(("treated_mean", "treated_sd", "control_mean", "control_sd"))
DETAILS = frozenset(
    (
        *("lesson", "model", "metric", "goal", "agent", "verdict", "note"),
        *("dataset", "family", "shared_control", "planned_share", "at"),
    )
)

EXPECTED = (
    f"The columns must be {', '.join(COUNTS)} (counts); or {', '.join(MEANS)} (means); "
    f"or {', '.join(PAIRED)} (paired counts); or task, {', '.join(PER_TASK)} (a row for each "
    "task); or task, variant, score (a row for each run)."
)

_KNOWN = {name.replace("_", ""): name for name in MEASUREMENTS | DETAILS} | {
    "notes": "note",
    "treatedn": "treated_total",
    "controln": "control_total",
    "treatedstd": "treated_sd",
    "controlstd": "control_sd",
}


@lru_cache(maxsize=1024)
def column_name(heading: str) -> str:
    """The name behind a heading: "Treated Count" and "treatedCount" are both treated_count."""
    folded = heading.casefold()
    bare = re.sub(r"[\s_.-]+", "", folded).replace("treatment", "treated").removeprefix("paired")
    # A colon would end the name in `where`.
    return _KNOWN.get(bare) or "_".join(folded.replace(":", " ").split())


def layouts_in(names: Collection[str]) -> list[tuple[str, ...]]:
    """The sets of measurement columns that are all present."""
    found = [layout for layout in TRIAL_LAYOUTS if all(name in names for name in layout)]
    if not found and all(name in names for name in PER_TASK):
        return [PER_TASK]
    return list(found)


def missing_columns(names: Collection[str]) -> list[str]:
    """What the layout that comes nearest to these names still needs."""
    nearest = max(
        (*TRIAL_LAYOUTS, PER_TASK), key=lambda layout: sum(name in names for name in layout)
    )
    return [name for name in nearest if name not in names]
