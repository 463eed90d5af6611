"""The winners, on questions that had no part in breeding or choosing them."""

from collections.abc import Sequence
from typing import Final

from colony.exams import Exam, Winner
from colony.parts import Child
from colony.populations.pareto import front, rank
from colony.tasks.gsm8k.agent import Proctor
from colony.tasks.gsm8k.intervals import paired_difference, wilson
from colony.tasks.gsm8k.questions import Question

_LEADERS: Final = 3


def examine(proctor: Proctor, scored: Sequence[Child], unseen: Sequence[Question]) -> Exam:
    """The champion and the seed to beat are both named before any unseen question is asked."""
    leaders = front(scored, timed=False)[:_LEADERS]
    seeds = sorted((each for each in scored if each.number == 0), key=rank)
    finalists = {each.name: each for each in (*leaders, *seeds)}
    marks = {name: _sit(proctor, child, unseen) for name, child in finalists.items()}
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


def _sit(proctor: Proctor, child: Child, unseen: Sequence[Question]) -> list[bool | None]:
    """Whether each answer is right. None where the agent or the model failed."""
    asked = {f"unseen/{child.name}/{index}": each.text for index, each in enumerate(unseen)}
    answers = proctor.answers(child.candidate.source, asked)
    return [
        None if answer.error or answer.unanswered else question.is_answered_by(answer.text)
        for question, answer in zip(unseen, answers, strict=True)
    ]
