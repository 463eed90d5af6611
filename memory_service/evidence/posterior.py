"""What a lesson probably does on one task, from its sums in each segment of the tasks.

A Bayesian mixture. A lesson helps, does nothing or harms, in one of three shapes: *even* over all
tasks, *aimed* at the segments that lie near it, or *patchy*. Each such hypothesis gives every
segment a prior over a grid of effects, and is weighed by how well it explains all the segments.
Partitions are weighed likewise, so a condition that is noise loses its say. Lessons that are asked
about together teach each other how many of their family help. Where it is known which topics are
alike, a Gaussian process takes the place of independent patches of either sign.

Beliefs set chances, and are shown to people. No proof rests on them.
"""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from . import gaussian_process
from .alternatives import Vector
from .gaussian_process import Kernel
from .pool import Pool
from .profile import ROW, Partition, Segment
from .segments import NEARNESS, TOPIC
from .sums import Sums
from .targets import Factors

_SIZES = np.array([0.08, 0.2, 0.4, 0.7, 1.2, 2.0])
_EFFECTS = np.concatenate([[0], _SIZES, -_SIZES])
"""Log odds ratios. On a numeric metric, twice the effect in sds, which is about the same."""
_SIDES = np.repeat([0, 1, 2], [1, len(_SIZES), len(_SIZES)])
"""For each effect: nothing, a benefit or a harm."""
_RANKS = _EFFECTS.argsort().argsort()
_EDGES = np.array([-np.inf, *np.convolve(np.sort(_EFFECTS), [0.5, 0.5], "valid"), np.inf])
"""Between the effects, in order of size."""

# How common each size is, in each shape. These and the weights below were tuned in simulation.
_EVEN = np.array([3.6, 1, 0.7, 0.2, 0.05, 0.02])
_AIMED = np.array([0, 0, 0, 1, 1.5, 1])
_PATCH = np.array([0, 0, 0.65, 1, 0.8, 0.2])
# The weights of even, aimed and patchy: over all tasks, for an unranked lesson, for a ranked one.
_SHAPES = np.array([[1, 0, 0], [0.5, 0, 0.5], [0.1, 0.86, 0.04]])
_PATCHES, _FEW_PATCHES, _STRAY_PATCHES, _PATCHES_WHEN_NEAR = 0.36, 0.1, 0.007, 0.05
# How often a patchy lesson has many patches of both signs, many of one sign, and a few of both.
_TWO_SIDED, _ONE_SIDED, _SPARSE = 0.55, 0.15, 0.3
_USUAL_MIX = np.array([2.1, 2.6, 1.4])
"""A Dirichlet prior on a family's shares of lessons that help, do nothing and harm."""
HOPEFUL_MIX = np.array([3.2, 1.7, 1.4])
"""The prior that sets chances. Giving a lesson also teaches, so optimism wins more tasks."""
_NEARNESS_PARTITION_WEIGHT = 0.5
_OWN_NEARNESS_WEIGHT = 0.2
_NEARNESS_OF_REST = 0.5
"""A trial's tasks are unseen, but likely to be those that its lesson is meant for."""
_TEMPER = 0.9
"""Pays for the normal approximation to each segment's likelihood."""

_INHERITED_HALF_LIFE = 300
_INHERITED_UNTIL = 4 * _INHERITED_HALF_LIFE
_MOST_INHERITED_Z_SQUARED = 12
_MOST_TOPICS_APART = 128
"""Beyond that, the topics that are out of use count as one, or episodes would slow with age."""
_ROWS_AT_ONCE = 256
_TINY = 1e-200


class Query(NamedTuple):
    pool: Pool
    segments: Sequence[Segment] = ()
    """Where the task falls. With none, the question is about all tasks, on average."""
    nearness: float | None = None
    family: Hashable = None
    inherited: Pool | None = None
    """Evidence on another model, or on an earlier version, which fades as its own grows."""
    precedents: Factors = Factors()
    """What the failures on similar tasks say of it."""

    @property
    def factors(self) -> Factors:
        return self.pool.failures.factors(self.segments).times(self.precedents)


class Beliefs(NamedTuple):
    """One number for each query."""

    helps: Vector
    harms: Vector
    benefit: Vector
    """The expected effect, with harm counted as zero."""
    harm: Vector


