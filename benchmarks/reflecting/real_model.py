"""The whole loop on a real model, which both does the tasks and writes the lessons.

It needs SmolLM2-360M-Instruct at an OpenAI-compatible address, in `LESSONLEDGER_LLM_URL`.
"""

import os
import re
from functools import cache

import click
import numpy as np

from lessonledger.chat import ChatModel

from ..choosing.parts import scratch_ledger
from ..choosing.real_model import CHAT, FIELDS, WORDINGS

TASKS, CALLS = 200, 4
_COMMENTS = (
    "The {kind} are in state.{field}, but it wrote {answer}.",
    "Expected state.{field} for the {kind}, and got {answer}.",
    "{answer} is undefined. The {kind} are kept in state.{field}.",
)


def _model(max_tokens):
    if not (url := os.environ.get("LESSONLEDGER_LLM_URL")):
        raise click.UsageError(__doc__.splitlines()[-1])
    return ChatModel(url, "SmolLM2-360M-Instruct", max_tokens=max_tokens, temperature=0)


def table(seeds):
    rng, solved, calls = np.random.default_rng([seeds[0], 5]), [], []
    with _model(5) as agent, _model(100) as writer, scratch_ledger(None) as ledger:

        @cache  # at temperature 0, the same prompt always gets the same reply
        def answer(prompt):
            return re.match(r"[\w.]*", agent.complete([*CHAT, ("user", prompt)]).text)[0].rstrip(
                "."
            )

        def write(prompt):
            calls.append(reply := writer.complete([("user", prompt)]).text)
            click.echo(f"After {len(solved)} tasks it replied: {reply!r}", err=True)
            return reply

        memory = ledger.memory
        for number in range(TASKS):
            kind = rng.choice(list(FIELDS))
            task, field = rng.choice(WORDINGS).format(kind), FIELDS[kind][0]
            episode = memory.episode(task, key=f"{seeds[0]}-{number}")
            said = answer("\n".join([*(lesson.text for lesson in episode.lessons), task]))
            solved.append((said == f"state.{field}", answer(task) == f"state.{field}"))
            comment = rng.choice(_COMMENTS).format(kind=kind, field=field, answer=said)
            episode.report(solved[-1][0], failure=comment)
            memory.reflect(write, limit=min(1, CALLS - len(calls)))

        yield "Result", "Detail"
        for name, part in (("all tasks", solved), ("the last 80", solved[-80:])):
            with_it, without = np.mean(part, axis=0)
            yield f"Solved, {name}", f"{with_it:.0%}, against {without:.0%} with no memory"
        for each in memory.decisions():
            yield f"`{each.action}`: {each.text}", each.reason
