"""Simulated audits, through `Memory.audit`. docs/benchmarks/audits.md gives the method.

python -m benchmarks.audits [power] [rivals] [accidents] [numbers] [against] [overhead] [--seeds N]
"""

import gzip
import json
import math
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import click
import numpy as np
from scipy.special import expit

from lessonledger import Memory
from memory_service.evidence import pieces
from memory_service.evidence.alternatives import PROOF
from memory_service.evidence.tally import Tally
from tests.shared_data import DATA

TASKS, RULES, MATTER = 200, 25, 6
TEXTS = [f"Rule {n}." for n in range(RULES)]
FIRST_SEED = 1_000
"""The method was tuned on lower seeds."""


class Suite:
    """Tasks whose log-odds have sd 3. Three rules act strongly on a few, three weakly on all."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.base, self.effects = rng.normal(0, 3, TASKS), np.zeros((TASKS, RULES))
        for rule, sign in enumerate((1, 1, -1)):
            self.effects[rng.random(TASKS) < rng.uniform(0.15, 0.25), rule] = 3 * sign
            self.effects[:, rule + 3] = rng.uniform(0.4, 0.7) * sign

    def outcome(self, task, given):
        return self.rng.random() < expit(self.base[task] + self.effects[task] @ (given - 0.5))

    def run(self, task, prompt):
        return self.outcome(int(task), np.array([f"- {text}\n" in prompt for text in TEXTS]))

    def true_effect(self, rule):
        """Over the whole set, with each other rule that matters in half the runs."""
        given = (np.arange(2**MATTER)[:, None] >> np.arange(MATTER)) % 2
        rates = expit(self.base + (given - 0.5) @ self.effects[:, :MATTER].T).mean(axis=1)
        return rates[given[:, rule] == 1].mean() - rates[given[:, rule] == 0].mean()

    def found(self, actions):
        wanted = ["act" if self.effects[:, rule].sum() > 0 else "avoid" for rule in range(MATTER)]
        return np.mean([action == right for action, right in zip(actions, wanted, strict=False)])


class Accidents(Suite):
    """No rule helps, but each tips some tasks one way or the other, the same way every time."""

    def __init__(self, seed, size, share):
        super().__init__(seed)
        shape = self.effects.shape
        self.effects = self.rng.normal(0, size, shape) * (self.rng.random(shape) < share)

    def outcome(self, task, given):
        return self.base[task] + self.effects[task] @ (given - 0.5) > 0


@contextmanager
def scratch_memory():
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(Path(folder, "memory.db"), model="m", encoder="none") as memory,
    ):
        yield memory


def audit(world, budget, seed):
    with scratch_memory() as memory:
        tasks = list(map(str, range(TASKS)))
        return memory.audit(tasks, world.run, lessons=TEXTS, budget=budget, seed=seed)


def by_episodes(world, budget):
    """Every rule has a fair coin in every run, and the gate's own bet."""
    tallies, mean = [Tally() for _ in range(MATTER)], 0.5
    for run in range(budget):
        given = world.rng.random(RULES) < 0.5
        residual = world.outcome(world.rng.integers(TASKS), given) - mean
        mean += residual / min(run + 2, 200)
        for tally, coin in zip(tallies, given, strict=False):
            if max(tally.e_values()) < PROOF:
                tally.add(pieces.from_episode(bool(coin), 0.5, residual, numeric=False), "")
    return map(_action, tallies)


