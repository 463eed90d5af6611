"""Published results of real models, fed to the gate."""

import csv

import numpy as np

from tests.shared_data import DATA

from .ledgers import Ledger, scratch_memory

PROMPTS_SHARING_A_CONTROL = 9


def _rows(name):
    with (DATA / "prompts" / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def big_bench_waits(runs):
    """Episodes until step-by-step reasoning is proven, with the questions in random orders."""
    answers = [(r["control"] == "1", r["treated"] == "1") for r in _rows("bbh_cot_items.csv")]
    return [_wait(answers, np.random.default_rng(seed)) for seed in range(runs)]


def _wait(answers, rng):
    ledger = Ledger(1, rng, refresh_every=1)
    for question in rng.permutation(len(answers)):
        number, (given,) = ledger.open()
        ledger.report(number, answers[question][given])
        if ledger.pools[0].helps:
            return number + 1
    return np.inf


def thoughtsource():
    """Through the service: the prompts and models tried, and those acted on after any trial."""
    tried, acted_on = set(), set()
    with scratch_memory() as memory:
        for row in _rows("thoughtsource_prompts.csv"):
            reader = memory.using(model=row["model"])
            reader.record_trial(
                reader.remember(row["lesson"], family="zero-shot"),
                treated=(int(row["treated_count"]), int(row["treated_total"])),
                control=(int(row["control_count"]), int(row["control_total"])),
                shared_control=PROMPTS_SHARING_A_CONTROL,
            )
            tried.add((row["lesson"], row["model"]))
            acted_on.update((d.text, d.model) for d in reader.decisions(action="act"))
    return tried, acted_on


def table(runs):
    yield "Replay", "Result"
    if not DATA.is_dir():
        yield "not run", "the reference data is not in ../shared/data"
        return
    low, middle, high = np.quantile(big_bench_waits(runs), [0.1, 0.5, 0.9])
    yield (
        "BIG-Bench Hard, as episodes",
        f"proven after a median {middle:.0f} episodes (80% of runs: {low:.0f} to {high:.0f})",
    )
    tried, acted_on = thoughtsource()
    yield "ThoughtSource, as trials", f"{len(acted_on)} of {len(tried)} ever acted on"
