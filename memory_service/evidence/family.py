"""Lessons that were made the same way, and so can be proven together."""

from collections.abc import Iterable

from msgspec import Struct, field

from .alternatives import PROOF
from .belief import Fit
from .pool import Pool
from .tally import Tally

_FEWEST_MEMBERS = 5


class Family(Struct, array_like=True):
    """One family's evidence on one model and metric."""

    fit: Fit = field(default_factory=Fit)
    tally: Tally | None = None
    """The members' summed pieces. None for the lessons with no family, who are never proven."""

    @classmethod
    def of(cls, members: Iterable[Pool], *, named: bool) -> "Family":
        shares = [pool.family_share for pool in members]
        family = cls(tally=Tally() if named else None)
        family.fit.replace([], [share.sums for share in shares])
        if family.tally is not None:
            for share in shares:
                family.tally.absorb(share)
        return family

    @property
    def can_be_proven(self) -> bool:
        return self.tally is not None and self.fit.members >= _FEWEST_MEMBERS

    def is_proven_without(self, best: Pool) -> bool:
        """The best member is left out, so that one strong lesson cannot carry its relatives."""
        if self.tally is None or not self.can_be_proven:
            return False
        return (self.tally.total - best.family_share.total).e_values()[0] >= PROOF
