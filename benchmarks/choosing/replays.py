"""GPT-4's real results on 3,600 tasks, with and without a way of prompting, replayed as episodes.

They are from Suzgun and Kalai 2024, arXiv:2401.12954. A player sees the task's text, and the
result of the side that it chose.
"""

import gzip
import json
from functools import cache

import numpy as np

from tests.shared_data import DATA

from .runs import Advice, Run

TREATMENTS = {
    "meta_python": "Split the problem among experts, and let them run Python.",
    "multi_persona": "Have several personas discuss the problem before you answer.",
}
_CERTAIN = 40.0


@cache
def _rows():
    with gzip.open(DATA / "replays" / "metaprompt.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def replay(seed, treatment, length=None):
    """The seed shuffles the tasks."""
    order = np.random.default_rng([seed, 3]).permutation(len(_rows()))[:length]
    rows = [_rows()[number] for number in order]
    results = [row["results"]["gpt-4"] for row in rows]
    without, with_it = np.array([(each["none"], each[treatment]) for each in results]).T
    return Run(
        seed,
        [Advice(TREATMENTS[treatment], any_task=True)],
        tasks=[row["text"] for row in rows],
        kinds=[row["kind"] for row in rows],
        ease=_CERTAIN * (2 * without - 1),
        effects=2 * _CERTAIN * (with_it - without)[:, None],
        clutter=0,
        luck=np.full(len(rows), 0.5),
    )
