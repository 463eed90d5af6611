"""Other ways to choose lessons. Each learns after every batch, as often as the gate does."""

import numpy as np
from scipy.stats import hypergeom


class ObeyEverything:
    def __init__(self, lessons, rng):
        self.lessons, self.rng = lessons, rng

    def choose(self, count):
        return np.ones((count, self.lessons), dtype=bool)

    def learn(self, given, outcomes):
        pass


class _Counting:
    """Counts each lesson's tasks and successes, with it (row 0) and without (row 1)."""

    def __init__(self, lessons, rng):
        self.rng = rng
        self.tasks, self.wins = np.zeros((2, 2, lessons))
        self.chances = np.full(lessons, 0.5)

    def choose(self, count):
        return self.rng.random((count, len(self.chances))) < self.chances

    def learn(self, given, outcomes):
        arms = np.stack([given, ~given])
        self.tasks += arms.sum(axis=1)
        self.wins += arms[:, outcomes].sum(axis=1)
        self.decide()

    def decide(self):
        pass


class Counters(_Counting):
    """A success marks the lessons given as helpful, and a failure marks them as harmful.

    After 100 marks a lesson is always given, until its harmful marks are the majority.
    """

    def decide(self):
        marks, helpful = self.tasks[0], self.wins[0]
        self.chances = np.where(marks < 100, 0.5, 2 * helpful >= marks)


class OneFisherTest(_Counting):
    """Half and half until each arm has 500, then keep a lesson if p < 0.05, or delete it."""

    def decide(self):
        due = (self.chances == 0.5) & (self.tasks.min(axis=0) >= 500)
        if due.any():
            tasks, wins = self.tasks[:, due], self.wins[:, due]
            p = hypergeom.sf(wins[0] - 1, tasks.sum(axis=0), wins.sum(axis=0), tasks[0])
            self.chances[due] = p < 0.05


class SequentialTests(_Counting):
    """Half and half, all lessons at once, until a mixture SPRT ships or drops each.

    The test is two-sided at 10%, so its false wins are held to 5%, as the gate's are.
    """

    EFFECT_VARIANCE = 0.06**2

    def decide(self):
        tasks = np.maximum(self.tasks, 1)
        difference = np.subtract(*self.wins / tasks)
        rate = (self.wins.sum(axis=0) + 1) / (tasks.sum(axis=0) + 2)
        variance = rate * (1 - rate) * (1 / tasks).sum(axis=0)
        shrink = variance / (variance + self.EFFECT_VARIANCE)
        log_ratio = (np.log(shrink) + (1 - shrink) * difference**2 / variance) / 2
        due = (self.chances == 0.5) & (log_ratio >= np.log(10))
        self.chances[due] = difference[due] > 0


class BetaThompson(_Counting):
    """Draws each lesson's success rate with it and without, and gives it if the first is higher."""

    def choose(self, count):
        shape = (count, *self.tasks.shape)
        rates = self.rng.beta(1 + self.wins, 1 + self.tasks - self.wins, shape)
        return rates[:, 0] > rates[:, 1]


class LinearThompson:
    """Bayesian regression of success on the lessons given. Gives those whose draw is positive."""

    PRIOR_SD, NOISE_VARIANCE = 0.1, 0.25

    def __init__(self, lessons, rng, spread=1.0):
        self.rng, self.spread = rng, spread
        self.precision = np.diag([1.0] + [self.PRIOR_SD**-2] * lessons)
        self.evidence = np.zeros(lessons + 1)

    def choose(self, count):
        covariance = np.linalg.inv(self.precision)
        draws = self.rng.multivariate_normal(
            covariance @ self.evidence, covariance * self.spread**2, count, method="cholesky"
        )
        return draws[:, 1:] > 0

    def learn(self, given, outcomes):
        design = np.column_stack([np.ones(len(given)), given - 0.5])
        self.precision += design.T @ design / self.NOISE_VARIANCE
        self.evidence += design.T @ (outcomes - 0.5) / self.NOISE_VARIANCE
