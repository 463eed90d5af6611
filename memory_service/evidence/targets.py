"""What a lesson does to each kind of failure.

When a failure happens, look at the lesson's coin. If the lesson does nothing to that kind, it was
given with its logged chance. So each failure is a likelihood ratio for "it makes this kind so many
times as common", and their product is an exact e-value. Failures of other kinds, which are most of
the noise in an outcome, do not enter it.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from .alternatives import PROOF
from .pieces import Piece
from .profile import Segment
from .segments import TOPIC
from .sums import Sums
from .tally import Tally

UNDESCRIBED = 0
"""Stands for all the failures that have no kind of their own."""
TARGET_PROOF = 4 * PROOF
"""Stricter than the overall proof, since a useless lesson now has two ways to be lucky."""
PROMISING, _HOPELESS = 3.0, 0.12
"""E-values for preventing a kind: one that is worth waiting for, and one that is not."""

# Risk ratios that are bet on, each with its stake.
_PREVENTS = ((0.02, 0.4), (0.2, 0.25), (0.5, 0.35))
_CAUSES = ((30.0, 0.3), (4.0, 0.35), (2.0, 0.35))
_RATIOS = [ratio for ratio, _ in _PREVENTS + _CAUSES]
_EARLY_KINDS = 12
_MOST_KINDS = 160
_LARGEST_LOG = 600.0

_Z_OF_A_RISE, _TO_NAME = 1.8, 3
_RISE_THAT_UNDOES = 0.5
"""As a share of the failures that it prevents."""
_Z_OF_NET_GAIN, _Z_OF_NET_LOSS = 2.0, -2.0
_SHARE_TRADED = 0.65
"""The share of the saving that a trade is tested for. Less than all, so that few are missed."""
_TRADED_OVER = (1, 2, 4)
"""Over how many kinds a trade may be spread, if not over all."""
ODDS_OF_A_TRADE, ODDS_OF_A_DOUBT = 1.0, 0.05
"""The Bayes factors at which a trade stops the bet on a target, and at which it is ruled out."""

# For beliefs alone. These were tuned in simulation.
MOST_FACTOR = 1_000.0
_MOST_FACTOR_IN_TOPIC = 5.0
_UNSEEN_KINDS = 2.0
"""The weight of "it moves none of the kinds seen so far"."""
_DIFFUSE = 0.25
"""The chance that a lesson's effect shows in no one kind."""
_ON_TARGET = 0.6
"""The weight of its target among the kinds that it may prevent."""
_OFF_TARGET = 0.1
"""The chance that a helpful lesson does not help with what it was written for."""


class Factors(NamedTuple):
    """How much some evidence favours helping, and harming, over doing nothing."""

    helps: float = 1.0
    harms: float = 1.0

    def times(self, other: "Factors") -> "Factors":
        helps, harms = self.helps * other.helps, self.harms * other.harms
        return Factors(min(helps, MOST_FACTOR), min(harms, MOST_FACTOR))


class KindEvidence(Struct, array_like=True, gc=False):
    """The failures of one kind, in episodes where the lesson had a coin."""

    given: int = 0
    withheld: int = 0
    score: float = 0.0
    """How many fewer came with the lesson than its chances would have it."""
    variance: float = 0.0
    logs: tuple[float, ...] = (0.0,) * len(_RATIOS)
    e_prevents: float = 1.0
    e_causes: float = 1.0

    @property
    def count(self) -> int:
        return self.given + self.withheld

    def add(self, given: bool, chance: float, times: int) -> None:
        self.given += times * given
        self.withheld += times * (not given)
        self.score += times * (chance - given)
        self.variance += times * chance * (1 - chance)
        steps = _log_ratios(given, chance)
        self.logs = tuple(log + times * step for log, step in zip(self.logs, steps, strict=True))
        self.e_prevents = _mixture(_PREVENTS, self.logs[: len(_PREVENTS)])
        self.e_causes = _mixture(_CAUSES, self.logs[len(_PREVENTS) :])


class Rise(NamedTuple):
    kind: int
    excess: float
    """In units of score."""
    is_proven: bool


