"""Elo-scale ratings, fitted to all the games at once, so that their order does not matter."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING, Final

import msgspec

from arena.replay import Replay

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

AVERAGE_RATING: Final = 1500.0
_POINTS_PER_LOGIT: Final = 400 / math.log(10)
#: The prior's standard deviation, in points. It keeps an unbeaten bot's rating finite.
_PRIOR_SPREAD: Final = 600.0


class Outcome(msgspec.Struct, frozen=True):
    """As much of a match as ratings need. `score` is the first bot's: 1, 0.5 or 0."""

    first: str
    second: str
    seed: int
    score: float

    def __post_init__(self) -> None:
        if not 0 <= self.score <= 1:
            raise ValueError(f"a score must be from 0 to 1, not {self.score!r}")

    @classmethod
    def of(cls, replay: Replay) -> "Outcome":
        first, second = replay.result.bots
        return cls(first.name, second.name, replay.seed, replay.result.score(0))


class Rating(msgspec.Struct, frozen=True):
    """`low` and `high` bound a 95% interval. A lead of 400 points means odds of ten to one."""

    name: str
    rating: float
    low: float
    high: float
    wins: int
    draws: int
    losses: int


def rate(outcomes: Iterable[Outcome], anchors: Mapping[str, float] | None = None) -> list[Rating]:
    """Bradley–Terry ratings, best first, with a draw as half a win.

    The ratings average 1500, unless `anchors` holds some bots at given ratings. Games of one
    pair on one seed share a map, so together they count as one observation. A bot's games
    against itself are ignored.
    """
    scores: dict[str, list[float]] = defaultdict(list)
    meetings: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for game in outcomes:
        if game.first != game.second:
            (a, a_score), (b, b_score) = sorted(
                [(game.first, game.score), (game.second, 1 - game.score)]
            )
            scores[a].append(a_score)
            scores[b].append(b_score)
            meetings[a, b, game.seed].append(a_score)
    if not meetings:
        return []
    names = sorted(scores)
    index = {name: i for i, name in enumerate(names)}
    rows = sorted((index[a], index[b], fmean(games)) for (a, b, _), games in meetings.items())
    held = {index[name]: rating for name, rating in (anchors or {}).items() if name in index}
    points, errors = _fit(len(names), rows, held)
    ratings = [_rating(name, points[i], errors[i], scores[name]) for name, i in index.items()]
    return sorted(ratings, key=lambda rating: -rating.rating)


def _rating(name: str, points: float, error: float, scores: list[float]) -> Rating:
    margin = NormalDist().inv_cdf(0.975) * error
    rating, low, high = (round(float(points + shift), 1) for shift in (0, -margin, margin))
    wins, losses = sum(score > 0.5 for score in scores), sum(score < 0.5 for score in scores)
    return Rating(name, rating, low, high, wins, len(scores) - wins - losses, losses)


def _fit(
    count: int, rows: list[tuple[int, int, float]], held: Mapping[int, float]
) -> "tuple[NDArray[float64], NDArray[float64]]":
    """The posterior's mode by Newton's method, and standard errors from its curvature."""
    import numpy as np

    a, b, score = map(np.array, zip(*rows, strict=True))
    centre = fmean(held.values()) if held else AVERAGE_RATING
    strength = np.array([held.get(i, centre) - centre for i in range(count)]) / _POINTS_PER_LOGIT
    free = np.array([i not in held for i in range(count)])
    precision = (_POINTS_PER_LOGIT / _PRIOR_SPREAD) ** 2
    for iteration in range(500):
        expected = (1 + np.tanh((strength[a] - strength[b]) / 2)) / 2
        surprise = score - expected
        slope = np.bincount(a, surprise, count) - np.bincount(b, surprise, count)
        links = np.zeros((count, count))
        np.add.at(links, (a, b), expected * (1 - expected))
        links += links.T
        curvature = (np.diag(links.sum(axis=1) + precision) - links)[np.ix_(free, free)]
        step = np.linalg.solve(curvature, (slope - precision * strength)[free])
        longest = np.abs(step).max(initial=0)
        if longest < 1e-9:
            break
        # A full step can overshoot where the likelihood is flat, and a fixed cap can swing.
        strength[free] += step * min(1, 0.99**iteration / longest)
    variance = np.zeros(count)
    variance[free] = np.diag(np.linalg.inv(curvature))
    if not held:
        # Games say nothing of the field's average, so its share of the prior is taken out.
        variance -= 1 / (count * precision)
    return centre + strength * _POINTS_PER_LOGIT, np.sqrt(variance) * _POINTS_PER_LOGIT
