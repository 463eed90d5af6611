"""A decision in words that a person or a model can read."""

import math
from dataclasses import dataclass

from .effect import Interval
from .gate import Case, Judgement
from .pool import Pool

_WIDELY_DIFFERENT = 4.0


@dataclass(frozen=True)
class Finding:
    """What some evidence showed, ready to be put into words."""

    pool: Pool
    effect: Interval
    model: str
    metric: str

    def __str__(self) -> str:
        estimate, low, high = self.effect
        if estimate is None:
            return f"No randomised evidence on {self.metric} for {self.model} yet."
        if self.pool.own.sums.smaller_arm == 0:
            side = "without" if self.pool.own.sums.treated == 0 else "with"
            return f"Nothing to compare yet: {self._sources} on {self.model}, all {side} it."
        # The interval is given in the direction of the verb: "fell 5.9 points (2.4 to 9.4)".
        sign = -1 if estimate < 0 else 1
        verb = "fell" if estimate < 0 else "rose" if estimate > 0 else "changed"
        size = self._number(sign * estimate)
        change = f"{size} points" if self._is_yes_no else f"by {size}"
        if low is not None and high is not None:
            least, most = sorted((sign * low, sign * high))
            change += f" ({self._number(least)} to {self._number(most)})"
        return f"{self.metric} {verb} {change} in {self._sources} on {self.model}."

    @property
    def _is_yes_no(self) -> bool:
        return self.pool.own.log_ratios is not None

    def _number(self, value: float) -> str:
        if value == 0:
            return "0"
        if self._is_yes_no:
            return f"{100 * value:.1f}" if abs(value) >= 0.001 else f"{100 * value:.2g}"
        return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"

    @property
    def _sources(self) -> str:
        pool = self.pool
        kinds = [(pool.trials, "trial"), (pool.episodes, "episode")]
        runs = " and ".join(counted(number, noun) for number, noun in kinds if number)
        return f"{runs} by {counted(len(pool.own.by_agent), 'agent')}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def explain(case: Case, judgement: Judgement, finding: Finding, more_tasks: int | None) -> str:
    if judgement.basis == "recent":
        since = f" Since then: {finding}" if finding.effect.estimate is not None else ""
        return (
            f"It once helped {finding.metric} on {finding.model}, but later results turned "
            f"against it, so it was retired.{since}"
        )
    sentences = [str(finding), _conclusion(case, judgement, finding)]
    if finding.pool.trials >= 3 and finding.pool.dispersion >= _WIDELY_DIFFERENT:
        sentences.append("Effects differ widely between trials, so a new task may not follow.")
    if more_tasks is not None:
        sentences.append(f"Roughly {more_tasks:,} more tasks, half of them with it, may decide.")
    return " ".join(filter(None, sentences))


def _conclusion(case: Case, judgement: Judgement, finding: Finding) -> str:
    if judgement.guardrail is not None:
        return f"It is held back because it is proven to harm the guardrail {judgement.guardrail}."
    if judgement.loud_agent is not None:
        return (
            f"It is held back because the benefit rests on one agent, {judgement.loud_agent}, "
            "and the others do not see it."
        )
    if judgement.overdue:
        return (
            f"It is held back because outcomes are arriving after the window of {finding.metric}, "
            "and those still missing could undo the benefit. Declare a longer window."
        )
    match judgement.action, judgement.basis:
        case "act", "pinned":
            return "It is pinned, so it applies whatever the evidence says."
        case "avoid", "archived":
            return "It is archived, so it no longer applies."
        case "act", "family":
            return (
                f"It is not proven alone. Acting is a bet on its proven family, {case.kin.name}, "
                f"which makes it {min(math.floor(100 * case.belief), 99)}% likely to help."
            )
        case "act", _:
            return "The benefit is proven."
        case "avoid", _:
            return "The harm is proven."
        case "inert", _:
            return "Any benefit is too small to matter."
    return "" if finding.pool.own.sums.smaller_arm == 0 else "That could still be luck."
