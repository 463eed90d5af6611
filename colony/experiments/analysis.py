"""From colonies to findings. The colony is the unit: its children are not independent."""

from collections.abc import Mapping
from itertools import combinations
from typing import Literal

from msgspec import Struct

from colony.experiments import intervals
from colony.experiments.intervals import Estimate
from colony.experiments.plan import METRICS, Plan, Prediction, Registration
from colony.experiments.sharing import PoolSummary
from colony.models.cost import Cost
from colony.report.summary import Summary
from colony.settings import Settings

Results = Mapping[str, Mapping[int, Summary]]
"""The finished colonies, by arm and seed."""


class ArmFindings(Struct, frozen=True):
    name: str
    model: str
    colonies: int
    values: list[float]
    """Each colony's figure on the plan's metric."""
    means: dict[str, Estimate]
    trials: int
    canonised: int
    pool: PoolSummary | None
    model_calls: int
    cost: Cost


class Grade(Struct, frozen=True):
    prediction: Prediction
    grade: Literal["confirmed", "refuted", "undecided"]
    found: str


class Findings(Struct, frozen=True):
    registration: Registration
    simulated: bool
    arms: list[ArmFindings]
    contrasts: dict[str, Estimate]
    grades: list[Grade]
    troubles: list[str]

    @property
    def plan(self) -> Plan:
        return self.registration.plan

    @property
    def complete(self) -> bool:
        return all(arm.colonies == len(self.plan.seed_list) for arm in self.arms)

    @property
    def caveats(self) -> list[str]:
        return [
            f"The colonies of the arm “{name}” learn from one another, so its interval leaves out "
            "the luck that they share."
            for name in self.plan.arms
            if self.plan.shares(name) and Settings.of(self.plan.settings_of(name)).arm == "pooled"
        ]

    @property
    def metrics(self) -> list[str]:
        return [name for name in METRICS if any(name in arm.means for arm in self.arms)]


def analyse(
    registration: Registration,
    results: Results,
    pools: Mapping[str, PoolSummary],
    troubles: list[str],
) -> Findings:
    plan = registration.plan
    arms = {name: _arm(plan, name, results[name], pools.get(name)) for name in plan.arms}
    contrasts = {
        f"{second} − {first}": difference
        for first, second in combinations(plan.arms, 2)
        if (difference := _difference(plan, results, plan.metric, second, first))
    }
    grades = [_grade(plan, results, each, arms[each.arm]) for each in plan.predictions]
    simulated = any(Settings.of(plan.settings_of(name)).simulated for name in plan.arms)
    return Findings(registration, simulated, list(arms.values()), contrasts, grades, troubles)


def _arm(
    plan: Plan, name: str, colonies: Mapping[int, Summary], pool: PoolSummary | None
) -> ArmFindings:
    # A score need not be a share, so it is shown only where the plan asks for it.
    asked = {plan.metric, *(each.metric for each in plan.predictions)}
    shown = [metric for metric in METRICS if metric != "best_score" or metric in asked]
    values = {metric: list(_values(colonies, metric).values()) for metric in shown}
    summaries = colonies.values()
    return ArmFindings(
        name,
        Settings.of(plan.settings_of(name)).model_name,
        len(colonies),
        values[plan.metric],
        {
            metric: intervals.mean(each).within(METRICS[metric].least, METRICS[metric].most)
            for metric, each in values.items()
            if each
        },
        sum(each.trials for each in summaries),
        sum(each.canonised for each in summaries),
        pool,
        sum(each.model_calls for each in summaries),
        Cost.total([each.cost for each in summaries]),
    )


def _values(colonies: Mapping[int, Summary], metric: str) -> dict[int, float]:
    values = {seed: METRICS[metric].of(summary) for seed, summary in sorted(colonies.items())}
    return {seed: value for seed, value in values.items() if value is not None}


def _difference(
    plan: Plan, results: Results, metric: str, arm: str, against: str | None
) -> Estimate | None:
    """One arm minus another, or minus zero if no other is named."""
    ours, (_, least, most) = _values(results[arm], metric), METRICS[metric]
    if against is None:
        return intervals.mean([*ours.values()]).within(least, most) if ours else None
    theirs = _values(results[against], metric)
    if plan.analysis == "welch":
        found = intervals.welch([*ours.values()], [*theirs.values()]) if ours and theirs else None
    else:
        differences = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
        found = intervals.mean(differences) if differences else None
    return found and found.within(least - most, most - least)


def _grade(plan: Plan, results: Results, prediction: Prediction, arm: ArmFindings) -> Grade:
    if prediction.expect in ("acts", "holds_back"):
        if arm.pool is None or not arm.colonies:
            return Grade(prediction, "undecided", "no decisions")
        right = arm.pool.acts == (prediction.expect == "acts")
        return Grade(prediction, "confirmed" if right else "refuted", f"the memory {arm.pool}")
    metric = prediction.metric or plan.metric
    found = _difference(plan, results, metric, prediction.arm, prediction.against)
    if found is None:
        return Grade(prediction, "undecided", f"no colony with a {metric}")
    margin = prediction.margin
    right, wrong = {
        "lower": (found.high < 0, found.low >= 0),
        "higher": (found.low > 0, found.high <= 0),
        "same": (
            -margin <= found.low and found.high <= margin,
            found.low > margin or found.high < -margin,
        ),
    }[prediction.expect]
    text = f"{found} points; could have seen {found.reach}"
    return Grade(prediction, "confirmed" if right else "refuted" if wrong else "undecided", text)