def by_leaving_one_out(world, budget):
    """The whole file and each variant less one rule, on the same task. All share the first run."""
    tallies, whole = [Tally() for _ in range(MATTER)], np.ones(RULES)
    for number in range(budget // (RULES + 1)):
        full = world.outcome(task := number % TASKS, whole)
        for rule, tally in enumerate(tallies):
            less = world.outcome(task, whole * (np.arange(RULES) != rule))
            if max(tally.e_values()) < PROOF:
                tally.add(pieces.from_pairs(int(full > less), int(full < less), 1), "")
    return map(_action, tallies)


def _action(tally):
    benefit, harm = tally.e_values()
    return "act" if benefit >= PROOF else "avoid" if harm >= PROOF else "trial"


def power(seeds):
    for budget, some in ((1_500, seeds), (1_000, seeds[: len(seeds) // 3])):
        found, false, errors, confirmed = [], [], [], []
        for seed in some:
            result = audit(world := Suite(seed), budget, seed)
            actions = [rule.action for rule in result.rules]
            found.append(world.found(actions))
            false += [action == "act" for action in actions[MATTER:]]
            effects = [rule.effect.estimate for rule in result.rules[:MATTER]]
            errors += [abs(each - world.true_effect(n)) for n, each in enumerate(effects)]
            confirmed += [result.comparison.action == "act"] if result.comparison else []
        print(
            f"Audit, {budget:,} runs, {len(some)} seeds: found {_share(found)}; useless rules "
            f"proven helpful {_share(false)}; median error {100 * np.median(errors):.1f} points; "
            f"proposals confirmed {_share(confirmed)}",
            flush=True,
        )


def rivals(seeds):
    for method, budgets in ((by_episodes, (1_500, 3_000)), (by_leaving_one_out, (1_500, 12_000))):
        for budget in budgets:
            found = [(world := Suite(seed)).found(method(world, budget)) for seed in seeds]
            print(f"{method.__name__}, {budget:,} runs: found {_share(found)}", flush=True)


def accidents(seeds):
    for size, share in ((1, 1), (3, 0.2), (3, 0.05)):
        results = (audit(Accidents(seed, size, share), 1_500, seed) for seed in seeds)
        false = [rule.action == "act" for result in results for rule in result.rules]
        print(f"Accidents of sd {size} on {share:.0%} of tasks: proven helpful {_share(false)}")


def numbers(seeds):
    """Skewed scores on few tasks, which no rule changes."""
    for tasks in (12, 40):
        false = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            sizes = rng.lognormal(0, 1, tasks)

            def run(task, _prompt, rng=rng, sizes=sizes):
                return sizes[int(task)] * rng.lognormal(0, 1)

            with scratch_memory() as memory:
                options = {"lessons": TEXTS, "budget": 400, "seed": seed}
                result = memory.audit(map(str, range(tasks)), run, **options)
            false += [rule.action == "act" for rule in result.rules]
        print(f"Log-normal scores on {tasks} tasks: proven helpful {_share(false)}")


def _repeats():
    """For each agent with four repeats or more of most tasks, those repeats."""
    with gzip.open(DATA / "replays" / "terminalbench.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line)["results"] for line in file]
    agents = sorted({(model, harness) for row in rows for model in row for harness in row[model]})
    for model, harness in agents:
        cells = [row.get(model, {}).get(harness) for row in rows]
        if (
            len(usable := [cell for cell in cells if isinstance(cell, list) and len(cell) >= 4])
            > 60
        ):
            yield usable


def _fails(memory, repeats, harm, seed):
    """With no harm, each version draws from its own half of a task's real repeats."""
    rng = np.random.default_rng(seed)
    halves = [np.array_split(rng.permutation(cell), 2)[:: rng.choice([1, -1])] for cell in repeats]
    rate = np.mean([np.mean(cell) for cell in repeats])

    def run(task, prompt):
        is_new = "New." in prompt
        passed = rng.choice(repeats[int(task)] if harm else halves[int(task)][is_new])
        return bool(passed) and not (is_new and rng.random() < harm / rate)

    tasks, versions = (
        list(map(str, range(len(repeats)))),
        {"lessons": ["New."], "against": ["Old."]},
    )
    with warnings.catch_warnings(action="ignore"):
        result = memory.audit(tasks, run, budget=700, seed=seed, **versions)
    return bool(result.problem) or result.comparison.harms, result.runs


def against(seeds):
    agents = list(_repeats())
    able = [each for each in agents if np.mean([np.mean(cell) for cell in each]) > 0.2]
    with scratch_memory() as memory:
        for harm, some in ((0, agents), (0.1, able)):
            found = [_fails(memory, some[seed % len(some)], harm, seed) for seed in seeds]
            fails, runs = zip(*found, strict=True)
            print(
                f"Harm of {100 * harm:.0f} points, {len(some)} agents: fails {_share(fails)}, "
                f"after {np.median(runs):.0f} runs in the median",
                flush=True,
            )


def overhead(_seeds):
    """Processor time, its children's included, since an agent that does nothing never waits."""
    began, runs = time.process_time(), audit(Suite(0), 1_500, 0).runs
    print(f"From Python, {RULES} rules: {1000 * (time.process_time() - began) / runs:.1f} ms a run")
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "repository")).mkdir()
        for number in range(5_000):
            (file := folder / f"src/{number // 50}/{number}.py").parent.mkdir(0o777, True, True)
            file.write_text(f"value = {number}\n" * 100)
        (folder / "AGENTS.md").write_text("".join(f"- {text}\n" for text in TEXTS))
        (folder / "tasks.txt").write_text("\n".join(f"Task {n}." for n in range(100)))
        who = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for step in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Start"]):
            subprocess.run(["git", *step], cwd=folder, check=True)
        (few, cpu), (many, more_cpu) = (_timed_command(folder, budget) for budget in (10, 60))
        print(
            f"With a checkout of 5,000 files: {(more_cpu - cpu) / 50:.3f} s a run of processor "
            f"time and {(many - few) / 50:.3f} s by the clock, after {cpu:.1f} s to start"
        )


def _timed_command(folder, budget):
    import resource

    command = [sys.executable, "-m", "memory_service.cli", "audit", "AGENTS.md", "--model", "m"]
    command += ["--tasks", "tasks.txt", "--budget", str(budget), "--folder", "../audits"]
    command += ["--db", f"../{budget}.db", "--", "sh", "-c", "echo >> src/0/0.py; grep 3 AGENTS.md"]
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, sum(after[:2]) - sum(before[:2])


def _share(values):
    error = np.std(values) / math.sqrt(len(values)) if len(values) else math.nan
    return f"{np.mean(values):.1%} ± {error:.1%}"


PARTS = {
    "power": (power, 60),
    "rivals": (rivals, 48),
    "accidents": (accidents, 8),
    "numbers": (numbers, 8),
    "against": (against, 140),
    "overhead": (overhead, 0),
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seeds", type=int, help="Instead of each part's own number.")
def main(parts, seeds):
    for name in parts or PARTS:
        part, usual = PARTS[name]
        part(range(FIRST_SEED, FIRST_SEED + (seeds or usual)))


if __name__ == "__main__":
    main()
