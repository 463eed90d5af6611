"""The effect in episodes, where a coin gave or withheld each lesson."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .estimates import Floats
from .labels import Codes
from .totals import Totals


@dataclass(frozen=True, eq=False)
class Coins:
    """One entry of each array for each lesson under test in each episode."""

    episode: Codes
    chance: Floats
    given: NDArray[np.bool_]
    outcome: Floats
    residual: Floats

    def __len__(self) -> int:
        return len(self.episode)


@dataclass(frozen=True, eq=False)
class EpisodeTotals:
    totals: Totals
    episodes: Codes
    given: Codes
    withheld: Codes


def episode_totals(coins: Coins, labels: Codes, count: int) -> EpisodeTotals:
    """The gate's estimate for each label, with errors clustered by episode.

    The coins of one episode share one outcome, so they are added up before anything is squared.
    A label needs two episodes on each side of the coin to have any weight.
    """
    pairs, pair_of_coin = np.unique(coins.episode * count + labels, return_inverse=True)
    label = pairs % count

    def by_episode(values: Floats | NDArray[np.bool_]) -> Floats:
        return np.asarray(np.bincount(pair_of_coin, values), dtype=float)

    def by_label(values: Floats | NDArray[np.bool_]) -> Floats:
        return np.asarray(np.bincount(label, values, count), dtype=float)

    given, withheld = by_episode(coins.given), by_episode(~coins.given)
    dof = np.minimum(by_label(given > 0), by_label(withheld > 0)) - 1
    enough = (dof > 0)[label]
    weight = by_episode(coins.chance * (1 - coins.chance)) * enough
    score = by_episode((coins.given - coins.chance) * coins.residual) * enough
    effect = by_label(score) / np.maximum(by_label(weight), np.finfo(float).tiny)
    variance = by_label((score - effect[label] * weight) ** 2)
    doubt = variance**2 / np.maximum(dof, 1)
    # A withheld coin stands for 1/(1 − p) of them, which leaves p of its weight p(1 − p).
    control = coins.chance * ~coins.given
    totals = Totals(
        weight=by_label(weight),
        score=by_label(score),
        variance=variance,
        doubt=doubt,
        wide_variance=variance,
        wide_doubt=doubt,
        control_weight=by_label(by_episode(control)),
        control_sum=by_label(by_episode(control * coins.outcome)),
    )
    counts = (by_label(each).astype(np.intp) for each in (np.ones(len(pairs)), given, withheld))
    return EpisodeTotals(totals, *counts)
