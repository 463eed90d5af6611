"""Multiplying 4x4 matrices with few products, on two boards that are never compared."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Final

from colony.parts import Candidate, Child, Evaluation
from colony.prompts import render
from colony.tasks.matmul.verifier import verify

NAIVE: Final = 64
_MANY_ADDITIONS: Final = 240

_LOOPS: Final = """\
def multiply(A, B):
    C = [[0] * 4 for _ in range(4)]
    for i in range(4):
        for j in range(4):
            for k in range(4):
                C[i][j] += A[i][k] * B[k][j]
    return C"""
_COLUMNS: Final = """\
def multiply(A, B):
    return [[sum(a * b for a, b in zip(row, column)) for column in zip(*B)] for row in A]"""


class Matmul:
    language = "python"
    trait_names = ("additions", "needs commuting")

    def __init__(self) -> None:
        self.brief = render("matmul")

    def seeds(self) -> Mapping[str, Candidate]:
        return {"loops": Candidate(_LOOPS), "columns": Candidate(_COLUMNS)}

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        scheme = verify(candidate.source)
        return Evaluation(
            score=1 - scheme.products / NAIVE,
            board="commutative" if scheme.needs_commuting else "general",
            traits=(min(scheme.additions / _MANY_ADDITIONS, 1.0), float(scheme.needs_commuting)),
            details={"products": scheme.products, "additions": scheme.additions},
        )
