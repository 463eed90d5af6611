"""A task that takes no time: the score is the number in the source."""

import re

from colony import Candidate, Evaluation


class Trivial:
    brief = "Make x large."
    language = "python"
    trait_names = ("last digit", "last but one")

    def seeds(self):
        return {"start": Candidate("x = 0")}

    def evaluate(self, candidate, rivals, rng):
        x = int(re.search(r"\d+", candidate.source)[0])
        return Evaluation(score=x / 1e6, traits=(x % 10 / 10, x % 100 / 100))