def _hypotheses() -> Iterator[tuple[Vector, Vector, Vector]]:
    """Each one's prior in a far segment and in a near one, and its weight by shape and kind."""
    nothing, *points = np.eye(len(_EFFECTS))
    sized = np.reshape(points, (2, len(_SIZES), -1))
    patch = _PATCH / _PATCH.sum() @ sized
    shapes, kinds = np.eye(3), np.eye(3)

    def with_patches(base: Vector, helpful: float, harmful: float) -> Vector:
        prior: Vector = (1 - helpful - harmful) * base + np.array([helpful, harmful]) @ patch
        return prior

    def unaimed(prior: Vector, shape: int, kind: Vector) -> tuple[Vector, Vector, Vector]:
        near = with_patches(prior, _PATCHES_WHEN_NEAR / 2, _PATCHES_WHEN_NEAR / 2)
        return prior, near, np.outer(shapes[shape], kind)

    useless = with_patches(nothing, _STRAY_PATCHES / 2, _STRAY_PATCHES / 2)
    either = kinds[0] + kinds[2]
    yield unaimed(with_patches(nothing, _PATCHES, _PATCHES), 2, _TWO_SIDED * either)
    yield unaimed(with_patches(nothing, _FEW_PATCHES, _FEW_PATCHES), 2, _SPARSE * either)
    yield unaimed(with_patches(nothing, _PATCHES, 0.01), 2, _ONE_SIDED * kinds[0])
    yield unaimed(with_patches(nothing, 0.01, _PATCHES), 2, _ONE_SIDED * kinds[2])
    yield useless, useless, np.outer(np.ones(3), kinds[1])
    elsewhere = with_patches(nothing, _STRAY_PATCHES, _STRAY_PATCHES)
    for kind, effects in zip(kinds[::2], sized, strict=True):
        for effect, even, aimed in zip(effects, _EVEN, _AIMED, strict=True):
            prior = with_patches(effect, _STRAY_PATCHES, _STRAY_PATCHES)
            yield unaimed(prior, 0, kind * even / _EVEN.sum())
            if aimed:
                yield elsewhere, prior, np.outer(shapes[1], kind * aimed / _AIMED.sum())


_FAR, _NEAR, _WEIGHTS = map(np.array, zip(*_hypotheses(), strict=True))
_SMOOTH = 0
"""The hypothesis that the Gaussian process stands in for."""
_FAR_AND_SLOPE = np.concatenate([_FAR, _NEAR - _FAR], axis=1).T.copy()
_PRIORS = np.einsum("ms,hsk->mkh", _SHAPES, _WEIGHTS)
"""By row of `_SHAPES`, kind and hypothesis."""
_MIXES = (np.array([(i, j, 5 - i - j) for i in range(6) for j in range(6 - i)]) + 0.25) / 5.75
_LOG_MIXES = np.log(_MIXES)
_LOG_LIKELIHOOD = _TEMPER * np.stack([_EFFECTS, -_EFFECTS * _EFFECTS / 2])
_SUMMARIES = np.stack([_EFFECTS > 0, _EFFECTS < 0, _EFFECTS.clip(0), (-_EFFECTS).clip(0)], axis=1)


class _Table(NamedTuple):
    """One lesson's sums under one partition. A last row is for what fell in none of them."""

    query: int
    weight: float
    start: int
    here: int
    """The task's row, or -1 if its segment has none yet."""
    nearness: float
    """The task's; NaN if it is not known."""
    scale: float
    score: float
    variance: float


