"""The winners, on questions that had no part in breeding or choosing them."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Final

from colony.exams import Exam, Winner
from colony.parts import Child
from colony.populations.pareto import front, rank
from colony.tasks.gsm8k.agent import AgentRunner
from colony.tasks.gsm8k.questions import Question

Interval = tuple[float, float, float]
"""An estimate, and then the ends of its 95% interval."""

_LEADERS: Final = 3
_Z: Final = NormalDist().inv_cdf(0.975)


def examine(runner: AgentRunner, scored: Sequence[Child], unseen: Sequence[Question]) -> Exam:
    """The champion and the seed to beat are both named before any unseen question is asked."""
    leaders = front(scored, timed=False)[:_LEADERS]
    seeds = sorted((each for each in scored if each.number == 0), key=rank)
    finalists = {each.name: each for each in (*leaders, *seeds)}
    marks = {name: _sit(runner, child, unseen) for name, child in finalists.items()}
    baseline = seeds[0].name
    winners = [
        Winner(
            name=name,
            selected_on=finalists[name].score,
            right=right.count(True),
            failed=right.count(None),
            asked=len(right),
            accuracy=wilson(right.count(True), len(right)),
            baseline=baseline,
            gain=None if name == baseline else paired_difference(right, marks[baseline]),
        )
        for name, right in marks.items()
    ]
    return Exam(winners[0].name, winners[0].accuracy[0], winners=winners)


def _sit(runner: AgentRunner, child: Child, unseen: Sequence[Question]) -> list[bool | None]:
    """Whether each answer is right. None where the agent or the model failed."""
    asked = {f"unseen/{child.name}/{index}": each.text for index, each in enumerate(unseen)}
    answers = runner.answers(child.candidate.source, asked)
    return [
        None if answer.error or answer.unanswered else question.is_answered_by(answer.text)
        for question, answer in zip(unseen, answers, strict=True)
    ]


def wilson(right: int, asked: int) -> Interval:
    share, pull = right / asked, _Z**2 / asked
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return share, max(0.0, centre - margin), min(1.0, centre + margin)


def paired_difference(first: Sequence[bool | None], second: Sequence[bool | None]) -> Interval:
    """Bonett and Price's interval, which is Wald's with one disagreement added each way."""
    leads = Counter(bool(a) - bool(b) for a, b in zip(first, second, strict=True))
    size = len(first) + 2
    ahead, behind = (leads[1] + 1) / size, (leads[-1] + 1) / size
    centre = ahead - behind
    margin = _Z * math.sqrt((ahead + behind - centre**2) / size)
    gain = (leads[1] - leads[-1]) / len(first)
    return gain, max(-1.0, centre - margin), min(1.0, centre + margin)
