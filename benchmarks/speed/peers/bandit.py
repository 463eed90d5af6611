"""A learning step beside Vowpal Wabbit fed by sentence-transformers, run by a Python with both.

Its arguments are a store, its number of lessons and the number of turns. It prints both medians.
"""

import json
import random
import sys
from functools import partial
from itertools import islice

import numpy as np
from sentence_transformers import SentenceTransformer
from vowpalwabbit import Workspace

from lessonledger import Memory

from ... import texts
from ..shapes import MODEL, Shape
from ..timing import medians, milliseconds
from .memories import MODEL as ENCODER

_OFFERED, _SLOTS = 10, 8
_PAST_TASKS = 10_000


class Bandit:
    """A conditional contextual bandit over the nearest lessons.

    It finds no topics, so it does less than the rival of `benchmarks.choosing`.
    """

    def __init__(self, lessons):
        self._model = SentenceTransformer(ENCODER)
        self._rows = self._model.encode(lessons, normalize_embeddings=True)
        self._vw = Workspace("--ccb_explore_adf --cb_type mtr --squarecb", quiet=True)

    def step(self, task, outcome):
        cosines = self._rows @ self._model.encode(task, normalize_embeddings=True)
        nearest = np.argsort(-cosines)[:_OFFERED]
        actions = [f"ccb action |a near:{cosines[n]} l{n}:{cosines[n]}" for n in nearest]
        lines = ["ccb shared |", *actions, *["ccb action |a nothing"] * _SLOTS]
        picks = [scores[0] for scores in self._vw.predict([*lines, *["ccb slot |"] * _SLOTS])]
        slots = [f"ccb slot {action}:{0.5 - outcome}:{chance} |" for action, chance in picks]
        self._vw.learn([*lines, *slots])


def main(location, lessons, turns):
    bandit = Bandit([each["text"] for each in Shape("", int(lessons)).lesson_bodies()])
    with Memory.open(location, model=MODEL) as memory:
        steps = {"ours": lambda task, outcome: memory.episode(task).report(outcome)}
        steps["peer"] = bandit.step
        jobs = {name: partial(_time, step, _new_tasks()) for name, step in steps.items()}
        print(json.dumps(medians(jobs, turns=int(turns), calls=1, warm_up=True)))


def _new_tasks():
    luck = random.Random(0)
    return ((task, luck.random() < 0.5) for task in islice(texts.queries(), _PAST_TASKS, None))


def _time(step, tasks):
    return milliseconds(step, *next(tasks))


if __name__ == "__main__":
    main(*sys.argv[1:])