def believe(
    queries: Sequence[Query],
    *,
    numeric: bool,
    kernel: Kernel | None = None,
    mix: Vector = _USUAL_MIX,
) -> Beliefs:
    """All at once, which costs little more than one."""
    if not queries:
        return Beliefs(*np.zeros((4, 0)))
    rows, tables, topics = _stack(queries, kernel, numeric=numeric)
    owner, starts, here = (tables[field].astype(int) for field in ("query", "start", "here"))

    likelihoods, peaks = _likelihoods(rows)
    nearness = (rows[:, 2] / (rows[:, 1] + _TINY)).clip(0, 1)
    fit = np.add.reduceat(np.log(_marginals(likelihoods, nearness)), starts)
    fit += np.add.reduceat(peaks, starts)[:, None]
    smooth, smooth_fit, smooth_effects = _smoothed(kernel, rows, starts, topics)
    fit[smooth, _SMOOTH] = smooth_fit
    fit += np.log(tables["weight"])[:, None]
    firsts = np.searchsorted(owner, np.arange(len(queries)))
    fit -= np.maximum.reduceat(fit.max(axis=1), firsts)[owner, None]
    shapes = np.array([_shape(query) for query in queries])
    joint = _PRIORS[shapes[owner]] * (np.exp(fit) + _TINY)[:, None]  # by table, kind, hypothesis
    shares = _family_shares(np.add.reduceat(joint.sum(axis=2), firsts), queries, mix)
    weights = np.einsum("tk,tkh->th", shares[owner], joint)

    own = tables["nearness"]
    blended = (rows[here, 2] + _OWN_NEARNESS_WEIGHT * own) / (rows[here, 1] + _OWN_NEARNESS_WEIGHT)
    near_here = np.where(np.isnan(own), nearness[here], blended.clip(0, 1))
    weights /= np.add.reduceat(weights.sum(axis=1), firsts)[owner, None]
    smooth_effects *= weights[smooth, _SMOOTH, None]
    weights[smooth, _SMOOTH] = 0
    weights /= _marginals(likelihoods[here], near_here)
    priors = _product(weights, _FAR) + near_here[:, None] * _product(weights, _NEAR - _FAR)
    posterior = np.add.reduceat(priors * likelihoods[here], firsts)
    posterior[owner[smooth]] += smooth_effects
    posterior *= np.array([(1, *q.factors) for q in queries])[:, _SIDES]
    return Beliefs(*(_product(posterior, _SUMMARIES) / posterior.sum(axis=1)[:, None]).T)


def on_average(pool: Pool) -> tuple[float, float]:
    """The probabilities that a lesson helps and that it harms, over all its tasks.

    The gate's e-values are Bayes factors, so a belief that uses them cannot disagree with a proof.
    """
    for_benefit, for_harm = pool.failures.factors(())
    helps, nothing, harms = _USUAL_MIX.tolist()
    helps *= min(pool.e_benefit, 1 / _TINY) * for_benefit
    harms *= min(pool.e_harm, 1 / _TINY) * for_harm
    return helps / (total := helps + nothing + harms), harms / total


def _scale(total: Sums, *, numeric: bool) -> float:
    if not numeric:
        return 1.0
    return 1 / (2 * total.sd) if total.has_spread else 0.0


def _shape(query: Query) -> int:
    if not query.segments:
        return 0
    return 1 if query.nearness is None and NEARNESS not in query.pool.profile.partitions else 2


def _likelihoods(rows: Vector) -> tuple[Vector, Vector]:
    """Of each effect in each segment, relative to its peak; and the logs of the peaks."""
    logs = _product(rows[:, :2], _LOG_LIKELIHOOD)
    peaks = logs.max(axis=1)
    return np.exp((logs - peaks[:, None]).clip(-300)), peaks


def _marginals(likelihoods: Vector, nearness: Vector) -> Vector:
    """How well each hypothesis explains each segment."""
    both = np.concatenate([likelihoods, nearness[:, None] * likelihoods], axis=1)
    return _product(both, _FAR_AND_SLOPE).clip(_TINY)


def _smoothed(
    kernel: Kernel | None, rows: Vector, starts: Vector, topics: dict[int, Collection[str]]
) -> tuple[list[int], Vector, Vector]:
    """The tables that the Gaussian process covers, its fit to each, and each one's effect here."""
    if kernel is None or not topics:
        return [], np.zeros(0), np.zeros((0, len(_EFFECTS)))
    tables = [
        (labels, _TEMPER * rows[starts[table] :][: len(labels) + 1, :2])
        for table, labels in topics.items()
    ]
    log_evidence, mean, sd = gaussian_process.fit(kernel, tables)
    effects = np.diff(ndtr((_EDGES - mean[:, None]) / sd[:, None]))[:, _RANKS]
    return list(topics), log_evidence, effects


def _product(left: Vector, right: Vector) -> Vector:
    """In slices: a large one would wake BLAS's threads, which cost ten times the work."""
    slices = range(0, len(left), _ROWS_AT_ONCE)
    return np.concatenate([left[at : at + _ROWS_AT_ONCE] @ right for at in slices])


