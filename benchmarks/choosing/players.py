"""Ways to choose lessons for a task. Each sees the texts and the outcomes, and nothing else."""

from functools import cache
from unittest.mock import patch

import numpy as np

from memory_service.similarity import relevance
from memory_service.similarity.boilerplate import Boilerplate, without_numbers
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.passages import passages
from memory_service.similarity.topics import Topics, directions

SLOTS = 5


class Ledger:
    """The whole service, through `Memory`, with default settings."""

    def __init__(self, run, memory):
        self._run, self.memory, self.ids = run, memory, {}

    def choose(self, number):
        run = self._run
        for place, lesson in enumerate(run.lessons):
            if lesson.written_at == number:
                examples = [lesson.example] if lesson.example else []
                kept = self.memory.remember(
                    lesson.text, any_task=lesson.any_task, examples=examples
                )
                self.ids[place] = kept.id
        self._episode = self.memory.episode(
            run.tasks[number], conditions=run.conditions[number], key=f"{run.seed}-{number}"
        )
        given = {lesson.id for lesson in self._episode.lessons}
        return [place for place, id in self.ids.items() if id in given]

    def learn(self, outcome):
        self._episode.report(outcome)


_ENCODER, _encode = Encoder(), Encoder.encode


@cache
def _vector(passage):
    return _encode(_ENCODER, [passage])[0]


def _vectors(text):
    return np.array([_vector(passage) for passage in passages(text)])


def remember_encodings():
    """While this lasts, the service too encodes each text once. That changes only the time."""
    return patch.object(Encoder, "encode", lambda _, texts: np.array([*map(_vector, texts)]))


class _Retrieving:
    """Scores a lesson by its best cosine with the task, over its text and its example."""

    def __init__(self, run):
        self._run = run
        self._lessons = [
            np.concatenate([_vectors(text) for text in (lesson.text, lesson.example) if text])
            for lesson in run.lessons
        ]
        self._starts = np.cumsum([0, *map(len, self._lessons[:-1])])
        self._rows = np.concatenate(self._lessons)
        self._written_at = np.array([lesson.written_at for lesson in run.lessons])
        self._boilerplate = Boilerplate()

    def _read(self, number):
        """Rivals get the task without its boilerplate too."""
        task = self._run.tasks[number]
        vector = directions(_vectors(without_numbers(self._boilerplate.strip(task))).sum(axis=0))
        self._boilerplate.observe(task)
        return vector

    def _nearest(self, number, vector, count):
        scores = np.maximum.reduceat(self._rows @ vector, self._starts)
        best = [place for place in np.argsort(-scores) if self._written_at[place] <= number][:count]
        return np.array(best), scores[best]


class Nearest(_Retrieving):
    """Plain retrieval, as most memories do it."""

    def choose(self, number):
        return self._nearest(number, self._read(number), SLOTS)[0]

    def learn(self, outcome):
        pass


class UtilityRanking(_Retrieving):
    """The ten nearest, ranked again by cosine and by the running mean of outcomes with each."""

    GRID = [
        {"weight": weight, "rate": rate, "slots": slots}
        for weight in (0.25, 0.5, 0.75)
        for rate in (0.03, 0.1)
        for slots in (3, 5)
    ]

    def __init__(self, run, weight, rate, slots):
        super().__init__(run)
        self._weight, self._rate, self._slots = weight, rate, slots
        self._utility = np.full(len(run.lessons), 0.5)

    def choose(self, number):
        near, scores = self._nearest(number, self._read(number), 10)
        standard = [(x - x.mean()) / (x.std() + 1e-9) for x in (scores, self._utility[near])]
        blend = (1 - self._weight) * standard[0] + self._weight * standard[1]
        self._given = near[np.argsort(-blend)[: self._slots]]
        return self._given

    def learn(self, outcome):
        self._utility[self._given] += self._rate * (outcome - self._utility[self._given])


class VowpalWabbit(_Retrieving):
    """Its conditional contextual bandit with SquareCB, given our own topics and nearness.

    Each slot takes a lesson or stays empty. Its cost is how far the outcome fell short of the
    topic's running mean, which learns much faster than the bare outcome does.
    """

    GRID = [
        {"gamma": gamma, "rate": rate, "slots": slots}
        for gamma in (300, 3000)
        for rate in (0.003, 0.02)
        for slots in (5, 8, 12)
    ]

    def __init__(self, run, gamma, rate, slots):
        from vowpalwabbit import Workspace

        super().__init__(run)
        options = f"--squarecb --gamma_scale {gamma} -l {rate} --random_seed {run.seed}"
        self._vw = Workspace(f"--ccb_explore_adf --cb_type mtr {options}", quiet=True)
        self._slots, self._topics, self._means = slots, Topics(), {}
        self._is_general = np.array([lesson.any_task for lesson in run.lessons])

    def choose(self, number):
        vector = self._read(number)
        self._topic = self._topics.add(vector)
        z = relevance.closeness(vector, self._rows @ vector, self._rows, self._topics)
        z, exists = np.maximum.reduceat(z, self._starts), self._written_at <= number
        ranked = [p for p in np.argsort(-z) if exists[p] and not self._is_general[p]][:10]
        nearness = dict(zip(ranked, relevance.nearness(z[ranked]), strict=True))
        self._offered = [*ranked, *np.flatnonzero(self._is_general & exists)]
        segments = [f"t{self._topic}", *map(_word, self._run.conditions[number].values())]
        self._actions = []
        for place in self._offered:
            near = nearness.get(place, 100) / 100
            crossed = " ".join(f"l{place}{segment}:{near}" for segment in segments)
            kind = "near" if place in nearness else "general"
            self._actions.append(f"ccb action |a {kind}:{near} l{place}:{near} {crossed}")
        self._actions += ["ccb action |a nothing"] * self._slots
        lines = ["ccb shared |", *self._actions, *["ccb slot |"] * self._slots]
        self._picks = [scores[0] for scores in self._vw.predict(lines)]
        return [self._offered[action] for action, _ in self._picks if action < len(self._offered)]

    def learn(self, outcome):
        count, total = self._means.get(self._topic, (4, 2))
        self._means[self._topic] = count + 1, total + outcome
        cost = total / count - outcome
        slots = [f"ccb slot {action}:{cost}:{chance} |" for action, chance in self._picks]
        self._vw.learn(["ccb shared |", *self._actions, *slots])


def _word(value):
    return "".join(filter(str.isalnum, str(value)))
