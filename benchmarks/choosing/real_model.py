"""A real model writes one expression for a game bot, with a true and a false lesson on each kind.

It needs SmolLM2-135M-Instruct at an OpenAI-compatible address, in `LESSONLEDGER_LLM_URL`.
"""

import os
import re
from dataclasses import dataclass
from functools import cache

import click
import numpy as np

from lessonledger.chat import ChatModel

from .parts import mean_and_error, scratch_ledger
from .players import Nearest
from .runs import Advice, play

TASKS = 300
FIELDS = {
    "enemies": ("foes", "enemyList"),
    "walls": ("walls", "wallList"),
    "bullets": ("shots", "bulletList"),
    "coins": ("gold", "coinCount"),
}
"""For each kind of task, the right field and a wrong one."""
WORDINGS = ("Read the {}.", "Get the {} now.")
CHAT = [
    ("system", "You write one JavaScript expression for a game bot. Reply with code only."),
    ("user", "Read the level."),
    ("assistant", "state.level"),
    ("user", "Get the timer."),
    ("assistant", "state.timer"),
]
# The true lesson comes first for half of the kinds, since a model may favour either place.
_LESSONS = [
    Advice(f"The {kind} are in state.{field}.")
    for number, (kind, fields) in enumerate(FIELDS.items())
    for field in (fields if number % 2 else reversed(fields))
]


@cache
def _model():
    if not (url := os.environ.get("LESSONLEDGER_LLM_URL")):
        raise click.UsageError(__doc__.splitlines()[-1])
    return ChatModel(url, "HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=5, temperature=0)


@cache  # at temperature 0, the same prompt always gets the same reply
def _answer(prompt):
    reply = _model().complete([*CHAT, ("user", prompt)])
    return re.match(r"[\w.]*", reply.text.strip())[0].rstrip(".")


@dataclass
class _Run:
    seed: int

    def __post_init__(self):
        rng = np.random.default_rng([self.seed, 4])
        self.lessons = _LESSONS
        self.kinds = rng.choice(list(FIELDS), TASKS).tolist()
        self.tasks = [rng.choice(WORDINGS).format(kind) for kind in self.kinds]
        self.conditions = [{}] * TASKS

    def outcome(self, number, given):
        lessons = [self.lessons[place].text for place in np.flatnonzero(given)]
        prompt = "\n".join([*lessons, self.tasks[number]])
        return _answer(prompt) == f"state.{FIELDS[self.kinds[number]][0]}"


def table(seeds):
    def through_memory(run):
        with scratch_ledger(run) as ledger:
            return play(run, ledger)

    def true_lesson(run):
        wanted = [f"state.{FIELDS[kind][0]}." for kind in run.kinds]
        return [[each.text.endswith(field) for each in run.lessons] for field in wanted]

    players = {
        "No memory": lambda run: np.zeros((TASKS, len(_LESSONS))),
        "Nearest five": lambda run: play(run, Nearest(run)),
        "Lesson Ledger": through_memory,
        "Only the task's true lesson": true_lesson,
    }
    yield "Tasks solved", f"All {TASKS}", "Last 100"
    for name, player in players.items():
        runs = map(_Run, range(seeds))
        solved = np.array([[*map(run.outcome, range(TASKS), player(run))] for run in runs])
        yield (
            name,
            *(mean_and_error(each.mean(axis=1), ".1%") for each in (solved, solved[:, -100:])),
        )