def _family_shares(fit: Vector, queries: Sequence[Query], mix: Vector) -> Vector:
    """Each lesson's prior chances of helping, doing nothing and harming, given its relatives."""
    numbers: dict[Hashable, int] = {}
    family = np.array([numbers.setdefault(query.family, len(numbers)) for query in queries])
    own = np.log(_product(fit, _MIXES.T))
    totals = np.zeros((len(numbers), len(_MIXES)))
    np.add.at(totals, family, own)
    logs = _LOG_MIXES @ (mix - 1) + totals[family] - own
    return _product(np.exp(logs - logs.max(axis=1, keepdims=True)), _MIXES)


class _Stack(NamedTuple):
    rows: Vector
    """Of every table, and then a row of zeros."""
    tables: dict[str, Vector]
    """By field."""
    topics: dict[int, Collection[str]]
    """By table, the topics of each lesson that has no nearness to say where it belongs."""


def _stack(queries: Sequence[Query], kernel: Kernel | None, *, numeric: bool) -> _Stack:
    tables, buffers, start = list[_Table](), list[bytes | bytearray](), 0
    topics: dict[int, Collection[str]] = {}
    for number, query in enumerate(queries):
        pool, carried = query.pool, _carried(query)
        total = pool.own.sums + pool.queued if pool.queued.weight else pool.own.sums
        spread = total + query.inherited.own.sums if carried and query.inherited else total
        scale = _scale(spread, numeric=numeric)
        nearness = np.nan if query.nearness is None else query.nearness
        for name, label in query.segments or [("", "")]:
            part = pool.profile.partitions.get(name, _NO_SEGMENTS)
            score, variance = total.score, total.variance
            if carried and query.inherited:
                part, added = _with_inherited(part, query.inherited, name, carried)
                score, variance = score + added[0], variance + added[1]
            if kernel and name == TOPIC and len(part.rows) > _MOST_TOPICS_APART:
                part = part.only(kernel.places)
            row = part.rows.get(label) if name else 0
            here = -1 if row is None else start + row
            weight = _NEARNESS_PARTITION_WEIGHT if name == NEARNESS else 1.0
            if name == TOPIC and query.nearness is None:
                topics[len(tables)] = part.rows
            tables.append(_Table(number, weight, start, here, nearness, scale, score, variance))
            buffers += [part.numbers, _ZEROS]
            start += len(part.rows) + 1
    fields = dict(zip(_Table._fields, np.array(tables).T, strict=True))
    rows = np.frombuffer(bytearray().join([*buffers, _ZEROS]), "<f8").reshape(-1, 3)
    starts = fields["start"].astype(int)
    ends = np.append(starts[1:], start)
    totals = np.stack([fields["score"], fields["variance"]], axis=1)
    rest = totals - np.add.reduceat(rows[:, :2], starts)
    rows[ends - 1] = np.column_stack([rest, _NEARNESS_OF_REST * rest[:, 1]])
    if numeric:
        scales = np.repeat(fields["scale"], ends - starts)[:, None]
        rows[:-1] *= scales
        rows[:-1, 1:] *= scales
    rows[:, 1] = rows[:, 1].clip(0)
    return _Stack(rows, fields, topics)


_NO_SEGMENTS = Partition()
_ZEROS = bytes(ROW.size)


def _carried(query: Query) -> float:
    """The share of the inherited evidence that still counts."""
    if query.inherited is None or (tasks := query.pool.own.sums.tasks) >= _INHERITED_UNTIL:
        return 0.0
    return float(2 ** (-tasks / _INHERITED_HALF_LIFE))


def _with_inherited(
    own: Partition, inherited: Pool, name: str, share: float
) -> tuple[Partition, list[float]]:
    """The two together, and what that adds in all. No segment's part is too strong to overturn."""
    theirs, total = inherited.profile.partitions.get(name, _NO_SEGMENTS), inherited.own.sums
    added = np.frombuffer(theirs.numbers + _ZEROS, "<f8").reshape(-1, 3)
    added[-1, :2] = (total.score, total.variance) - added[:, :2].sum(axis=0)
    bound = _MOST_INHERITED_Z_SQUARED * added[:, 1].clip(0)
    added *= (share * bound / np.maximum(added[:, 0] ** 2, bound + _TINY))[:, None]
    rows = theirs.rows.copy()
    places = [rows.setdefault(label, len(rows)) for label in own.rows]
    numbers = np.zeros((len(rows), 3), "<f8")
    numbers[places] = np.frombuffer(own.numbers, "<f8").reshape(-1, 3)
    numbers[: len(theirs.rows)] += added[:-1]
    return Partition(rows, bytearray(numbers.tobytes())), added.sum(axis=0).tolist()
