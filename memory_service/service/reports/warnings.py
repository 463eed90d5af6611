"""Reasons to doubt a pooled result, in words."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress

import numpy as np

from lessonledger.wire.reports import Period, SplitCheck
from memory_service.evidence import meta
from memory_service.evidence.meta.terms import PAIRED
from memory_service.evidence.reasons import counted
from memory_service.views.evidence.columns import decode_conditions

from .body import Body
from .receivers import Receiver

_WIDELY_DIFFERENT = 0.75
_FEWEST_SHARING = 3
_MANY_TRIALS = 30
_SMALL_TRIAL = 200
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SIDES = {1: "a rise", -1: "a fall", 0: "no clear change"}


def split_check(body: Body, found: meta.SplitCheck | None) -> SplitCheck | None:
    if found is None:
        return None
    return SplitCheck(
        checked=found.checked,
        flagged=len(found.flagged),
        p=found.p,
        broken=found.broken,
        worst_period=_worst_period(body, found.flagged) if found.broken else None,
    )


def _worst_period(body: Body, places: list[int]) -> Period | None:
    each = _days(body)
    planned = ~np.isnan(body.numbers("planned_share")) & (body.trials.kind != PAIRED)
    checked = Counter(filter(None, compress(each, planned.tolist())))
    flagged = Counter(each[place] for place in places)
    days = sorted(checked)
    stretch = days and meta.worst_stretch([checked[d] for d in days], [flagged[d] for d in days])
    if not stretch:
        return None
    days = days[stretch]
    return Period(
        first=days[0],
        last=days[-1],
        checked=sum(checked[day] for day in days),
        flagged=sum(flagged[day] for day in days),
    )


def _days(body: Body) -> list[str | None]:
    """When each trial was run: its `at`, or else the first of its conditions that is a date."""

    def day(*values: object) -> str | None:
        return next((found[0] for value in values if (found := _DAY.match(str(value)))), None)

    stated = body.labels("ran_at").map(day)
    implied = body.labels("conditions").map(lambda each: day(*decode_conditions(each).values()))
    return [stated[place] or implied[place] for place in range(len(stated))]


def warnings_on(
    receiver: Receiver, pooled: meta.Pooled, split: SplitCheck | None, by: str | None
) -> list[str]:
    body = receiver.body
    return [
        *_broken_split(split),
        *_disagreement(pooled),
        *_weights_follow_outcomes(pooled),
        *_uneven_trials(pooled),
        *_dominant_agent(body),
        *_undeclared_sharing(body),
        *_beyond_the_gate(receiver),
        *_unknown_key(body, by),
    ]


def _broken_split(split: SplitCheck | None) -> Iterator[str]:
    if split is None or not split.broken:
        return
    how = (
        f"{split.flagged:,} of {counted(split.checked, 'trial')} missed it by more than luck would"
    )
    if not split.flagged:
        how = f"the {split.checked:,} trials lean to one arm"
    crowd = split.worst_period
    when = crowd and (
        f" {crowd.flagged:,} of them are among the {crowd.checked:,} run from {crowd.first} "
        f"to {crowd.last}."
    )
    yield (
        f"The planned split was not kept: {how} (p {meta.state_p(split.p)}).{when or ''} "
        "Assignment may not have been random, which no pooling can repair."
    )


def _disagreement(pooled: meta.Pooled) -> Iterator[str]:
    if pooled.methods_disagree:
        methods = {
            "Mantel-Haenszel" if pooled.mantel_haenszel else "weighting by size": pooled.effect,
            "the common effect": pooled.common_effect,
            "random effects": pooled.random_effects,
        }
        findings = (f"{_SIDES[m.sign]} by {name}" for name, m in methods.items() if m and m.se)
        yield f"The methods disagree: {', '.join(findings)}. The result turns on the weighting."


def _weights_follow_outcomes(pooled: meta.Pooled) -> Iterator[str]:
    plain, common = pooled.mantel_haenszel, pooled.common_effect
    if not (plain and plain.se and common) or pooled.trials < _MANY_TRIALS:
        return
    small = pooled.treated + pooled.control < _SMALL_TRIAL * pooled.trials
    if small and abs(common.estimate - plain.estimate) > plain.se:
        yield (
            "The trials are many and small, so their variances move with their results. That "
            "biases the common and random effects and inflates τ. Prefer Mantel-Haenszel."
        )


def _uneven_trials(pooled: meta.Pooled) -> Iterator[str]:
    if (small := pooled.small_trials) and small.look_better:
        yield (
            f"Small trials look better than large ones (p {meta.state_p(small.p)}), as they do "
            "when poor results go unreported. Trust the large trials over the random effects."
        )
    random = pooled.random_effects
    if (
        random
        and random.i2 >= _WIDELY_DIFFERENT
        and random.prediction_low < 0 < random.prediction_high
    ):
        yield (
            f"Effects differ widely between trials (I² = {random.i2:.0%}), and the prediction "
            "interval spans zero: on a new task the effect could go either way."
        )


def _dominant_agent(body: Body) -> Iterator[str]:
    agents = body.by_agent.names
    if len(agents) < 2 or not (weights := body.totals(body.by_agent).weight).any():
        return
    share = weights.max() / weights.sum()
    # Of two agents one always has the greater half.
    if share > (0.8 if len(agents) == 2 else 0.5 + 1e-9):
        yield (
            f"One agent dominates: {agents[weights.argmax()]} holds {int(100 * share)}% of the "
            "weight. The analysis clustered by agent counts each agent once."
        )


def _undeclared_sharing(body: Body) -> Iterator[str]:
    """Looks for conditions under which several lessons all report the very same control arm."""
    lessons = body.of_trials(body.by_lesson)
    if len(lessons.names) < _FEWEST_SHARING:
        return
    controls, datasets = body.labels("control"), body.labels("dataset")
    telling = controls.where(lambda arm: arm and (arm.sd is not None or 0 < arm.count < arm.total))
    rows = np.flatnonzero(telling & (body.numbers("shared_control") == 1))
    settings = body.by_conditions.codes[rows] * len(datasets.names) + datasets.codes[rows]
    _, first, settings = np.unique(settings, return_index=True, return_inverse=True)
    arms = controls.codes[rows]
    alike = np.bincount(settings, arms != arms[first][settings])[settings] == 0
    settings, count = settings[alike], len(lessons.names)
    uses = np.unique(settings * count + lessons.codes[rows[alike]]) // count
    sharing = np.count_nonzero(np.bincount(uses)[settings] >= _FEWEST_SHARING)
    if sharing > len(lessons) / 2:
        yield (
            f"{sharing:,} trials of different lessons repeat a control arm. If it was one group, "
            "these intervals are too narrow: record such trials with shared_control."
        )


def _beyond_the_gate(receiver: Receiver) -> Iterator[str]:
    if receiver.body.has_retested or any(case.pool.retired_at for case in receiver.cases):
        yield (
            "This pools evidence from before a retest or a retirement, which the decision and "
            "its any-time interval no longer count."
        )


def _unknown_key(body: Body, by: str | None) -> Iterator[str]:
    if by in (None, "agent", "lesson"):
        return
    if not any(by in decode_conditions(each) for each in body.by_conditions.names):
        yield f"No trial or episode here has the condition {by}, so there is nothing to break down."
