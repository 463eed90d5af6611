"""Simulated agents with 30 lessons, whose log-odds of success depend on the lessons given."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .ledgers import REFRESH_EVERY

EPISODES = 10_000
USUAL_LOG_ODDS = -0.4


@dataclass
class World:
    effects: np.ndarray

    def rate(self, given, _episodes):
        """The chance of success for each row of lessons given."""
        return expit(USUAL_LOG_ODDS + given @ self.effects)

    def best(self, _episodes):
        return self.effects > 0

    @property
    def useless(self):
        return self.effects == 0


class Drifting(World):
    """With no lessons, success swings between 17% and 69% every 1,500 episodes."""

    def rate(self, given, episodes):
        swing = 1.2 * np.sin(2 * np.pi * episodes / 1500)
        return expit(USUAL_LOG_ODDS + swing + given @ self.effects)


class Interacting(World):
    """The first twelve lessons come in pairs.

    Two pairs say the same thing, two work only together, and two help apart but clash.
    """

    def rate(self, given, _episodes):
        first, second = given[..., 0:12:2], given[..., 1:12:2]
        either, both = first | second, first & second
        pairs = either @ [0.3, 0.3, 0, 0, 0.3, 0.3] + both @ [0, 0, 0.4, 0.4, -0.6, -0.6]
        return expit(USUAL_LOG_ODDS + pairs + given @ self.effects)

    def best(self, _episodes):
        return np.isin(np.arange(len(self.effects)), [*range(9), 10])

    @property
    def useless(self):
        return (self.effects == 0) & (np.arange(len(self.effects)) >= 12)


class Turning(World):
    """Halfway through, the first two lessons and the last two swap effects."""

    def rate(self, given, episodes):
        return expit(USUAL_LOG_ODDS + (given * self._effects_at(episodes)).sum(axis=-1))

    def best(self, episodes):
        return self._effects_at(episodes) > 0

    def _effects_at(self, episodes):
        swapped = np.concatenate([self.effects[-2:], self.effects[2:-2], self.effects[:2]])
        return np.where(episodes[:, None] < EPISODES / 2, self.effects, swapped)


_MIXED = np.repeat([0.25, 0, -0.35], [8, 16, 6])
PLAIN = {
    "mixed": World(_MIXED),
    "mostly bad": World(np.repeat([0.4, 0, -0.3], [3, 12, 15])),
    "small truths": World(np.repeat([0.08, -0.4], [27, 3])),
}
STRAINING = {
    "interacting": Interacting(np.repeat([0, -0.35], [24, 6])),
    "drifting": Drifting(_MIXED),
    "turning": Turning(_MIXED),
}


def play(world, policy, rng, length=EPISODES, batch=REFRESH_EVERY):
    """Each batch's expected gain over having no lessons, and the most that it could have been."""
    gains, nothing = [], np.zeros(len(world.effects), dtype=bool)
    for episodes in np.arange(length).reshape(-1, batch):
        given = policy.choose(batch)
        rates = world.rate(given, episodes)
        policy.learn(given, rng.random(batch) < rates)
        usual, best = world.rate(nothing, episodes), world.rate(world.best(episodes), episodes)
        gains.append((np.mean(rates - usual), np.mean(best - usual)))
    return np.array(gains).T