class FailureEvidence(Struct, array_like=True):
    target: int | None = None
    """The kind that its latest coin was aimed at."""
    on_target: KindEvidence = field(default_factory=KindEvidence)
    """Only failures of the kind that their own coin named, so no target is picked in hindsight."""
    reporters: Tally = field(default_factory=Tally)
    """Who reported those."""
    kinds: dict[int, KindEvidence] = {}

    @property
    def prevents_target(self) -> bool:
        return self.on_target.e_prevents >= TARGET_PROOF

    @property
    def is_hopeful(self) -> bool:
        """Whether it has a target, and the failures so far leave room for it to prevent that."""
        return self.target is not None and self.on_target.e_prevents >= _HOPELESS

    def add(
        self,
        kind: int,
        given: bool,
        chance: float,
        target: int | None = None,
        agent: str = "",
        times: int = 1,
    ) -> None:
        """With `times` of −1, it takes a failure out again."""
        self.target = target or self.target
        if kind == target:
            self.on_target.add(given, chance, times)
            weight = chance * (1 - chance)
            sums = Sums(chance - given, weight, weight, float(given), float(not given))
            self.reporters.add(Piece(sums * times), agent)
        elif kind not in self.kinds and len(self.kinds) >= _MOST_KINDS:
            kind = UNDESCRIBED
        self.kinds.setdefault(kind, KindEvidence()).add(given, chance, times)

    def bar(self, kind: int) -> float:
        """The e-value that proves something of a kind which was not named beforehand."""
        place = list(self.kinds).index(kind) + _EARLY_KINDS
        return PROOF * place * (place + 1) / _EARLY_KINDS

    def prevented(self) -> list[int]:
        """The kinds that it is proven to prevent, its target first."""
        aimed = [self.target] if self.target and self.prevents_target else []
        others = (
            kind
            for kind, each in self.kinds.items()
            if kind != UNDESCRIBED and each.e_prevents >= PROOF
        )
        return [*aimed, *(k for k in others if k not in aimed and self._is_prevented(k))]

    def _is_prevented(self, kind: int) -> bool:
        return self.kinds[kind].e_prevents >= self.bar(kind)

    def rises(self, overall: Sums) -> list[Rise]:
        """The kinds that come more often with the lesson, largest first."""
        found = []
        for kind, excess in self._excesses(overall).items():
            each = self.kinds[kind]
            if excess >= _Z_OF_A_RISE * math.sqrt(each.variance):
                found.append(Rise(kind, excess, each.e_causes >= self.bar(kind)))
        return sorted(found, key=lambda rise: -rise.excess)

    def _excesses(self, overall: Sums) -> dict[int, float]:
        """How many more of each kind came with the lesson than its chances account for.

        A task that is saved from one failure may go on to another, at the usual rate. That much
        of a rise is no sign of anything, and is taken off.
        """
        saved = sum(self.kinds[kind].score for kind in self.prevented() if kind in self.kinds)
        share = max(saved, 0) / max(overall.weight, saved, 1e-9)
        seen = (
            (kind, each) for kind, each in self.kinds.items() if each.count and each.variance > 0
        )
        return {kind: -each.score - share * each.variance for kind, each in seen}

    def named_rises(self, overall: Sums, *, numeric: bool) -> list[Rise]:
        """Those worth a person's notice. Among many kinds, some rise by luck."""
        rises = [each for each in self.rises(overall) if self.kinds[each.kind].given >= _TO_NAME]
        is_telling = overall.z <= _Z_OF_NET_LOSS or self.on_target.e_prevents >= PROMISING
        if self.target is not None and is_telling and self.is_undone(overall, numeric=numeric):
            return rises
        return [rise for rise in rises if rise.is_proven]

    def is_undone(self, overall: Sums, *, numeric: bool, odds: float = ODDS_OF_A_TRADE) -> bool:
        """Whether there is a sign that other failures take back what it saves on its target."""
        if overall.z >= _Z_OF_NET_GAIN:
            return False
        aimed = self.kinds.get(self.target or UNDESCRIBED, self.on_target)
        proven = sum(rise.excess for rise in self.rises(overall) if rise.is_proven)
        has_outcomes = not numeric and overall.has_spread
        if proven >= _RISE_THAT_UNDOES * aimed.score or (not has_outcomes and overall.z <= -1):
            return True
        return self._log_trade(aimed, overall, has_outcomes) >= math.log(odds)

    def _log_trade(self, aimed: KindEvidence, overall: Sums, has_outcomes: bool) -> float:
        """The log Bayes factor for other kinds having risen by most of what its target fell.

        It has two independent parts: how far all the others rose, and how that is shared among
        them. On a yes/no metric the outcomes tell the first more exactly than the failures do.
        """
        saved, excesses = aimed.score, self._excesses(overall)
        others = [(x, self.kinds[k].variance) for k, x in excesses.items() if k != self.target]
        if not others:
            return -math.inf
        excess, variance = map(sum, zip(*others, strict=True))
        traded = _SHARE_TRADED * saved
        in_all = _log_shift(traded, excess, variance)
        logs = [in_all]
        for count in (count for count in _TRADED_OVER if count < len(others)):
            logs.append(_log_mean_product([_log_shift(traded / count, *e) for e in others], count))
        log = _log_mean_product(logs, 1)
        if has_outcomes:  # the outcomes' test of the total takes the place of the failures'
            shortfall = saved * max(1 - variance / overall.weight, 0) - overall.score
            log += _log_shift(traded, shortfall, overall.variance) - in_all
        return log

    def factors(self, segments: Sequence[Segment]) -> Factors:
        """What its whole record against failures says of it, for a task in these segments.

        That record does not say in which topics it works. So in one topic only its target counts,
        and not for much, and the rest is left to the failures there: see `precedents`.
        """
        if not self.kinds:
            return Factors()
        on_target = _OFF_TARGET + (1 - _OFF_TARGET) * self.on_target.e_prevents
        if any(name == TOPIC for name, _ in segments):
            return Factors(min(on_target, _MOST_FACTOR_IN_TOPIC))
        helps = harms = total = _UNSEEN_KINDS
        for kind, each in self.kinds.items():
            weight = 0 if kind == UNDESCRIBED else math.sqrt(max(each.count, 0))
            helps, harms = helps + weight * each.e_prevents, harms + weight * each.e_causes
            total += weight
        helps, harms = helps / total, harms / total
        if self.target is not None and self.target in self.kinds:
            helps += _ON_TARGET * (self.kinds[self.target].e_prevents - helps)
        among_kinds = Factors(*(_DIFFUSE + (1 - _DIFFUSE) * side for side in (helps, harms)))
        return among_kinds.times(Factors(min(on_target, 1)))


