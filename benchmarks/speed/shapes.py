"""The shapes of the simulated stores, and the lessons and trials that they are made of."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from benchmarks import texts

MODEL = "model-0"


@dataclass(frozen=True)
class Shape:
    title: str
    lessons: int = 100
    trials: int = 1_000
    busy: float = 0.0
    """The share of the trials that are on the first lesson."""
    agents: int = 14
    models: int = 1
    maps: int = 1
    """How many values the trials' one condition takes."""
    scoped: bool = False
    """Whether a tenth of the lessons hold only on one map."""
    corrections: int = 0
    """Half of them merge two lessons, and half retract a trial."""
    episodes: int = 100
    """Each has a task, and half of them fail with a comment."""
    projects: int = 1
    """Each project holds all of the above."""

    @property
    def project_events(self):
        return self.lessons + self.trials + self.corrections + 2 * self.episodes

    def lesson_bodies(self):
        for number, text in enumerate(islice(texts.lessons(), self.lessons)):
            ending = f"Watch for ERR_{number % 5000}." if number % 5 else "先检查数据库连接。"
            yield {
                "text": f"{text} {ending}",
                "tags": ["odd" if number % 2 else "even"],
                "scope": {"map": number % 3} if self.scoped and number % 10 == 1 else {},
            }

    def trial_bodies(self, random, count, first=0):
        """With arms of 10 to 40 tasks. Some lessons help on a model, some harm, and some do not."""
        lessons = random.integers(self.lessons, size=count) * (random.random(count) >= self.busy)
        models = random.integers(self.models, size=count)
        effects = np.array([0.05, -0.15, 0, 0, 0.15])[(lessons + models) % 5]
        totals = random.integers(10, 41, count)
        treated, control = random.binomial(totals, 0.4 + effects), random.binomial(totals, 0.4)
        agents = random.integers(self.agents, size=count)
        rows = np.column_stack([lessons, agents, models, totals, treated, control]).tolist()
        return [
            {
                "lesson": lesson_id(lesson),
                "agent": f"agent-{agent}",
                "model": f"model-{model}",
                "treated": {"count": treated, "total": total},
                "control": {"count": control, "total": total},
                "conditions": {"map": f"maze-{number % self.maps}"},
            }
            for number, (lesson, agent, model, total, treated, control) in enumerate(rows, first)
        ]


SMALL = Shape("small")


def mixed(events):
    """A lesson for every 100 events, on three models, with a tenth of the trials on one lesson."""
    lessons = events // 100
    trials = events - lessons - 2 * Shape.episodes
    return Shape(f"{events:,} events", lessons, trials, busy=0.1, models=3)


def largest(bench):
    return mixed(bench.sized(1_000_000, least=2_000))


def many_lessons(bench):
    lessons = bench.sized(100_000, least=100)
    return Shape(f"{lessons:,} lessons", lessons, scoped=True)


def many_episodes(bench):
    episodes = bench.sized(20_000, least=200)
    return Shape(f"{episodes:,} episodes", lessons=40, trials=300, episodes=episodes)


def large_shapes(bench):
    trials, crowd = bench.sized(100_000, least=1_000), bench.sized(1_000, least=20)
    some = bench.sized(10_000, least=100)
    return [
        largest(bench),
        many_episodes(bench),
        many_lessons(bench),
        Shape(f"{some:,} corrections", some, max(some, 1_000) * 2, corrections=some),
        Shape(f"{trials:,} trials of 1 lesson by {crowd:,} agents", 100, trials, 1, crowd),
        Shape(f"{trials:,} conditions", trials=trials, maps=trials),
        Shape(f"{crowd:,} projects", lessons=20, trials=110, episodes=0, projects=crowd),
    ]


def lesson_id(number):
    """A project's first events are its lessons."""
    return f"les_{number + 1}"


def project_name(number):
    return f"project-{number}" if number else "default"
