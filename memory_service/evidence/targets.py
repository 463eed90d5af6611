"""What a lesson does to each kind of failure.

When a failure happens, look at the lesson's coin. If the lesson does nothing to that kind, it was
given with its logged chance. So each failure is a likelihood ratio for "it makes this kind so many
times as common", and their product is an exact e-value. Failures of other kinds, which are most of
the noise in an outcome, do not enter it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, field

from .alternatives import PROOF
from .pieces import Piece
from .profile import Segment
from .segments import NEARNESS, TOPIC
from .sums import Sums
from .tally import Tally

UNDESCRIBED = 0
"""Stands for all the failures that have no kind of their own."""
TARGET_PROOF = 2 * PROOF
"""Stricter than the overall proof, since a useless lesson now has two ways to be lucky."""
_HOPELESS, _PROMISING = 0.12, 3.0

# Risk ratios that are bet on, each with its stake.
_PREVENTS = ((0.02, 0.4), (0.2, 0.25), (0.5, 0.35))
_CAUSES = ((30.0, 0.3), (4.0, 0.35), (2.0, 0.35))
_RATIOS = [ratio for ratio, _ in _PREVENTS + _CAUSES]
_EARLY_KINDS = 12
_MOST_KINDS, _MOST_KINDS_IN_SEGMENT = 160, 24
_LARGEST_LOG = 600.0

_Z_OF_A_RISE, _TO_NAME = 1.8, 3
_RISE_THAT_UNDOES = 0.5
"""As a share of the failures that it prevents."""
_Z_OF_NET_GAIN, _Z_OF_SHORTFALL = 2.0, -2.0

# For beliefs alone. These were tuned in simulation.
_LOCAL_RATIO = 0.1
_UNSEEN_KINDS = 2.0
_DIFFUSE = 0.25
"""The chance that a lesson's effect shows in no one kind."""
_ON_TARGET = 0.6
_OFF_TARGET = 0.1
"""The chance that a helpful lesson does not help with what it was written for."""
_RELATED, _SAID_AT_ALL = 0.7, (1.0, 1.5, 3.0, 5.0)
_LOCAL = 0.5
_ALL, _NEAR_IT = "all", "near"
_MOST_FACTOR = 1_000.0
_NEAR = (NEARNESS, "nearest"), (NEARNESS, "near")
_FAR, _FARTHEST = (NEARNESS, "far"), (NEARNESS, "farthest")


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
    by_segment: dict[str, dict[int, tuple[int, float, float]]] = {}
    """Each kind's count there, and its log ratios for being prevented and for being caused."""
    related: dict[str, KindEvidence] = {}
    """Failures of any kind whose words resemble the lesson's, in each segment and in all."""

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
        segments: Iterable[Segment] = (),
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
        steps = [times * _log_ratio(given, chance, r) for r in (_LOCAL_RATIO, 1 / _LOCAL_RATIO)]
        for name in _names(segments) if kind != UNDESCRIBED else ():
            seen = self.by_segment.setdefault(name, {})
            if kind in seen or len(seen) < _MOST_KINDS_IN_SEGMENT:
                count, prevents, causes = seen.get(kind, (0, 0.0, 0.0))
                seen[kind] = count + times, prevents + steps[0], causes + steps[1]

    def add_related(
        self, given: bool, chance: float, segments: Iterable[Segment], times: int
    ) -> None:
        for name in (_ALL, *_names(segments)):
            self.related.setdefault(name, KindEvidence()).add(given, chance, times)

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
        """The kinds that come more often with the lesson, largest first.

        A task that is saved from one failure may go on to another, at the usual rate. That much
        of a rise is no sign of anything.
        """
        saved = sum(self.kinds[kind].score for kind in self.prevented() if kind in self.kinds)
        share = max(saved, 0) / max(overall.weight, saved, 1e-9)
        found = []
        for kind, each in self.kinds.items():
            excess = -each.score - share * each.variance
            if each.count and excess >= _Z_OF_A_RISE * math.sqrt(max(each.variance, 1e-9)):
                found.append(Rise(kind, excess, each.e_causes >= self.bar(kind)))
        return sorted(found, key=lambda rise: -rise.excess)

    def named_rises(self, overall: Sums, *, numeric: bool) -> list[Rise]:
        """Those worth a person's notice. Among many kinds, some rise by luck."""
        rises = [each for each in self.rises(overall) if self.kinds[each.kind].given >= _TO_NAME]
        is_telling = overall.z <= _Z_OF_SHORTFALL or self.on_target.e_prevents >= _PROMISING
        if self.target is not None and is_telling and self.is_undone(overall, numeric=numeric):
            return rises
        return [rise for rise in rises if rise.is_proven]

    def is_undone(self, overall: Sums, *, numeric: bool) -> bool:
        """Whether there is a sign that other failures take back what it saves on its target."""
        if overall.z >= _Z_OF_NET_GAIN:
            return False
        aimed = self.kinds.get(self.target or UNDESCRIBED, self.on_target)
        if sum(rise.excess for rise in self.rises(overall)) >= _RISE_THAT_UNDOES * aimed.score:
            return True
        if numeric or not overall.has_spread:
            return overall.z <= -1
        others = sum(each.variance for each in self.kinds.values()) - aimed.variance
        expected = aimed.score * max(1 - others / overall.weight, 0)
        return (overall.score - expected) / math.sqrt(overall.variance) <= _Z_OF_SHORTFALL

    def factors(self, segments: Sequence[Segment]) -> tuple[float, float]:
        """How much its failures favour helping on such a task, and harming, over doing nothing.

        A lesson that matters here probably moves one of the kinds that are seen here.
        """
        if not self.kinds:
            return 1.0, 1.0
        if names := _names(segments):
            found = [self._factors_among(self.by_segment.get(name, {})) for name in names]
        else:
            everywhere = {k: (e.count, None, None) for k, e in self.kinds.items() if k}
            found = [self._factors_among(everywhere)]
        helps, harms = (sum(side) / len(side) for side in zip(*found, strict=True))
        # What is said of a narrow lesson elsewhere bears only on tasks that may be its own.
        is_narrow = bool(names) and _NEAR_IT in self.by_segment
        is_placed = any(each in (*_NEAR, _FARTHEST) for each in segments)
        places = names if is_placed or (is_narrow and _FAR not in segments) else [*names, _ALL]
        if any(name in self.related for name in places):
            up, down = map(sum, zip(*map(self._factors_of_related, places), strict=True))
            helps += _RELATED * (up / len(places) - helps)
            harms += _RELATED * (down / len(places) - harms)
        if self.on_target.e_prevents < 1:
            helps *= _OFF_TARGET + (1 - _OFF_TARGET) * self.on_target.e_prevents
        return min(helps, _MOST_FACTOR), min(harms, _MOST_FACTOR)

    def _factors_of_related(self, name: str) -> tuple[float, float]:
        """That they come at all is a sign, and the only one while its chance is near 0 or 1."""
        if (found := self.related.get(name)) is None:
            return 1.0, 1.0
        up, down = (_SAID_AT_ALL[min(count, 3)] for count in (found.withheld, found.given))
        return up * found.e_prevents, down * found.e_causes

    def _factors_among(
        self, seen: Mapping[int, tuple[int, float | None, float | None]]
    ) -> tuple[float, float]:
        helps = harms = total = _UNSEEN_KINDS
        on_target = None
        for kind, (count, prevents, causes) in seen.items():
            each, weight = self.kinds[kind], math.sqrt(max(count, 0))
            up, down = _blend(each.e_prevents, prevents), _blend(each.e_causes, causes)
            helps, harms, total = helps + weight * up, harms + weight * down, total + weight
            on_target = up if kind == self.target else on_target
        helps, harms = helps / total, harms / total
        if on_target is not None:
            helps += _ON_TARGET * (on_target - helps)
        return _DIFFUSE + (1 - _DIFFUSE) * helps, _DIFFUSE + (1 - _DIFFUSE) * harms


def _names(segments: Iterable[Segment]) -> list[str]:
    """The segments in which kinds are kept apart: each topic, and the tasks near the lesson."""
    return [each[1] if each[0] == TOPIC else _NEAR_IT for each in segments if _is_kept(each)]


def _is_kept(segment: Segment) -> bool:
    return segment[0] == TOPIC or segment in _NEAR


def _blend(everywhere: float, log_here: float | None) -> float:
    if log_here is None:
        return everywhere
    return (1 - _LOCAL) * everywhere + _LOCAL * math.exp(min(log_here, _LARGEST_LOG))


def _log_ratio(given: bool, chance: float, risk_ratio: float) -> float:
    return math.log((risk_ratio if given else 1) / (chance * risk_ratio + 1 - chance))


@lru_cache(maxsize=256)
def _log_ratios(given: bool, chance: float) -> tuple[float, ...]:
    return tuple(_log_ratio(given, chance, ratio) for ratio in _RATIOS)


def _mixture(bets: Sequence[tuple[float, float]], logs: Sequence[float]) -> float:
    pairs = zip(bets, logs, strict=True)
    return sum(stake * math.exp(min(log, _LARGEST_LOG)) for (_, stake), log in pairs)
