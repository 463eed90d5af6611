"""A real model is given a helpful, a harmful and an irrelevant lesson, and the memory sorts them.

pip install '.[encoders]'  # for transformers and torch
python examples/three_lessons.py
"""

import random
import re
import tempfile
from functools import cache
from pathlib import Path

import click
from tqdm import trange
from transformers import pipeline

from lessonledger import Memory

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LESSONS = {
    "helpful": "The enemies are in state.foes.",
    "harmful": "The walls are in state.wallList.",
    "irrelevant": "The map is called Dusty Canyon.",
}
RIGHT_ANSWERS = {"walls": "state.walls", "enemies": "state.foes"}
WORDINGS = [
    f"{verb} the {{}}{ending}"
    for verb in ("Read", "Get", "Fetch", "Return", "Find")
    for ending in (".", " now.", ", please.")
]
CHAT = [
    ("system", "You write one JavaScript expression for a game bot. Reply with code only."),
    ("user", "Read the level."),
    ("assistant", "state.level"),
    ("user", "Get the timer."),
    ("assistant", "state.timer"),
]


def learn(memory, episodes, wordings=WORDINGS):
    """Do some tasks. Returns whether each succeeded, and whether it would have with no memory."""
    for text in LESSONS.values():
        memory.remember(text, any_task=True)

    dice, results = random.Random(0), []
    for number in trange(episodes, disable=None):
        thing = dice.choice(list(RIGHT_ANSWERS))
        task = dice.choice(wordings).format(thing)
        # The key is optional. It seeds the memory's coins, so that this run can be repeated.
        with memory.episode(task, key=f"task-{number}") as episode:
            success = ask(episode.prompt + task) == RIGHT_ANSWERS[thing]
            episode.report(success)
        results.append((success, ask(task) == RIGHT_ANSWERS[thing]))
    return results


@cache  # at temperature 0, the same prompt always gets the same reply
def ask(prompt):
    """The expression with which the model's reply begins."""
    chat = [{"role": role, "content": text} for role, text in [*CHAT, ("user", prompt.strip())]]
    (reply,) = language_model()(chat, max_new_tokens=5, do_sample=False, return_full_text=False)
    return re.match(r"[\w.]*", reply["generated_text"].strip())[0].rstrip(".")


@cache
def language_model():
    return pipeline("text-generation", MODEL, dtype="float32")


def show(memory, results):
    last = results[-100:]
    recent = memory.episodes()[-len(last) :]
    for label, text in LESSONS.items():
        decision = memory.should_act(text)
        given = sum(lesson.text == text for episode in recent for lesson in episode.lessons)
        print(f"{label}: {text}")
        print(f"  {decision.action}, and given in {given} of the last {len(last)} episodes")
        print(f"  {decision.reason}")
    with_memory, without = map(sum, zip(*last, strict=True))
    print(f"Right in the last {len(last)} episodes: {with_memory}; with no memory: {without}")


@click.command()
@click.option("--episodes", type=click.IntRange(min=1), default=600, show_default=True)
def main(episodes):
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(Path(folder, "memory.db"), agent="bot-writer", model=MODEL) as memory,
    ):
        show(memory, learn(memory, episodes))


if __name__ == "__main__":
    main()
