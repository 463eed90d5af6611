"""The trials and episodes of one model and metric, in the forms that the mathematics takes."""

from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import astuple

from lessonledger.wire.common import Scalar, as_term
from memory_service.evidence import meta
from memory_service.evidence.meta import Codes, Floats, Labels
from memory_service.evidence.meta.terms import COUNTS, MEANS
from memory_service.evidence.meta.trials import paired_row
from memory_service.views.evidence.columns import Records, decode_conditions


class Body:
    """A *coin* is one lesson under test in one episode.

    A *grouping*, such as `by_agent`, has a label for each trial and then one for each coin.
    """

    def __init__(self, records: Records, trials: Codes, coins: Codes) -> None:
        self._records = records
        self._trial_rows = trials
        self._coin_rows = coins
        self._labels: dict[str, Labels[Any]] = {}
        self._episode_totals: dict[Labels[Any], meta.EpisodeTotals] = {}
        retested = (
            records.trials.numbers["retested"][trials],
            records.coins.numbers["retested"][coins],
        )
        self.has_retested = any(each.any() for each in retested)
        self.has_episodes = len(coins) > 0
        self.seqs = records.trials.seqs[trials]
        self.by_lesson: Labels[str] = self.labels("lesson")
        if self.has_episodes:
            self.by_lesson += records.coins.labels["lesson"].take(coins)
        self.whole = Labels([None], np.zeros(len(self.by_lesson), np.intp))

    def labels(self, field: str) -> Labels[Any]:
        """A field of each trial."""
        if field not in self._labels:
            labels = self._records.trials.labels[field]
            is_whole = len(labels) == len(self.seqs)
            self._labels[field] = labels if is_whole else labels.take(self._trial_rows)
        return self._labels[field]

    def numbers(self, field: str) -> Floats:
        labels = self.labels(field)
        return np.array(labels.names, float)[labels.codes]

    def of_trials(self, grouping: Labels[Any]) -> Labels[Any]:
        codes = grouping.codes[: len(self.seqs)]
        return Labels(grouping.names[: codes.max(initial=-1) + 1], codes)

    @cached_property
    def by_agent(self) -> Labels[str]:
        return self._grouping("agent")

    @cached_property
    def by_conditions(self) -> Labels[bytes]:
        return self._grouping("conditions")

    def by_condition(self, key: str) -> Labels[str | None]:
        return self.by_conditions.map(lambda each: _term(decode_conditions(each).get(key)))

    @cached_property
    def trials(self) -> meta.Trials:
        """Each at its full weight, as it counts for its own lesson."""
        treated, control = self._arm("treated"), self._arm("control")
        kind = np.where(np.isnan(treated[1]), COUNTS, MEANS)
        columns = np.array([kind, *treated, *control, np.zeros(len(kind)), np.ones(len(kind))])
        columns[np.isnan(columns)] = 0
        if (is_paired := np.isnan(treated[2])).any():
            pairs = paired_row(*self._measured("paired")[:, is_paired])
            columns[:-1, is_paired] = np.broadcast_arrays(*pairs)
        return meta.Trials(*columns)

    @cached_property
    def pooled_trials(self) -> meta.Trials:
        """As they count together: a control group that several lessons shared counts once."""
        if (
            len(self.by_lesson.names) == 1
            or ((shared := self.numbers("shared_control")) == 1).all()
        ):
            return self.trials
        return self.trials.sharing_controls(shared)

    def trials_for(self, grouping: Labels[Any]) -> meta.Trials:
        return self.trials if grouping is self.by_lesson else self.pooled_trials

    def totals(self, grouping: Labels[Any]) -> meta.Totals:
        """For each label, its trials and episodes together."""
        codes = grouping.codes[: len(self.seqs)]
        totals = meta.trial_totals(self.trials_for(grouping), codes, len(grouping.names))
        episodes = self.episode_totals(grouping)
        return totals if episodes is None else totals + episodes.totals

    def episode_totals(self, grouping: Labels[Any]) -> meta.EpisodeTotals | None:
        if self.has_episodes and grouping not in self._episode_totals:
            codes = grouping.codes[len(self.seqs) :]
            found = meta.episode_totals(self._coins, codes, len(grouping.names))
            self._episode_totals[grouping] = found
        return self._episode_totals.get(grouping)

    @cached_property
    def _coins(self) -> meta.Coins:
        coins, outcomes, rows = self._records.coins, self._records.outcomes, self._coin_rows
        episode = coins.seqs[rows]
        chance, given = (coins.numbers[field][rows] for field in ("chance", "given"))
        value, residual = (outcomes.numbers[field][episode] for field in ("value", "residual"))
        return meta.Coins(episode, chance, given > 0, value, residual)

    def _arm(self, arm: str) -> tuple[Floats, Floats, Floats]:
        """Its count or mean, its sd and its total."""
        count, mean, sd, total = self._measured(arm)
        return np.where(np.isnan(mean), count, mean), sd, total

    def _measured(self, field: str) -> Floats:
        """The four numbers of each trial's arm or pairs, with NaN for what it lacks."""
        labels = self.labels(field)
        distinct = [astuple(each) if each else (None,) * 4 for each in labels.names]
        return np.array(distinct, float).reshape(-1, 4).T.take(labels.codes, axis=1)

    def _grouping(self, field: str) -> Labels[Any]:
        if not self.has_episodes:
            return self.labels(field)
        return self.labels(field) + self._records.outcomes.labels[field].take(self._coins.episode)


def _term(value: Scalar | None) -> str | None:
    return None if value is None else as_term(value)
