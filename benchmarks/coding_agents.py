"""How many tasks it takes to learn whether a rules file, or one line of it, helps.

The agent is simulated. The pieces, the chances and the decisions are the gate's own.
"""

import numpy as np

from benchmarks.calibration.ledgers import AGENT, cases_of
from memory_service.evidence import gate, pieces, policy
from memory_service.evidence.alternatives import PROOF
from memory_service.evidence.baseline import Baseline
from memory_service.evidence.pool import Pool
from memory_service.evidence.repeats import as_pairs

RUNS = 100
GIVE_UP_AT = 20_000
LOOK_EVERY = 10
HOLDOUT = 0.5
EFFECTS = (0.3, 0.2, 0.1, 0.05, 0, -0.1, -0.2)

TASKS, REPEATED_LESSONS = 30, 2_000
# Each kind of task: how common it is, and its chance of passing with the lesson and without.
NO_AVERAGE_EFFECT = {
    "even": [(0.5, 0.8, 0.2), (0.5, 0.2, 0.8)],
    "all or nothing": [(0.5, 1, 0), (0.5, 0, 1)],
    "rare large losses": [(0.9, 0.55, 0.45), (0.1, 0.05, 0.95)],
    "very rare total losses": [(30 / 31, 1, 29 / 30), (1 / 31, 0, 1)],
    "rare large gains": [(0.8, 0.4, 0.6), (0.2, 0.9, 0.1)],
}
MOSTLY_HELPFUL = [(0.8, 0.85, 0.35), (0.2, 0.5, 0.5)]


def whole_file(_case, _judgement):
    return 1 - HOLDOUT


def one_line(case, judgement):
    return policy.believe([policy.Prospect(case, judgement, incumbent=True)], numeric=False)[0]


def first_answer(chance_of, attempt, look_every=LOOK_EVERY):
    """The first action but `trial`, and the tasks that it took.

    `attempt(number, chance)` does a task, and returns whether it had the lesson and if it passed.
    """
    pool, baseline = Pool(), Baseline()
    for number in range(GIVE_UP_AT):
        if number % look_every == 0:
            (case,) = cases_of([pool])
            judgement = gate.judge(case)
            if judgement.action != "trial":
                return judgement.action, number
            chance = chance_of(case, judgement)
        given, passed = attempt(number, chance)
        residual = passed - baseline.observe(passed)
        piece = pieces.from_episode(given, chance, residual, numeric=False)
        pool.add_episode(piece, AGENT, (number, number))
    return "trial", GIVE_UP_AT


def simulated_agent(effect, rng):
    """It passes half of its tasks without the lesson."""

    def attempt(_number, chance):
        given = rng.random() < chance
        return given, float(rng.random() < 0.5 + effect * given)

    return attempt


def _rounded(tasks):
    return f"over {GIVE_UP_AT:,}" if tasks == GIVE_UP_AT else f"{float(f'{tasks:.2g}'):,.0f}"


def cells(chance_of, effect):
    rng = np.random.default_rng(0)
    runs = [first_answer(chance_of, simulated_agent(effect, rng)) for _ in range(RUNS)]
    actions, tasks = zip(*runs, strict=True)
    median, most = map(_rounded, np.quantile(tasks, [0.5, 0.9]))
    counts = sorted(((actions.count(each), each) for each in set(actions)), reverse=True)
    return f"{median} ({most})", ", ".join(f"`{a}` {n / RUNS:.0%}" for n, a in counts)


def proven(piece):
    return max(piece.e_values()) >= PROOF


def share_proven(kinds, lessons, runs=10):
    """Of lessons that were each tried so many times on the same tasks, with and without."""
    chance, (shares, *rates) = np.random.default_rng(1), np.array(kinds).T
    found = []
    for _ in range(lessons):
        kind = chance.choice(len(shares), TASKS, p=shares)
        arms = [(chance.random((TASKS, runs)) < rate[kind, None]).tolist() for rate in rates]
        found.append(proven(pieces.from_pairs(*as_pairs(*arms)[:2], TASKS)))
    return np.mean(found)


def print_repeats():
    worst = max(share_proven(kinds, REPEATED_LESSONS) for kinds in NO_AVERAGE_EFFECT.values())
    once, often = (share_proven(MOSTLY_HELPFUL, REPEATED_LESSONS, runs) for runs in (1, 10))
    print(f"\n| Simulated lessons, on {TASKS} tasks | Proven, either way |\n| --- | --- |")
    print(f"| No average effect, 10 runs a task | {worst:.1%} at most |")
    print(f"| +50 points on four tasks in five, 1 run a task | {once:.0%} |")
    print(f"| The same, 10 runs a task | {often:.0%} |")


if __name__ == "__main__":
    print("| True effect | Whole file: tasks | First answer | One line: tasks | First answer |")
    print("| ---: | ---: | --- | ---: | --- |")
    for effect in EFFECTS:
        name = f"{effect * 100:+.0f} points".replace("-", "−") if effect else "none"
        row = (name, *cells(whole_file, effect), *cells(one_line, effect))
        print(f"| {' | '.join(row)} |", flush=True)
    print_repeats()
