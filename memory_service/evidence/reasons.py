"""A decision in words that a person or a model can read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .effect import Interval
from .gate import Action, Case, Judgement, trades_failures
from .pool import Pool
from .profile import Segment
from .segments import NEARNESS, TOPIC
from .targets import KindEvidence

_WIDELY_DIFFERENT = 4.0
_FEWEST_REPEATS = 3
_NEARNESS = {
    "nearest": "on the tasks closest to its subject",
    "near": "on tasks fairly close to its subject",
    "far": "on tasks some way from its subject",
    "farthest": "on tasks far from its subject",
}


@dataclass(frozen=True)
class Finding:
    """What some evidence showed, ready to be put into words."""

    pool: Pool
    effect: Interval
    model: str
    metric: str

    def __str__(self) -> str:
        if not self.pool.own.by_agent:
            return f"No randomised evidence on {self.metric} for {self.model} yet."
        if self.effect.estimate is None:
            side = "without" if self.pool.own.sums.treated == 0 else "with"
            return f"Nothing to compare yet: {self._sources} on {self.model}, all {side} it."
        return f"{self.change} in {self._sources} on {self.model}."

    @property
    def change(self) -> str:
        estimate, low, high = self.effect
        estimate = estimate or 0.0
        verb = "fell" if estimate < 0 else "rose" if estimate > 0 else "changed"
        size = self._number(abs(estimate))
        change = f"{size} points" if self._is_yes_no else f"by {size}"
        if low is not None and high is not None:
            change += f" ({self._signed(low)} to {self._signed(high)})"
        return f"{self.metric} {verb} {change}"

    def _signed(self, value: float) -> str:
        """Treated minus control, as every page and table has it."""
        return f"{'+' if value > 0 else '−' if value < 0 else ''}{self._number(abs(value))}"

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


def place(segment: Segment, topic_label: str = "") -> str:
    """Where a segment is, as it would follow "it helps"."""
    name, label = segment
    if name == TOPIC:
        return f"on tasks about “{topic_label}”"
    return _NEARNESS[label] if name == NEARNESS else f"where {name} is {label}"


def local(where: str, action: Action, belief: float, finding: Finding) -> str:
    """What is proven or believed of one segment."""
    if action == "trial":
        return f"It probably {'helps' if belief > 0.5 else 'harms'} {where}, which is not proven."
    return f"It {'helps' if action == 'act' else 'harms'} {where}: {finding.change}."


def on_failure(label: str, effect: str, is_proven: bool, found: KindEvidence) -> str:
    """What it does to one kind of failure. `effect` is "prevents" or "causes"."""
    verb = effect if is_proven else f"may {effect.removesuffix('s')}"
    expected = found.given + found.score
    return (
        f"It {verb} the failure “{label}”: {found.given:,} of {found.count:,} came with it, "
        f"where chance would give {expected:,.0f}."
    )


def believed(belief: float) -> str:
    return f"Here it is {min(max(round(100 * belief), 1), 99)}% likely to help, which is no proof."


def explain(
    case: Case,
    judgement: Judgement,
    finding: Finding,
    more_tasks: int | None,
    by_segment: Sequence[str] = (),
    by_failure: Sequence[str] = (),
) -> str:
    if judgement.basis == "recent":
        since = f" Since then: {finding}" if finding.pool.own.by_agent else ""
        return (
            f"It stopped working: it once helped {finding.metric} on {finding.model}, but later "
            f"results turned against it, so it was retired.{since}"
        )
    pool = finding.pool
    sentences = [str(finding), _conclusion(case, judgement, finding)]
    if by_segment and judgement.action == "inert":
        sentences[1] = "On average, any benefit is too small to matter."
    elif judgement.is_doubted:
        sentences[1] = "It helps on average, but probably harms here."
    sentences += [*by_failure, *by_segment]
    if reruns := list(case.pool.reruns)[:3]:
        sentences.append(f"A rerun of {', '.join(reruns)} contradicts its first run.")
    if case.pool.is_being_rechecked:
        sentences.append("Outcomes with it have fallen lately, so it is being tested again.")
    if pool.trials >= 3 and pool.dispersion >= _WIDELY_DIFFERENT:
        sentences.append("Effects differ widely between trials, so a new task may not follow.")
    if pool.tasks and pool.episodes >= _FEWEST_REPEATS * max(len(pool.tasks), 5):
        tasks = counted(len(pool.tasks), "distinct task")
        sentences.append(f"The episodes ran on only {tasks}, so other tasks may not follow.")
    if by_task := pool.own.by_task:
        pairs, tasks = counted(round(by_task.pairs), "pair"), counted(round(by_task.tasks), "task")
        sentences.append(f"Audits ran {pairs} on {tasks}, and each task counts once.")
    if more_tasks is not None:
        sentences.append(f"Roughly {more_tasks:,} more tasks, half of them with it, may decide.")
    return " ".join(filter(None, sentences))


def _why_held_back(judgement: Judgement, finding: Finding) -> str:
    if judgement.guardrail is not None:
        return f"It is held back because it is proven to harm the guardrail {judgement.guardrail}."
    if judgement.loud_agent is not None:
        return (
            f"It is held back because the benefit rests on one agent, {judgement.loud_agent}, "
            "and the others do not see it."
        )
    return (
        f"It is held back because outcomes are arriving after the window of {finding.metric}, "
        "and those still missing could undo the benefit. Declare a longer window."
    )


def _conclusion(case: Case, judgement: Judgement, finding: Finding) -> str:
    if judgement.held_back:
        return _why_held_back(judgement, finding)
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
        case "act", "target":
            return (
                "It is not proven overall. Acting is a bet on its target, since no other failure "
                "is seen to take its place."
            )
        case "act", _:
            return "The benefit is proven."
        case "avoid", _:
            return "The harm is proven."
        case "inert", _:
            return "Any benefit is too small to matter."
    if trades_failures(case.pool):
        return "It seems to trade the failure that it was written for against others."
    return "" if finding.pool.own.sums.smaller_arm == 0 else "That could still be luck."
