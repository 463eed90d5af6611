"""What the failures on similar tasks suggest that a lesson would do on this one.

If a lesson helps here, some of the failures that came without it should speak of it. If it harms,
some of those that came with it should. If both do, it is probably about the failure and makes no
difference to it. This looks only at what the failures say, and not at how many there are, so it
adds to the evidence of the outcomes without counting that twice. No proof rests on it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from .targets import MOST_FACTOR, Factors, KindEvidence

LEAST_RESEMBLANCE = 0.28
"""The cosine from which a failure's text counts as speaking of a lesson."""
CLEAR_RESEMBLANCE = 0.45
"""The cosine that is seldom reached by accident."""

# These were tuned in simulation.
_SHARES = (0.12, 0.4)
"""The shares of failures that may be down to one lesson, where it matters."""
_MISSED = 0.25
"""How often a failure that is down to a lesson does not resemble it."""
_RATIO_AT_LEAST, _RATIO_SLOPE, _MOST_RATIO = 3.0, 18.0, 200.0
_RATIO_OF_TARGET = 40.0
"""The likelihood ratio of a failure of the kind that a lesson is aimed at, whatever its words."""
_LEAST_SILENCE, _WEIGHT_OF_ONE_NAMED = 0.15, 2.0
_REGARDLESS = 0.001
"""The chance that failures speak of a lesson whether or not it was given."""
_CREDIT, _MOST_CREDIT, _RESEMBLANCE_OF_CREDIT = 0.3, 27.0, 0.25
_FACTOR_FOR_CREDIT = 3.0
"""The Bayes factor for its target coming here that earns a lesson a credit of 1."""
_UNSEEN_KINDS, _MOST_FROM_KINDS = 8.0, 10.0
_LARGEST_LOG = 30.0


@dataclass
class Mentions:
    """The failures that point to one lesson, on one side of its coin."""

    weight: float = 0.0
    logs: list[float] = field(default_factory=lambda: [0.0] * len(_SHARES))

    def add(self, weight: float, ratio: float) -> None:
        """`ratio` is how much likelier the failure's words are if it is down to the lesson."""
        self.weight += weight
        for place, share in enumerate(_SHARES):
            self.logs[place] += weight * math.log1p(share * (ratio - 1))

    def bayes_factor(self, failures: float) -> float:
        """That a share of so many `failures` is down to the lesson, against none."""
        others = failures - self.weight
        logs = (
            log + others * math.log1p(share * (_MISSED - 1))
            for log, share in zip(self.logs, _SHARES, strict=True)
        )
        return sum(math.exp(min(log, _LARGEST_LOG)) for log in logs) / len(_SHARES)


@dataclass
class Sides:
    """Its mentions in the failures that came without it, and in those that came with it."""

    withheld: Mentions = field(default_factory=Mentions)
    given: Mentions = field(default_factory=Mentions)

    def add(self, given: bool, weight: float, ratio: float = _RATIO_OF_TARGET) -> None:
        (self.given if given else self.withheld).add(weight, ratio)


def ratio(resemblance: float) -> float:
    """The likelihood ratio of a failure whose text has this cosine with a lesson."""
    grown = _RATIO_AT_LEAST * math.exp(_RATIO_SLOPE * (resemblance - LEAST_RESEMBLANCE))
    return min(grown, _MOST_RATIO)


def silence(named: int) -> float:
    """The chance that a lesson matters although no failure speaks of it.

    Some graders only ever say "wrong". So silence tells against a lesson only as far as the
    failures here have clearly `named` others.
    """
    return max(1 / (1 + _WEIGHT_OF_ONE_NAMED * named), _LEAST_SILENCE)


def from_words(mentions: Sides, withheld: float, given: float, silent: float) -> Factors:
    """From the failures that resemble a lesson, among so many that came without it and with it."""
    without, with_it = mentions.withheld.bayes_factor(withheld), mentions.given.bayes_factor(given)
    regardless = _REGARDLESS * without * with_it
    helps, harms = (
        max(silent + (1 - silent) * side, side) + regardless for side in (without, with_it)
    )
    return Factors(*(min(side / (1 + regardless), MOST_FACTOR) for side in (helps, harms)))


def from_target(mentions: Sides, withheld: float, given: float, resemblance: float) -> float:
    """What to add to the factor for helping, where the failure that a lesson is aimed at comes.

    That it comes says only that the lesson is needed here. So the lesson gets a credit, which is
    larger the more it resembles the failure, and which runs out if the failure comes with it too.
    """
    without, with_it = mentions.withheld.bayes_factor(withheld), mentions.given.bayes_factor(given)
    growth = math.exp(_RATIO_SLOPE * max(resemblance - _RESEMBLANCE_OF_CREDIT, 0))
    credit = min(_CREDIT * growth, _MOST_CREDIT)
    return min(without / (_FACTOR_FOR_CREDIT + without * with_it / credit), MOST_FACTOR)


def from_kinds(kinds: Iterable[tuple[KindEvidence, float]]) -> Factors:
    """From a lesson's record against the kinds that come here, each with its weight here."""
    helps = harms = total = _UNSEEN_KINDS
    for found, weight in kinds:
        helps, harms = helps + weight * found.e_prevents, harms + weight * found.e_causes
        total += weight
    return Factors(min(helps / total, _MOST_FROM_KINDS), min(harms / total, _MOST_FROM_KINDS))
