"""A simulated project with something on every page: python -m tests.web.showcase FILE"""

import sys

import numpy as np

from lessonledger import Memory

MODELS = ("sim-large", "sim-medium", "sim-small")
AGENTS = [f"worker-{number}" for number in range(1, 9)]
# A lesson, its true effect on each model, and how many trials each model gets.
LESSONS = [
    ("Run the failing test before you change any code.", (0.11, 0.08, 0.01), (40, 32, 150)),
    ("Read the whole stack trace, from the bottom up.", (0.07, 0.09, 0.13), (64, 40, 24)),
    ("Search for callers before renaming a function.", (0.16, 0.05, -0.1), (16, 12, 40)),
    ("Rewrite the file from scratch when a patch fails.", (-0.15, -0.2, -0.22), (24, 16, 12)),
    ("Pin every dependency to its newest version.", (-0.08, -0.03, 0), (56, 8, 0)),
    ("Tell yourself that you are a world-class engineer.", (-0.01, 0, 0.08), (200, 120, 56)),
    ("Restate the task in your own words first.", (-0.015, 0.02, 0), (160, 10, 0)),
    ("Keep each commit under fifty changed lines.", (0.04, 0.03, 0), (12, 6, 0)),
    ("Ask for the schema instead of guessing column names.", (0.09, 0, 0.05), (5, 0, 4)),
    ("Retry a flaky test once before reporting it.", (-0.03, 0.04, 0), (8, 5, 0)),
]


def fill(memory, seed=3):
    """Returns the lessons' ids."""
    random = np.random.default_rng(seed)
    ids = [
        memory.using(agent=AGENTS[place % 8]).remember(text, tags=["debugging"]).id
        for place, (text, *_) in enumerate(LESSONS)
    ]
    trials = [
        _trial(random, id, model, effect, number)
        for id, (_, effects, counts) in zip(ids, LESSONS, strict=True)
        for model, effect, count in zip(MODELS, effects, counts, strict=True)
        for number in range(count)
    ]
    memory.record_trials([trials[place] for place in random.permutation(len(trials))])
    for agent in AGENTS[:5]:
        memory.using(agent=agent).record_verdict(
            ids[0],
            "no_effect",
            model=MODELS[0],
            note="My own trials could not tell it from luck.",
            conditions={"language": "python"},
        )
    return ids


def _trial(random, lesson, model, effect, number):
    size, rate = int(random.integers(12, 50)), 0.58 - 0.12 * MODELS.index(model)
    return {
        "lesson": lesson,
        "agent": AGENTS[number % 8],
        "model": model,
        "treated": (int(random.binomial(size, rate + effect)), size),
        "control": (int(random.binomial(size, rate)), size),
        "conditions": {"language": ("python", "go", "rust")[number % 3]},
    }


if __name__ == "__main__":
    with Memory.open(sys.argv[1], project="simulated", encoder="none") as opened:
        fill(opened)
