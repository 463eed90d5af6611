"""Everything that a report says about one model and metric."""

from itertools import zip_longest

import numpy as np

from lessonledger.wire import reports as wire
from memory_service.evidence import meta
from memory_service.evidence.meta.terms import MEANS
from memory_service.views.evidence.columns import decode_conditions

from .body import Body
from .conversions import as_wire, episode_effects, fields_of
from .gathering import Gathered
from .receivers import Receiver
from .verdict import verdict_of
from .warnings import split_check, warnings_on


def group_of(receiver: Receiver, gathered: Gathered, query: wire.ReportQuery) -> wire.Group:
    body, metric = receiver.body, receiver.decider.metric
    pooled = meta.pool(
        body.pooled_trials,
        metric.goal or "increase",
        agents=body.of_trials(body.by_agent),
        planned_share=body.numbers("planned_share"),
    )
    split = split_check(body, pooled.split)
    forest = _forest(receiver, pooled, query.limit)
    first, *others = receiver.lessons
    return wire.Group(
        model=receiver.decider.model,
        metric=metric.name,
        goal=metric.goal,
        kind=metric.kind,
        **verdict_of(receiver, query)._asdict(),
        lessons=len(receiver.lessons),
        lesson=None if others else first.as_lesson(),
        trials=pooled.trials,
        agents=len(body.by_agent.names),
        treated=pooled.treated,
        control=pooled.control,
        treated_mean=pooled.treated_mean,
        control_mean=pooled.control_mean,
        size_weighted=as_wire(pooled.effect, wire.Estimate),
        favours=pooled.favours,
        mantel_haenszel=as_wire(pooled.mantel_haenszel, wire.Estimate),
        cmh_p=pooled.cmh_p,
        common_effect=as_wire(pooled.common_effect, wire.Estimate),
        random_effects=as_wire(pooled.random_effects, wire.RandomEffects),
        clustered=as_wire(pooled.clustered or _clustered_episodes(body), wire.Clustered),
        episodes=episode_effects(body.episode_totals(body.whole), 1, metric)[0],
        breakdown=None if query.by is None else _breakdown(receiver, query.by),
        forest=forest,
        remainder=_remainder(body, forest),
        split=split,
        rejected_alone=_rejected_alone(receiver, gathered),
        warnings=warnings_on(receiver, pooled, split, query.by),
    )


def _clustered_episodes(body: Body) -> meta.Clustered | None:
    """Where trials alone do not set agents side by side, their episodes may."""
    return meta.clustered_totals(body.totals(body.by_agent)) if body.has_episodes else None


def _forest(receiver: Receiver, pooled: meta.Pooled, limit: int) -> list[wire.TrialRow]:
    body = receiver.body
    trials, rows = body.pooled_trials, []
    tau2 = pooled.random_effects.tau2 if pooled.random_effects else None
    for row in meta.forest(trials, tau2, limit):
        place = row.index
        treated, control = trials.treated_total.item(place), trials.control_total.item(place)
        counts = trials.kind.item(place) != MEANS
        lesson = receiver.lessons[body.by_lesson.codes.item(place)]
        rows.append(
            wire.TrialRow(
                seq=body.seqs.item(place),
                lesson=lesson.id,
                text=lesson.text,
                agent=body.by_agent[place],
                conditions=decode_conditions(body.by_conditions[place]),
                treated=int(treated),
                control=int(control),
                treated_mean=trials.treated_value.item(place) / (treated if counts else 1),
                control_mean=trials.control_value.item(place) / (control if counts else 1),
                estimate=row.estimate,
                low=row.low,
                high=row.high,
                weight=row.weight,
                common_weight=row.common_weight,
                random_weight=row.random_weight,
            )
        )
    return rows


def _remainder(body: Body, forest: list[wire.TrialRow]) -> wire.Remainder | None:
    if len(forest) == len(body.seqs):
        return None
    left_out = np.ones(len(body.seqs), dtype=bool)
    left_out[np.searchsorted(body.seqs, [row.seq for row in forest])] = False
    rest = body.pooled_trials[left_out]
    (effect,) = meta.effects(meta.trial_totals(rest, np.zeros(len(rest), np.intp), 1))
    weight = max(0.0, 1 - sum(row.weight for row in forest))
    return wire.Remainder(**fields_of(effect), trials=len(rest), weight=weight)


def _breakdown(receiver: Receiver, by: str) -> list[wire.Subgroup]:
    body = receiver.body
    grouping = {"agent": body.by_agent, "lesson": body.by_lesson}.get(by) or body.by_condition(by)
    # The labels that have trials come first.
    of_trials = meta.breakdown(body.trials_for(grouping), body.of_trials(grouping))
    episodes = body.episode_totals(grouping)
    of_episodes = episode_effects(episodes, len(grouping.names), receiver.decider.metric)
    texts = [lesson.text for lesson in receiver.lessons] if by == "lesson" else ()
    return [
        wire.Subgroup(
            estimate=part.estimate if part else None,
            se=part.se if part else None,
            low=part.low if part else None,
            high=part.high if part else None,
            label=label,
            text=text,
            p=part.p if part else None,
            trials=part.trials if part else 0,
            treated=part.treated if part else 0,
            control=part.control if part else 0,
            control_mean=part.control_mean if part else None,
            episodes=tasks,
        )
        for label, text, part, tasks in zip_longest(grouping.names, texts, of_trials, of_episodes)
    ]


def _rejected_alone(receiver: Receiver, gathered: Gathered) -> list[wire.Rejection]:
    found, decider = [], receiver.decider
    for lesson, case, cell in zip(receiver.lessons, receiver.cases, receiver.cells, strict=True):
        if cell.action != "act" or (case.pinned and not case.pool.helps):
            continue
        verdicts = gathered.last_verdicts(lesson.id, decider.model, decider.metric.name)
        if against := [agent for agent, verdict in verdicts.items() if verdict != "helped"]:
            found.append(
                wire.Rejection(
                    lesson=lesson.id,
                    text=lesson.text,
                    basis="own" if case.pinned else cell.basis,
                    estimate=cell.estimate,
                    rejected_by=against,
                    judged_by=len(verdicts),
                )
            )
    return sorted(found, key=lambda each: -len(each.rejected_by))