def _log_shift(shift: float, seen: float, variance: float) -> float:
    """The log likelihood ratio for a normal mean of `shift`, against 0."""
    return shift * (seen - shift / 2) / variance


def _log_mean_product(logs: Sequence[float], size: int) -> float:
    """The log of the mean, over all subsets of this size, of the product of their ratios."""
    peak, sums = max(logs), [1.0] + [0.0] * size
    for log in logs:
        ratio = math.exp(max(log - peak, -_LARGEST_LOG / size))
        for count in range(size, 0, -1):
            sums[count] += ratio * sums[count - 1]
    return size * peak + math.log(sums[size] / math.comb(len(logs), size))


def _log_ratio(given: bool, chance: float, risk_ratio: float) -> float:
    return math.log((risk_ratio if given else 1) / (chance * risk_ratio + 1 - chance))


@lru_cache(maxsize=256)
def _log_ratios(given: bool, chance: float) -> tuple[float, ...]:
    return tuple(_log_ratio(given, chance, ratio) for ratio in _RATIOS)


def _mixture(bets: Sequence[tuple[float, float]], logs: Sequence[float]) -> float:
    pairs = zip(bets, logs, strict=True)
    return sum(stake * math.exp(min(log, _LARGEST_LOG)) for (_, stake), log in pairs)
