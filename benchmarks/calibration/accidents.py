"""Deployments in which things go wrong, played through `Memory` on a simulated clock."""

import time
from contextlib import suppress
from unittest.mock import patch

import numpy as np
from scipy.special import expit

from memory_service.evidence.repeats import as_pairs

from .ledgers import scratch_memory

USELESS = 10
GAIN = 0.3
TASKS = 900
MINUTE = 60 * 10**9


class Deployment:
    """A task a minute, with one lesson that helps and ten that do nothing."""

    def __init__(self, memory, seed):
        self.memory, self.rng, self.minutes = memory, np.random.default_rng(seed), 0
        texts = ({"text": f"Lesson {n}.", "any_task": True} for n in range(USELESS + 1))
        self.helpful, *self.useless = (each.id for each in memory.remember_all(texts))
        self._seed, self._opened, self._late = seed, 0, []

    def open(self):
        self._opened += 1
        return self.memory.episode(key=f"{self._seed}-{self._opened}")

    def outcome(self, episode, usual=0.4):
        is_helped = any(lesson.id == self.helpful for lesson in episode.lessons)
        return bool(self.rng.random() < usual + GAIN * is_helped)

    def work(self, tasks, dying=0.0, late=0.0, usual=(0.4,)):
        for number in range(tasks):
            self.minutes += 1
            episode, fate = self.open(), self.rng.random()
            outcome = self.outcome(episode, usual[number % len(usual)])
            if fate < late:
                self._late.append((self.minutes + 90, episode, outcome))
            elif fate >= late + dying:
                episode.report(outcome)
            while self._late and self._late[0][0] <= self.minutes:
                _, episode, outcome = self._late.pop(0)
                episode.report(outcome)

    def dead_agents(self):
        self.work(TASKS, dying=0.05, late=0.01)

    def outage(self):
        self.work(TASKS // 3)
        for _ in range(300):
            with suppress(ConnectionError), self.open():
                raise ConnectionError
        self.work(2 * TASKS // 3)

    def killing_deploy(self):
        self.work(TASKS, late=0.03)
        for _ in range(200):
            self.open()

    def repeated_tasks(self):
        self.work(TASKS, usual=self.rng.uniform(0, 1 - GAIN, 8))

    def repeated_results(self):
        """Each useless lesson helps some tasks as much as it harms others."""
        for lesson in (self.helpful, *self.useless):
            usual, shift = self.rng.normal(0, 1.5, (2, 100, 1))
            odds = usual + shift / 2 + 2 * (lesson == self.helpful), usual - shift / 2
            runs = (self.rng.random((100, 10)) < expit(each) for each in odds)
            self.memory.record_trial(lesson, paired=as_pairs(*(each.tolist() for each in runs)))


WORLDS = {
    "5% of agents die, and 1% report late": Deployment.dead_agents,
    "300 tasks in a row raise": Deployment.outage,
    "3% report late, then a deploy kills 200": Deployment.killing_deploy,
    "the same eight tasks, again and again": Deployment.repeated_tasks,
    "results of 100 tasks, run ten times each": Deployment.repeated_results,
}


def play(world, seed):
    """The share of the useless lessons that were ever `act`, and whether the helpful one is."""
    start = time.time_ns()
    with scratch_memory() as memory:
        deployment = Deployment(memory, seed)
        with patch("time.time_ns", lambda: start + deployment.minutes * MINUTE):
            world(deployment)
            deployment.minutes += 61
            is_acted_on = bool(memory.should_act(deployment.helpful))
            proven = {change.lesson for change in memory.changes() if change.after == "act"}
    return len(proven.intersection(deployment.useless)) / USELESS, is_acted_on


def table(runs):
    yield "World", "Useless, ever `act`", "The helpful lesson, `act` at the end"
    for name, world in WORLDS.items():
        useless, helpful = np.mean([play(world, seed) for seed in range(runs)], axis=0)
        yield name, f"{useless:.1%}", f"{helpful:.0%}"
