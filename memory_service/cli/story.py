"""The demo. Its writes have fixed keys, so a second run adds nothing and tells the same story."""

import random
import shlex
from typing import Any

import click

from lessonledger import Memory
from memory_service.evidence.pieces import from_counts
from memory_service.evidence.pool import Pool

from . import month
from .output import print_decision

STRONG, WEAK = "simulated-strong", "simulated-weak"
TRUTH = "Read walls from state.walls."
SUPERSTITION = "Check state.arena.walls before every loop."
AGENTS = [f"colony-{number}" for number in range(1, 15)]

_CRASH_RATE = 0.60
_TRUE_EFFECT = -0.06
_FALSE_EFFECT = +0.12
_ARM = 20
_ROUNDS = 5
_SEED = 1


class _Lab:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._random = random.Random(_SEED)

    def run(self, text: str, model: str, effect: float, rounds: int) -> tuple[int, int]:
        """Each agent runs some trials. Returns how many proved it alone, and the last seq."""
        trials = [
            {
                "text": text,
                "agent": agent,
                "model": model,
                "metric": "crash",
                "goal": "decrease",
                "treated": (self._crashes(_CRASH_RATE + effect), _ARM),
                "control": (self._crashes(_CRASH_RATE), _ARM),
                "conditions": {"simulated": True, "map": ("maze", "open")[round_ % 2]},
                "key": f"demo/{text}/{model}/{agent}/{round_}",
            }
            for round_ in range(rounds)
            for agent in AGENTS
        ]
        last = self._memory.record_trials(trials)[-1].seq
        alone = {
            agent: _proves_alone([t for t in trials if t["agent"] == agent]) for agent in AGENTS
        }
        verdicts = [
            self._memory.using(agent=agent).record_verdict(
                text,
                "helped" if proved else "no_effect",
                model=model,
                key=f"demo/{text}/{model}/{agent}",
            )
            for agent, proved in alone.items()
        ]
        return sum(alone.values()), max(last, verdicts[-1].seq)

    def _crashes(self, rate: float) -> int:
        return sum(self._random.random() < rate for _ in range(_ARM))


def _proves_alone(trials: list[dict[str, Any]]) -> bool:
    """Whether the gate would prove the lesson from one agent's trials alone."""
    pool = Pool()
    for place, trial in enumerate(trials):
        pool.add_trial(
            from_counts(*trial["treated"], *trial["control"]).flipped(), "", (place, place)
        )
    return pool.helps


def tell(memory: Memory, db: str, tasks: int) -> None:
    lab, say = _Lab(memory), click.echo

    def ask(text: str, model: str, seq: int) -> None:
        print_decision(
            memory.should_act(text, model=model, metric="crash", as_of=seq), indent="   "
        )

    say(
        f"All trials here are SIMULATED. {len(AGENTS)} agents write game bots, "
        f"{_CRASH_RATE:.0%} of which crash."
    )

    click.secho(f'\n1. A true lesson: "{TRUTH}"', bold=True)
    proved, seq = lab.run(TRUTH, STRONG, _TRUE_EFFECT, rounds=_ROUNDS)
    say(
        f"   It really cuts crashes by {-100 * _TRUE_EFFECT:.0f} points. "
        f"Each agent runs {_ROUNDS} trials of {_ARM} bots an arm."
    )
    say(f"   Alone, {proved} of {len(AGENTS)} agents can prove it. Their rejections are kept.")

    click.secho("\n2. The pool of all their trials", bold=True)
    ask(TRUTH, STRONG, seq)

    click.secho(
        "\n3. A weaker model, which cannot follow the lesson, gets its own answer", bold=True
    )
    ask(TRUTH, WEAK, lab.run(TRUTH, WEAK, 0.0, rounds=20)[1])

    click.secho(f'\n4. A superstition: "{SUPERSTITION}"', bold=True)
    ask(SUPERSTITION, STRONG, lab.run(SUPERSTITION, STRONG, _FALSE_EFFECT, rounds=3)[1])
    say("   It stays in the memory with its evidence, and is not obeyed.")

    if tasks:
        _tell_of_a_month(memory, tasks)

    place = f"--db {shlex.quote(db)}"
    project = "" if memory.project == "default" else f" --project {memory.project}"
    click.secho("\nExplore what it left:", bold=True)
    say(f"   lessonledger ask {shlex.quote(TRUTH)} --model {STRONG} {place}{project}")
    say(f"   lessonledger serve {place}")


def _tell_of_a_month(memory: Memory, tasks: int) -> None:
    name = "help-desk" if memory.project == "default" else f"{memory.project[:80]}-help-desk"
    desk = memory.using(project=name, model=month.MODEL)
    click.secho(f"\n5. A simulated month at a help desk, in the project {name}", bold=True)
    month.play(desk, tasks)
    click.echo("   Episodes found each task's topic, and learned which lessons to give it.")
    gain = ". ".join(desk.gain().reason.split(". ")[:2]).removesuffix(".")
    click.echo(f"   Do they help, all together? By a holdout, {gain[0].lower()}{gain[1:]}.")
