"""The measurements. Each yields a table's header, and then its rows."""

import tempfile
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lessonledger import Memory

from .help_desk import AUTHORS, help_desk
from .players import Ledger, Nearest, UtilityRanking, VowpalWabbit, remember_encodings
from .replays import replay
from .runs import play
from .workshop import workshop

TASKS = 2_000
AFTER_SWITCH = 400
RIVALS = {
    "Nearest five": (Nearest, dict.fromkeys(AUTHORS, ())),
    "Utility ranking": (
        UtilityRanking,
        {"good": (0.25, 0.1, 5), "typical": (0.5, 0.1, 3), "careless": (0.75, 0.1, 3)},
    ),
    "Vowpal Wabbit": (
        VowpalWabbit,
        {"good": (3000, 0.02, 12), "typical": (300, 0.003, 8), "careless": (3000, 0.003, 8)},
    ),
}
"""Each gets the settings that did best for each author in `tune_rivals`. Ours are one for all."""
_TUNING_SEEDS = 1_000
_SURE = 0.9


@contextmanager
def scratch_ledger(run):
    ram = Path("/dev/shm")
    with (
        remember_encodings(),
        tempfile.TemporaryDirectory(dir=ram if ram.is_dir() else None) as folder,
        Memory.open(Path(folder, "memory.db"), agent="simulation", model="m") as memory,
    ):
        yield Ledger(run, memory)


def mean_and_error(values, form=".2f"):
    return f"{np.mean(values):{form}} ± {np.std(values, ddof=1) / len(values) ** 0.5:{form}}"


def _rate(marks):
    return f"{np.mean(marks):.1%} of {len(marks):,}" if len(marks) else "none"


def _told_the_kind(run):
    return replace(run, conditions=[{"kind": kind} for kind in run.kinds])


def _desks():
    yield from ((author, partial(help_desk, author=author)) for author in AUTHORS)
    yield "typical, kind given", lambda seed, **how: _told_the_kind(help_desk(seed, **how))


class _Verdicts:
    """What the memory says of each lesson at the end of some runs, beside the truth."""

    def __init__(self):
        self.useless, self.useless_somewhere, self.helpful, self.sure = [], [], [], []

    def add(self, run, ledger):
        episodes = ledger.memory.episodes()
        for place, id in ledger.ids.items():
            decision, effects = ledger.memory.should_act(id), run.effects[: len(episodes), place]
            somewhere = any(each.action == "act" for each in decision.segments)
            if not effects.any():
                self.useless.append(decision.action == "act")
                self.useless_somewhere.append(somewhere)
            elif (effects > 0).any():
                self.helpful.append(decision.action == "act" or somewhere)
            coins = [next((c for c in e.candidates if c.lesson == id), None) for e in episodes]
            weights = np.array([c.chance * (1 - c.chance) if c else 0 for c in coins])
            if decision.belief > _SURE:
                self.sure.append(effects @ weights > 0)
            for each in decision.segments:
                if each.belief > _SURE and each.partition != "nearness":
                    inside = [_is_in(each, episode) for episode in episodes]
                    self.sure.append(effects[inside].mean() > 0)

    HEADER = (
        "Useless, proven",
        "Useless, proven in a segment",
        "Helpful, proven anywhere",
        "Beliefs over 0.9 that are true",
    )

    def row(self):
        return map(_rate, (self.useless, self.useless_somewhere, self.helpful, self.sure))


def _is_in(segment, episode):
    if segment.topic is not None:
        return episode.topic == segment.topic
    return str(episode.conditions[segment.partition]) == segment.label


def desk(seeds):
    """Two desks go on for 400 tasks more under a new model's name.

    The typical desk's is the same model, and the good desk's ignores all lessons.
    """
    yield (
        *("Author", "Share of the best gain", "Last 500", "Lessons a prompt, last 500"),
        *("Useless among them, first and last 500", "Tasks with no lesson matched"),
        *_Verdicts.HEADER,
        "Gain kept after a switch",
        "Proven on a model that ignores them",
    )
    for name, make in _desks():
        rows, verdicts, kept, ignored = [], _Verdicts(), [], []
        for seed in range(seeds):
            run = make(seed, length=TASKS + AFTER_SWITCH)
            with scratch_ledger(run) as ledger:
                given = play(run, ledger, end=TASKS)
                verdicts.add(run, ledger)
                unserved = _unserved(run, ledger)
                if name == "typical":
                    ledger.memory = ledger.memory.using(model="renamed")
                    given |= play(run, ledger, start=TASKS)
                    spans = (TASKS - AFTER_SWITCH, TASKS), (TASKS, None)
                    kept.append([run.share(given, *span) for span in spans])
                if name == "good":
                    ignored += _proven_when_ignored(run, ledger)
            first, last = given[:500], given[TASKS - 500 : TASKS]
            shares = run.share(given, 0, TASKS), run.share(given, TASKS - 500, TASKS)
            useless = (each[:, run.useless].sum() / each.sum() for each in (first, last))
            rows.append((*shares, last.sum(axis=1).mean(), *useless, unserved))
        share, late, size, useless_first, useless_last, unserved = np.transpose(rows)
        yield (
            *(name, mean_and_error(share), mean_and_error(late), f"{size.mean():.1f}"),
            f"{useless_first.mean():.0%}, {useless_last.mean():.0%}",
            f"{unserved.sum():.0f} of {seeds * TASKS:,}",
            *verdicts.row(),
            f"{np.divide(*np.sum(kept, axis=0)[::-1]):.0%}" if kept else "",
            _rate(ignored) if ignored else "",
        )


