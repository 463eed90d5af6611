"""What the user says about a file of results, beyond the values that fill its gaps."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Choices:
    treated: str | None = None
    """The variant that had the lesson."""
    control: str | None = None
    """The variant that lacked it, or the path of a second run that did."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of our name for a column and the file's."""
    errors: Literal["fail", "skip"] | None = None
    """What becomes of runs that ended with no score. By default they fail, if that is safe."""
    model: str | None = None
    """The ledger's name for the one model in an eval tool's log."""
