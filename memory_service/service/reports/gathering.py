"""Sorting the log's entries into one body of evidence for each model and metric."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lessonledger.wire.common import Scalar, as_term
from lessonledger.wire.trials import Verdict
from memory_service.evidence import meta
from memory_service.evidence.meta.size_weighted import Codes
from memory_service.evidence.meta.trials import counts_row, means_row, paired_row
from memory_service.ledger.facts import EpisodeOpened, TrialRun
from memory_service.views.entries import Entry, Exposure
from memory_service.views.rulings import Rulings


class Run(NamedTuple):
    """Who ran a trial or an episode, and where."""

    agent: str
    conditions: Mapping[str, Scalar]


class Labelled(NamedTuple):
    """Distinct labels, and the place among them of each trial and each coin."""

    names: list[Hashable]
    trials: Codes
    coins: Codes


class Body:
    """The trials and episodes of one model and metric. Fill it, then read it."""

    def __init__(self) -> None:
        self.lessons: dict[str, int] = {}
        self.seqs: list[int] = []
        self.facts: list[TrialRun] = []
        self.trial_lessons: list[str] = []
        self.episodes: list[Run] = []
        self.has_retested = False
        self._latest_episode = 0
        self._places: dict[str, int] = {}
        # Six numbers a coin, packed: a busy project has millions.
        self._coins = array("d")

    def add_trial(self, seq: int, lesson: str, trial: TrialRun) -> None:
        self.lessons.setdefault(lesson, len(self.lessons))
        self.seqs.append(seq)
        self.facts.append(trial)
        self.trial_lessons.append(lesson)

    def add_coin(self, entry: Entry, lesson: str, coin: Exposure) -> None:
        if entry.seq != self._latest_episode:
            self._latest_episode, self._places = entry.seq, {}
            self.episodes.append(Run(entry.fact.agent, entry.fact.conditions))
        code, episode = self.lessons.setdefault(lesson, len(self.lessons)), len(self.episodes) - 1
        row = array("d", (code, episode, coin.chance, coin.given, coin.value, coin.residual))
        # A late outcome takes the place of the expiry that stood in for it.
        place = self._places.setdefault(entry.wording, len(self._coins))
        self._coins[place : place + len(row)] = row

    @cached_property
    def trials(self) -> meta.Trials:
        """Each at its full weight, as it counts for its own lesson."""
        return meta.Trials.from_rows(list(map(_row, self.facts)))

    @cached_property
    def pooled_trials(self) -> meta.Trials:
        """As they count together: a control group that several lessons shared counts once."""
        if len(self.lessons) == 1:
            return self.trials
        return self.trials.sharing_controls([fact.shared_control for fact in self.facts])

    @cached_property
    def coins(self) -> meta.Coins:
        _, episode, chance, given, outcome, residual = np.reshape(self._coins, (-1, 6)).T
        return meta.Coins(episode.astype(np.intp), chance, given > 0, outcome, residual)

    @cached_property
    def whole(self) -> Labelled:
        trials, coins = (np.zeros(len(each), np.intp) for each in (self.facts, self.coins))
        return Labelled([None], trials, coins)

    @cached_property
    def by_lesson(self) -> Labelled:
        trials = np.array([self.lessons[lesson] for lesson in self.trial_lessons], np.intp)
        return Labelled(list(self.lessons), trials, np.array(self._coins[::6]).astype(np.intp))

    @cached_property
    def by_agent(self) -> Labelled:
        return self._labelled(lambda run: run.agent)

    def by_condition(self, key: str) -> Labelled:
        return self._labelled(lambda run: _term(run.conditions, key))

    def totals(self, labelled: Labelled) -> tuple[meta.Totals, meta.EpisodeTotals | None]:
        """For each label, its trials and episodes together, and its episodes alone."""
        count = len(labelled.names)
        totals = meta.trial_totals(self.trials_for(labelled), labelled.trials, count)
        if not self.episodes:
            return totals, None
        episodes = meta.episode_totals(self.coins, labelled.coins, count)
        return totals + episodes.totals, episodes

    def trials_for(self, labelled: Labelled) -> meta.Trials:
        return self.trials if labelled is self.by_lesson else self.pooled_trials

    def _labelled(self, label: Callable[[Run | TrialRun], Hashable]) -> Labelled:
        numbers: dict[Hashable, int] = {}
        trials, episodes = (
            np.array([numbers.setdefault(label(run), len(numbers)) for run in runs], np.intp)
            for runs in (self.facts, self.episodes)
        )
        return Labelled(list(numbers), trials, episodes[self.coins.episode])


class Gathered:
    """Evidence that was retired or retested is kept. A repeat on one dataset is not."""

    def __init__(self, rulings: Rulings, entries: Iterable[Entry], where: Mapping[str, str]):
        self.bodies: dict[tuple[str, str], Body] = {}
        self._verdicts: dict[tuple[str, str], list[tuple[str, str | None, Verdict]]] = {}
        self._rulings = rulings
        self._where = where
        self._datasets: set[tuple[object, ...]] = set()
        for entry in entries:
            self._add(entry)

    def last_verdicts(self, lesson: str, model: str, metric: str) -> dict[str, Verdict]:
        """Each agent's. A verdict that came with a trial is about that trial's metric."""
        given = self._verdicts.get((lesson, model), ())
        return {agent: verdict for agent, about, verdict in given if about in (None, metric)}

    def _add(self, entry: Entry) -> None:
        fact, rulings, metric = entry.fact, self._rulings, entry.metric
        lesson, model = rulings.root(entry.wording), rulings.model(fact.model)
        retested = rulings.is_superseded_by_retest(entry.wording, fact.model, entry.seq)
        repeat = False
        if isinstance(fact, TrialRun) and fact.dataset is not None:
            # As in the gate, a retest lets a dataset be used once more.
            use = (lesson, model, metric, fact.dataset, retested)
            repeat = use in self._datasets
            self._datasets.add(use)
        if self._where and any(_term(fact.conditions, k) != v for k, v in self._where.items()):
            return
        if not isinstance(fact, EpisodeOpened) and fact.verdict is not None:
            self._verdicts.setdefault((lesson, model), []).append(
                (fact.agent, metric, fact.verdict)
            )
        if metric is None or repeat:
            return
        body = self.bodies.get((model, metric)) or self.bodies.setdefault((model, metric), Body())
        body.has_retested |= retested
        if isinstance(fact, TrialRun):
            body.add_trial(entry.seq, lesson, fact)
        elif entry.exposure is not None:
            body.add_coin(entry, lesson, entry.exposure)


def _term(conditions: Mapping[str, Scalar], key: str) -> str | None:
    return as_term(conditions[key]) if key in conditions else None


def _row(trial: TrialRun) -> tuple[float, ...]:
    treated, control, paired = trial.treated, trial.control, trial.paired
    if paired is not None:
        return paired_row(paired.treated_only, paired.control_only, paired.both, paired.neither)
    assert treated is not None
    assert control is not None
    if treated.count is not None and control.count is not None:
        return counts_row(treated.count, treated.total, control.count, control.total)
    return means_row(
        (treated.mean or 0.0, treated.sd or 0.0, treated.total),
        (control.mean or 0.0, control.sd or 0.0, control.total),
    )