def _proven_when_ignored(run, ledger):
    ledger.memory = ledger.memory.using(model="deaf")
    play(replace(run, effects=0 * run.effects, clutter=0), ledger, start=TASKS)
    decisions = map(ledger.memory.should_act, ledger.ids.values())
    return [any(each.action == "act" for each in (d, *d.segments)) for d in decisions]


def _unserved(run, ledger):
    matched = {id for place, id in ledger.ids.items() if not run.lessons[place].any_task}
    episodes = ledger.memory.episodes()
    return sum(matched.isdisjoint(c.lesson for c in each.candidates) for each in episodes)


def _rival(name, author, run):
    rival, settings = RIVALS[name]
    return play(run, rival(run, *settings[author]), end=TASKS)


def rivals(seeds):
    desks = {
        name: [make(seed, length=TASKS + AFTER_SWITCH) for seed in range(seeds)]
        for name, make in _desks()
    }
    yield "Share of the best gain", *desks
    for name in RIVALS:
        shares = (
            [run.share(_rival(name, desk.partition(",")[0], run), 0, TASKS) for run in runs]
            for desk, runs in desks.items()
        )
        yield name, *map(mean_and_error, shares)


def tune_rivals(seeds):
    yield "Rival", "Settings", *AUTHORS, "Mean"
    tuning = range(_TUNING_SEEDS, _TUNING_SEEDS + seeds)
    runs = [[help_desk(seed, author) for seed in tuning] for author in AUTHORS]
    for rival in (UtilityRanking, VowpalWabbit):
        for settings in rival.GRID:
            means = [np.mean([r.share(play(r, rival(r, **settings))) for r in rs]) for rs in runs]
            yield rival.__name__, settings, *(f"{x:.2f}" for x in (*means, np.mean(means)))


def second_world(seeds):
    yield "Player", "Share of the best gain", "Last 500", "Lessons a prompt, last 500"
    runs = [workshop(seed) for seed in range(seeds)]

    def through_memory(run):
        with scratch_ledger(run) as ledger:
            return play(run, ledger)

    players = {name: partial(_rival, name, "typical") for name in RIVALS}
    for name, player in {"Lesson Ledger": through_memory, **players}.items():
        played = [(run, player(run)) for run in runs]
        shares = ([run.share(given, start) for run, given in played] for start in (0, -500))
        yield (
            name,
            *map(mean_and_error, shares),
            f"{np.mean([g[-500:].sum(1) for _, g in played]):.1f}",
        )


def replays(seeds):
    kinds = ("CheckmateInOne", "GameOf24")
    yield "Treatment", "Never", "Always", "Lesson Ledger", *(f"Given late, {k}" for k in kinds)
    for treatment in ("meta_python", "multi_persona"):
        rows = []
        for seed in range(seeds):
            run = replay(seed, treatment)
            with scratch_ledger(run) as ledger:
                given = play(run, ledger)
            late = np.arange(len(given)) >= len(given) * 2 / 3
            shares = (given[late & (np.array(run.kinds) == kind)].mean() for kind in kinds)
            rows.append((run.rates(given).mean(), *shares))
        score, *given_late = np.transpose(rows)
        fixed = (f"{run.rates(always).mean():.1%}" for always in (False, True))
        yield (
            treatment,
            *fixed,
            mean_and_error(score, ".2%"),
            *(f"{x.mean():.0%}" for x in given_late),
        )


def noise(seeds):
    """No lesson does anything, not even take up room, and three conditions are random."""
    yield "Topics", *_Verdicts.HEADER[:2]
    verdicts, topics = _Verdicts(), []
    for seed in range(seeds):
        run, rng = help_desk(seed), np.random.default_rng(seed)
        values = rng.integers([2, 5, 20], size=(TASKS, 3)).tolist()
        conditions = [dict(zip("abc", each, strict=True)) for each in values]
        run = replace(run, effects=0 * run.effects, clutter=0, conditions=conditions)
        with scratch_ledger(run) as ledger:
            play(run, ledger)
            verdicts.add(run, ledger)
            topics.append(len(ledger.memory.topics()))
    yield f"{min(topics)} to {max(topics)}", *list(verdicts.row())[:2]
