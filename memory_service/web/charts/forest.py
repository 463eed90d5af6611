"""Forest plots. Each is a table whose rows are drawn from the very numbers that they print."""

import heapq
import math
from dataclasses import dataclass
from typing import Literal

from lessonledger.wire.reports import Group, Subgroup, TrialRow
from memory_service.evidence.effect import Interval
from memory_service.evidence.reasons import counted

from .. import figures
from ..figures import Ranged, Units
from .axis import Axis

_MOST_SUBGROUPS = 40
_LEAST_SIDE = 4


@dataclass(frozen=True)
class Row:
    label: str
    note: str
    found: Ranged
    shape: Literal["square", "diamond", "band"]
    weight: float | None = None
    size: float = 8
    """The side of its square, whose area follows the weight."""


@dataclass(frozen=True)
class Forest:
    rows: list[Row]
    summaries: list[Row]
    axis: Axis
    left_out: int = 0


def units_of(group: Group) -> Units:
    return Units(group.kind, group.goal)


def summaries(group: Group) -> list[Row]:
    """Every pooled answer that applies, with what a reader needs to weigh it."""
    rows = []
    if found := group.size_weighted:
        name = "Mantel-Haenszel" if group.mantel_haenszel else "Weighted by size"
        test = f"CMH p {figures.p_value(group.cmh_p)}" if group.cmh_p else ""
        rows.append(Row(name, test, found, "diamond"))
    if group.common_effect and group.trials > 1:
        rows.append(Row("Common effect", "inverse variance", group.common_effect, "diamond"))
    if random := group.random_effects:
        tau = figures.number(math.sqrt(random.tau2) * units_of(group).scale, 2)
        spread = f"REML, τ = {tau}, I² = {random.i2:.0%}, Q = {figures.number(random.q)}"
        rows.append(Row("Random effects", spread, random, "diamond"))
        new = Interval(None, random.prediction_low, random.prediction_high)
        rows.append(Row("Prediction interval", "the true effect in a new trial", new, "band"))
    if agents := group.clustered:
        rises = f"{agents.positive:,} of {agents.agents:,} agents saw a rise"
        tally = f"{rises}, {agents.negative:,} a fall"
        rows.append(Row("Clustered by agent", tally, agents, "diamond"))
    if episodes := group.episodes:
        coins = f"given {episodes.given:,} times, withheld {episodes.withheld:,}"
        rows.append(Row(counted(episodes.count, "episode"), coins, episodes, "diamond"))
    if group.any_time and group.any_time.estimate is not None:
        rows.append(Row("The gate", "90%, and valid at any time", group.any_time, "diamond"))
    return rows


def trial_rows(group: Group) -> list[Row]:
    units = units_of(group)
    heaviest = max((trial.weight for trial in group.forest), default=1)
    side = 12 if len(group.forest) < 20 else 9
    rows = [
        Row(
            _name(trial, group),
            _arms(trial, units),
            trial,
            "square",
            trial.weight,
            size=round(max(_LEAST_SIDE, side * math.sqrt(trial.weight / heaviest)), 1),
        )
        for trial in group.forest
    ]
    if rest := group.remainder:
        label = f"The other {counted(rest.trials, 'trial')}"
        rows.append(Row(label, "none larger", rest, "diamond", rest.weight))
    return rows


def forest_of(group: Group) -> Forest:
    rows, pooled = trial_rows(group), summaries(group)
    # Few trials or agents give t intervals so wide that they would flatten all the others.
    steady = [group.size_weighted, group.episodes, *(row.found for row in rows)]
    centres = (Interval(row.found.estimate, None, None) for row in pooled)
    framed = [*steady, *centres] if rows else [row.found for row in pooled]
    return Forest(rows, pooled, Axis(units_of(group), framed))


def subgroup_rows(part: Subgroup, units: Units) -> list[Row]:
    label = part.text or ("(not given)" if part.label is None else part.label)
    rows = []
    if part.trials:
        note = f"{counted(part.trials, 'trial')}, control {units.level(part.control_mean)}"
        rows.append(Row(label, f"{note}, p {figures.p_value(part.p)}", part, "square"))
    if found := part.episodes:
        note = f"{counted(found.count, 'episode')}, control {units.level(found.control_mean)}"
        rows.append(Row(label, note, found, "square"))
    return rows


def breakdown_of(group: Group) -> Forest:
    parts, units = group.breakdown or [], units_of(group)

    def size(place: int) -> int:
        part = parts[place]
        return part.treated + part.control + (part.episodes.count if part.episodes else 0)

    largest = sorted(heapq.nlargest(_MOST_SUBGROUPS, range(len(parts)), key=size))
    rows = [row for place in largest for row in subgroup_rows(parts[place], units)]
    return Forest(rows, [], Axis(units, (row.found for row in rows)), len(parts) - len(largest))


def _name(trial: TrialRow, group: Group) -> str:
    parts = (
        figures.cut(trial.text, 40) if group.lessons > 1 else "",
        trial.agent if group.agents > 1 or not trial.conditions else "",
        figures.conditions(trial.conditions),
    )
    return " · ".join(filter(None, parts))


def _arms(trial: TrialRow, units: Units) -> str:
    def arm(mean: float, size: int) -> str:
        if units.kind == "yes_no":
            return f"{round(mean * size):,}/{size:,}"
        return f"{figures.number(mean)} (n {size:,})"

    return f"{arm(trial.treated_mean, trial.treated)} vs {arm(trial.control_mean, trial.control)}"
