"""Word problems as a task: a candidate is a smolagents program, and its score is its accuracy."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from random import Random
from statistics import fmean

import msgspec

from colony.bubblewrap import check_sandbox
from colony.errors import NoReplyError
from colony.exams import Exam
from colony.journal import Journal
from colony.models.metered import MeteredModel
from colony.parts import Candidate, Child, Evaluation
from colony.prompts import render
from colony.settings import Settings
from colony.tasks.gsm8k.agent import MOST_CALLS, AgentRunner, Answer
from colony.tasks.gsm8k.exam import examine
from colony.tasks.gsm8k.questions import read_questions


class WordProblems:
    language = "python"
    trait_names = ("model calls", "code length")

    def __init__(self, settings: Settings) -> None:
        if settings.data is None:
            raise ValueError("The task gsm8k needs `data`: a JSON Lines file of word problems")
        if settings.simulated and settings.breeder != "orchestrate":
            raise ValueError("The simulated model writes agents only for the breeder orchestrate")
        questions, wanted = read_questions(Path(settings.data)), settings.questions
        if len(questions) < wanted + settings.unseen:
            raise ValueError(
                f"{settings.data} has {len(questions):,} different questions, too few for "
                f"`questions` ({wanted:,}) and `unseen` ({settings.unseen:,})"
            )
        if find_spec("smolagents") is None:
            raise ValueError("The task gsm8k needs `pip install 'lessonledger[smolagents]'`")
        check_sandbox()
        Random(f"{settings.seed} questions").shuffle(questions)
        self._seen, self._unseen = questions[:wanted], questions[wanted:][: settings.unseen]
        self._settings = settings
        self._runner: AgentRunner | None = None
        self.brief = render("gsm8k", calls=MOST_CALLS, seconds=settings.agent_seconds)

    def connect(self, model: MeteredModel, journal: Journal) -> None:
        digest = hashlib.sha256(msgspec.json.encode([self._seen, self._unseen])).hexdigest()
        if journal.once("questions", str, lambda: digest) != digest:
            raise ValueError(f"The questions in {self._settings.data} have changed since this run")
        self._runner = AgentRunner(self._settings, model, journal)

    def seeds(self) -> Mapping[str, Candidate]:
        folder = Path(__file__).parent / "seeds"
        names = ("plain", "critic", "consensus")
        return {name: Candidate((folder / f"{name}.txt").read_text("utf-8")) for name in names}

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        """One error ends it, so nothing more is spent on a broken agent."""
        sitting = f"{rng.getrandbits(48):012x}"
        asked = {f"{sitting}/{index}": each.text for index, each in enumerate(self._seen)}
        answers: list[Answer] = []
        with closing(self._connected().answers(candidate.source, asked)) as coming:
            for answer in coming:
                if answer.error is not None:
                    return Evaluation(error=answer.error)
                answers.append(answer)
        return self._marked(answers, candidate)

    def consult(self, candidate: Candidate, request: str, key: str) -> str:
        (answer,) = self._connected().answers(candidate.source, {key: request})
        if trouble := answer.error or answer.unanswered:
            raise NoReplyError(trouble)
        return answer.text

    def examine(
        self, scored: Sequence[Child], members: Sequence[Child], folder: Path
    ) -> Exam | None:
        return examine(self._connected(), scored, self._unseen) if self._unseen else None

    def _connected(self) -> AgentRunner:
        if self._runner is None:
            raise ValueError("Agents cannot be evaluated without model calls, so only in a run")
        return self._runner

    def _marked(self, answers: Sequence[Answer], candidate: Candidate) -> Evaluation:
        marks = zip(self._seen, answers, strict=True)
        right = sum(question.is_answered_by(answer.text) for question, answer in marks)
        calls = fmean(each.calls for each in answers)
        length = min(1.0, len(candidate.source) / 3_000)
        # A question that the model left unanswered would make the agent look cheap.
        whole = [each for each in answers if each.unanswered is None] or answers
        return Evaluation(
            score=right / len(answers),
            traits=(math.log1p(calls) / math.log1p(MOST_CALLS), length),
            wins=right,
            losses=len(answers) - right,
            details={
                "tokens": fmean(each.tokens for each in whole),
                "seconds": fmean(each.seconds for each in whole),
                "estimated": any(each.estimated for each in answers),
                "unanswered": sum(each.unanswered is not None for each in answers),
            },
        )
