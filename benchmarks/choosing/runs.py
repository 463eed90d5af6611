"""A run of tasks with known lessons, and the score of whoever plays it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit


@dataclass(frozen=True)
class Advice:
    text: str
    example: str | None = None
    any_task: bool = False
    written_at: int = 0
    """The number of the first task for which it exists."""


@dataclass
class Run:
    """Everything is drawn beforehand, so that all players meet the same tasks and the same luck.

    A player may read `lessons`, `tasks` and `conditions`, and nothing else.
    """

    seed: int
    lessons: list[Advice]
    tasks: list[str]
    kinds: list[str]
    ease: np.ndarray
    """Each task's log-odds of success with no lessons."""
    effects: np.ndarray
    """In log-odds, by task and lesson."""
    clutter: float
    """What any lesson in the prompt costs, in log-odds."""
    luck: np.ndarray
    conditions: list[dict] = field(default_factory=list)

    def __post_init__(self):
        self.conditions = self.conditions or [{}] * len(self.tasks)

    def rates(self, given, numbers=slice(None)):
        net = (self.effects[numbers] - self.clutter) * given
        return expit(self.ease[numbers] + net.sum(axis=-1))

    def outcome(self, number, given):
        return bool(self.luck[number] < self.rates(given, number))

    def share(self, given, start=0, end=None):
        """The share of the best possible gain: 0 is no memory, 1 is just the lessons that help."""
        usual = self.rates(False)
        gain, best = self.rates(given) - usual, self.rates(self.effects > 0) - usual
        return gain[start:end].sum() / best[start:end].sum()

    @property
    def useless(self):
        return ~self.effects.any(axis=0)


def play(run, player, start=0, end=None):
    """Returns which lessons each task was given."""
    given = np.zeros((len(run.tasks), len(run.lessons)), dtype=bool)
    for number in range(len(run.tasks))[start:end]:
        given[number, player.choose(number)] = True
        player.learn(run.outcome(number, given[number]))
    return given
