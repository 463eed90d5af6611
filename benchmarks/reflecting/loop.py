"""The help desk with no lessons, where a scripted model writes them from the grader's comments."""

import json
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product

import click
import numpy as np

from ..choosing.help_desk import help_desk
from ..choosing.parts import mean_and_error, scratch_ledger
from ..choosing.players import Nearest
from ..choosing.runs import Advice
from . import grader

TASKS, CALLS = 3_000, 100
_TASKS_A_REFLECTION = 10
_TO_SEE_A_CAUSE = 3
_RIGHT, _WRONG_AMONG_THE_REST = 0.45, 0.5
_WRONG_IDEAS = 3
_VAGUE = ["take extra care", "be thorough and accurate", "keep the customer's needs in mind"]


def world(seed, length=TASKS):
    """The typical desk's true lessons, and for each kind of request some false and idle ones."""
    desk, rng = help_desk(seed, length=length), np.random.default_rng([seed, 20])
    is_true = (desk.effects > 0).any(axis=0)
    lessons = [each for each, true in zip(desk.lessons, is_true, strict=True) if true]
    spare = sorted(set(grader.DEEDS) - set(map(grader.deed_of, lessons)))
    columns, kinds = [*desk.effects.T[is_true]], np.array(desk.kinds)
    for kind in sorted(set(desk.kinds)):
        for deed in rng.choice(spare, _WRONG_IDEAS, replace=False):
            lessons.append(Advice(f"On {kind}, {deed}."))
            columns.append((kinds == kind) * -rng.uniform(1, 2.5))
        lessons += [Advice(f"On {kind}, {words}.") for words in _VAGUE]
        columns += [np.zeros(length)] * len(_VAGUE)
    return replace(desk, lessons=lessons, effects=np.transpose(columns))


class Writer:
    """Reads the prompt alone. It sees a cause only in three failures, and then under half the time.

    Otherwise it writes something false or vague. It never declines, and ignores past verdicts.
    """

    def __init__(self, run):
        self._run, self._rng = run, np.random.default_rng([run.seed, 21])
        self._kinds = dict(zip(map(str.strip, run.tasks), run.kinds, strict=True))
        self._true = np.flatnonzero((run.effects > 0).any(axis=0)).tolist()
        self.columns, self.written = {}, []
        """Each text's place among the run's lessons; and each reply, with the tasks shown."""

    def __call__(self, prompt):
        lines = prompt.partition("\nThe failures:\n")[2].partition("\n\n")[0].splitlines()
        shown, rng, lessons = [json.loads(line) for line in lines], self._rng, self._run.lessons
        [(kind, _)] = Counter(self._kinds[each["task"].strip()] for each in shown).most_common(1)
        seen = {place: self._times_shown(place, shown) for place in self._true}
        place = max(seen, key=seen.get)
        if seen[place] >= _TO_SEE_A_CAUSE and rng.random() < _RIGHT:
            words = rng.choice(grader.DEEDS[grader.deed_of(lessons[place])])
            text = f"{words.capitalize()}." if lessons[place].any_task else f"On {kind}, {words}."
        else:
            is_wrong = rng.random() < _WRONG_AMONG_THE_REST
            others = [
                place
                for place, each in enumerate(lessons)
                if each.text.startswith(f"On {kind}, ") and place not in self._true
            ]
            place = rng.choice(others[:_WRONG_IDEAS] if is_wrong else others[_WRONG_IDEAS:])
            text = lessons[place].text
        self.columns[text] = int(place)
        self.written.append(Advice(text, "\n".join(each["task"] for each in shown)))
        return text

    def _times_shown(self, place, shown):
        wordings = grader.DEEDS[grader.deed_of(self._run.lessons[place])]
        return sum(any(words in each["failure"] for words in wordings) for each in shown)


def attempt(run, number, places, given):
    """Does a task with some lessons. Returns its outcome, and the grader's comment."""
    given[number, places] = True
    if run.outcome(number, given[number]):
        return True, None
    return False, grader.comment(run, number, given[number])[0]


