"""Quick tasks, and ways to look into a run."""

import json
import re
from itertools import count

from colony import Candidate, Evaluation
from colony.models.simulated.mistakes import MISTAKES
from colony.report.history import History
from colony.tasks.duel import Duel
from tests.provider import completion

ADVICE = "Never write boom."
TOY = "tests.colony.toys:Toy"
PROOFREADER = "tests.colony.toys:Proofreader"
#: The real arena, with no more than a short smoke test.
SMOKE = {"maps": 0, "rules": {"ticks": 6}, "library": False}


class Toy:
    """`x = N` scores N, and anything else is its own error."""

    brief = "Make x large."
    language = "text"
    trait_names = ("units", "nothing")

    def seeds(self):
        return {"zero": Candidate("x = 0")}

    def evaluate(self, candidate, rivals, rng):
        if not (number := re.fullmatch(r"x = (\d+)", candidate.source)):
            return Evaluation(error=candidate.source)
        return Evaluation(score=int(number[1]), traits=(int(number[1]) % 10 / 10, 0))


class Proofreader(Toy):
    """Finds the simulator's mistakes by eye, for tests that need thousands of children."""

    seeds = Duel.seeds

    def evaluate(self, candidate, rivals, rng):
        for mistake in MISTAKES:
            if mistake.code in candidate.source:
                return Evaluation(error=mistake.error)
        return Evaluation(score=rng.random(), traits=(rng.random(), rng.random()))


def pupil(crashes):
    """A model that writes a crash if `crashes(has the advice, number of the child)`."""
    numbers = count(1)

    def answer(request):
        prompt = request["messages"][-1]["content"]
        if prompt.startswith("An AI agent"):
            return completion(ADVICE)
        number = next(numbers)
        return completion("boom" if crashes(ADVICE in prompt, number) else f"x = {number}")

    return answer


def in_turn(*answers):
    """Each answer once, then the last for ever. A string is a reply's text."""
    waiting = [completion(each) if isinstance(each, str) else each for each in answers]
    return lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def attempts(folder):
    return History(folder).attempts


def journal(folder):
    lines = (folder / "journal.jsonl").read_text("utf-8").split("\n")[:-1]
    return [(line["key"], line["value"]) for line in map(json.loads, lines)]
