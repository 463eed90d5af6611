"""The gate as a simulation drives it: its pure functions for speed, or the whole service."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lessonledger import Memory
from memory_service.evidence import gate, pieces, policy
from memory_service.evidence.baseline import Baseline, Forecast
from memory_service.evidence.failures import OutageDetector
from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool

AGENT = "simulation"
REFRESH_EVERY = 25


def cases_of(pools, family_name=None):
    """Each pool as the gate sees it, all of them being one family."""
    family = Family.of(pools, named=family_name is not None)
    best = max(pools, key=lambda pool: pool.family_share.sums.score)
    kin = gate.Kin(family_name, lambda: family, lambda: best)
    return [gate.Case(pool, kin) for pool in pools]


def action_of(pool):
    """The decision on a lesson that is alone in its project."""
    kin = gate.Kin(None, lambda: Family.of([pool], named=False), lambda: pool)
    return gate.judge(gate.Case(pool, kin)).action


class Episodic:
    """Lets a ledger play as the rivals do, a batch of episodes at a time."""

    def choose(self, count):
        self._numbers, given = zip(*(self.open() for _ in range(count)), strict=True)
        return np.array(given)

    def learn(self, _given, outcomes):
        for number, outcome in zip(self._numbers, outcomes.tolist(), strict=True):
            self.report(number, outcome)


class Ledger(Episodic):
    """Episodes in which every lesson is a candidate, with no database."""

    def __init__(
        self,
        lessons,
        rng,
        *,
        numeric=False,
        refresh_every=REFRESH_EVERY,
        proven_chance=policy.PROVEN_CHANCE,
    ):
        self.pools = [Pool() for _ in range(lessons)]
        self.ever_proven = np.zeros(lessons, dtype=bool)
        self._rng, self._numeric = rng, numeric
        self._refresh_every, self._proven_chance = refresh_every, proven_chance
        self._baseline, self._forecast, self._outage = Baseline(), Forecast(), OutageDetector()
        self._counted = 0
        self._opened, self._waiting = [], {}
        self._refresh()

    def open(self):
        """Start an episode. Returns its number, and which lessons it is given."""
        number = len(self._opened)
        given = self._flip(number)
        self._opened.append((self.chances, given, self._forecast.predict()))
        return number, given

    def report(self, number, outcome):
        self._waiting[number] = outcome
        if not self._outage.is_on:
            self._forecast.observe(outcome)
        while (first := self._counted) in self._waiting:
            outcome = self._waiting.pop(first)
            is_a_no = not (self._numeric or outcome)
            self._count(first, outcome, self._outage.observe(failed=is_a_no, crashed=False))

    def standings(self):
        """Each lesson's action, and its evidence for benefit and for harm."""
        cases = cases_of(self.pools)
        return [(gate.judge(c).action, c.pool.e_benefit, c.pool.e_harm) for c in cases]

    def _flip(self, _number):
        return (self._rng.random(len(self.pools)) < self.chances).tolist()

    def _count(self, number, outcome, in_outage):
        chances, flips, forecast = self._opened[number]
        self._counted += 1
        if not in_outage:
            baseline = self._baseline.observe(outcome)
            residual = outcome - (baseline if forecast is None else forecast)
            for lesson, (pool, chance, given) in enumerate(
                zip(self.pools, chances, flips, strict=True)
            ):
                if 0 < chance < 1:
                    piece = pieces.from_episode(given, chance, residual, numeric=self._numeric)
                    watched = residual if given and forecast is not None else None
                    pool.add_episode(piece, AGENT, (number, number), residual_if_given=watched)
                    self.ever_proven[lesson] |= pool.helps
        if self._counted % self._refresh_every == 0:
            self._refresh()

    def _refresh(self):
        cases = cases_of(self.pools)
        gate.weigh_beliefs(cases)
        prospects = [policy.Prospect(case, gate.judge(case)) for case in cases]
        self.chances = self._wishes = policy.believe(
            prospects, numeric=self._numeric, proven_chance=self._proven_chance
        )


class Twin(Ledger):
    """A ledger that flips the very coins that a `Service` does, and refreshes as often."""

    def __init__(self, service, *, numeric=False):
        super().__init__(len(service.ids), None, numeric=numeric, refresh_every=1)
        self._service = service

    def _flip(self, number):
        ids, seed = self._service.ids, (self._service.key(number), AGENT)
        urgent = [id for id, pool in zip(ids, self.pools, strict=True) if pool.is_being_rechecked]
        wishes = dict(zip(ids, self._wishes, strict=True))
        draws = policy.choose(wishes, len(ids), seed, urgent=urgent)
        self.chances, given = zip(*(draws.get(id, (0, False)) for id in ids), strict=True)
        return list(given)


class Service(Episodic):
    """The same episodes through `Memory`."""

    def __init__(self, memory, lessons, seed):
        texts = ({"text": f"Lesson {number}.", "any_task": True} for number in range(lessons))
        self.ids = [lesson.id for lesson in memory.remember_all(texts)]
        self._memory, self._seed, self._episodes = memory, seed, []

    def key(self, number):
        return f"{self._seed}-{number}"

    def open(self):
        number = len(self._episodes)
        episode = self._memory.episode(key=self.key(number), limit=len(self.ids))
        self._episodes.append(episode)
        given = {lesson.id for lesson in episode.lessons}
        return number, [id in given for id in self.ids]

    def report(self, number, outcome):
        self._episodes[number].report(outcome)

    def standings(self):
        decisions = self._memory.decisions()
        return [(d.action, d.evidence.e_benefit, d.evidence.e_harm) for d in decisions]


@contextmanager
def scratch_memory():
    """An empty embedded memory, in RAM where the system offers that."""
    ram = Path("/dev/shm")
    with (
        tempfile.TemporaryDirectory(dir=ram if ram.is_dir() else None) as folder,
        Memory.open(Path(folder, "memory.db"), agent=AGENT, model="m", encoder="none") as memory,
    ):
        yield memory