def through_memory(run, memory):
    """Returns which lessons each task had, and the writer with its replies and their times."""
    writer, given = Writer(run), np.zeros(run.effects.shape, dtype=bool)
    for number, task in enumerate(run.tasks):
        episode = memory.episode(task, key=f"{run.seed}-{number}")
        places = [writer.columns[lesson.text] for lesson in episode.lessons]
        outcome, comment = attempt(run, number, places, given)
        episode.report(outcome, failure=comment)
        if number % _TASKS_A_REFLECTION == 0 and (before := len(writer.written)) < CALLS:
            memory.reflect(writer, limit=min(3, CALLS - before))
            new = writer.written[before:]
            writer.written[before:] = [replace(each, written_at=number + 1) for each in new]
    return given, writer


def kept(run, writer, *, slots, least=None):
    """A rival that is handed the same replies at the same times, and gives the nearest ones.

    With `least`, it counts each lesson's successes as helpful and its failures as harmful, and
    drops one whose share of helpful is below that after five uses.
    """
    written = list({each.text: each for each in reversed(writer.written)}.values())
    retriever = Nearest(replace(run, lessons=written))
    columns = np.array([writer.columns[each.text] for each in written])
    counts, given = np.zeros((2, len(written))), np.zeros(run.effects.shape, dtype=bool)
    for number in range(min(each.written_at for each in written), len(run.tasks)):
        nearest, _ = retriever._nearest(number, retriever._read(number), len(written))
        uses = counts.sum(axis=0)
        is_dropped = (uses >= 5) & (counts[1] < (least or 0) * uses)
        chosen = nearest[~is_dropped[nearest]][:slots]
        given[number, columns[chosen]] = True
        counts[int(run.outcome(number, given[number])), chosen] += 1
    return given


def with_comments(run, ledger, *, described):
    """The desk's own lessons, as `benchmarks.choosing` plays them, with or without comments."""
    given = np.zeros(run.effects.shape, dtype=bool)
    for number in range(len(run.tasks)):
        outcome, comment = attempt(run, number, ledger.choose(number), given)
        ledger._episode.report(outcome, failure=comment if described else None)
    return given


def table(seeds):
    """The counters get whichever of their settings does best on these very runs."""
    shares, calls = defaultdict(list), []
    for seed in seeds:
        run = world(seed)
        with scratch_ledger(run) as ledger:
            given, writer = through_memory(run, ledger.memory)
        calls.append(len(writer.written))
        players = {"Lesson Ledger": given}
        players["Keep all, and give the nearest five"] = kept(run, writer, slots=5)
        players["Keep all, and give them all"] = kept(run, writer, slots=CALLS)
        for slots, least in product((3, 5), (0.4, 0.5)):
            players[slots, least] = kept(run, writer, slots=slots, least=least)
        for name, each in players.items():
            shares[name].append((run.share(each), run.share(each, TASKS - 500)))
        click.echo(f"Seed {seed}: {np.round(shares['Lesson Ledger'][-1], 2)}", err=True)
    counters = [shares.pop(name) for name in list(shares) if isinstance(name, tuple)]
    shares["Helpful and harmful counters"] = max(counters, key=lambda rows: np.mean(rows, 0)[0])
    yield f"With {np.mean(calls):.0f} calls", f"All {TASKS:,} tasks", "Last 500", "By seed"
    for name, rows in shares.items():
        yield _row(name, rows)


def _row(name, rows):
    by_seed = ", ".join(f"{share:.2f}" for share, _ in rows)
    return name, *map(mean_and_error, np.transpose(rows)), by_seed


def comments_table(seeds):
    yield "The typical desk", "Share of the best gain", "Last 500", "By seed"
    shares = {True: [], False: []}
    for seed, described in product(seeds, shares):
        run = help_desk(seed)
        with scratch_ledger(run) as ledger:
            given = with_comments(run, ledger, described=described)
        shares[described].append((run.share(given), run.share(given, len(given) - 500)))
        click.echo(f"Seed {seed}: {np.round(shares[described][-1], 2)}", err=True)
    yield _row("With comments", shares[True])
    yield _row("Without", shares[False])
    yield _row("The difference", np.subtract(shares[True], shares[False]))
