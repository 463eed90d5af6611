"""The exact check of a scheme. It runs outside the sandbox, and trusts nothing from within.

Each value is expanded as a polynomial whose variables do not commute. So a scheme that passes is
right for every input, and the number of its products is a fact about the steps that were checked.
"""

import math
from collections import defaultdict
from fractions import Fraction
from itertools import product
from typing import Final, NamedTuple

from colony.errors import CrashError
from colony.tasks.matmul.tracing import Step, trace

_MOST_TERMS: Final = 200_000
_LARGEST_COEFFICIENT: Final = 2**256

Polynomial = dict[tuple[int, ...], int | Fraction]
"""The coefficient, never zero, of each ordered product of entries."""


class Scheme(NamedTuple):
    products: int
    additions: int
    needs_commuting: bool
    """If so it cannot be used on blocks, and so not recursively."""


def verify(source: str) -> Scheme:
    """Raises CrashError unless the `multiply(A, B)` in `source` is exactly right."""
    traced, expansion = trace(source), _Expansion()
    for step in traced.steps:
        expansion.perform(step)
    if [len(row) for row in traced.answer] != [4] * 4:
        raise CrashError("Wrong: the answer is not 4 rows of 4 entries")
    needs_commuting = False
    for row, column in product(range(4), repeat=2):
        found = expansion.at(traced.answer[row][column])
        wanted: Polynomial = {(4 * row + k, 16 + 4 * k + column): 1 for k in range(4)}
        if _commuted(found) != wanted:
            raise CrashError(f"Wrong: C[{row}][{column}] is not that entry of the product")
        needs_commuting |= found != wanted
    return Scheme(expansion.products, expansion.additions, needs_commuting)


class _Expansion:
    def __init__(self) -> None:
        self._values: list[Polynomial] = [{(entry,): 1} for entry in range(32)]
        self.products = self.additions = self._terms = 0

    def at(self, place: float) -> Polynomial:
        if not (isinstance(place, int) and 0 <= place < len(self._values)):
            raise CrashError("Refused: it uses a value that it never worked out")
        return self._values[place]

    def perform(self, step: Step) -> None:
        operation, left, right = step
        if operation == "number":
            value = _number(left)
        elif operation in "+-":
            value = self._sum(self.at(left), self.at(right), 1 if operation == "+" else -1)
        else:
            factor = self.at(right) if operation == "*" else _inverse(self.at(right))
            value = self._product(self.at(left), factor)
        if any(max(abs(c.numerator), c.denominator) > _LARGEST_COEFFICIENT for c in value.values()):
            raise CrashError("Refused: a constant is too large")
        self._values.append({term: factor for term, factor in value.items() if factor})

    def _sum(self, left: Polynomial, right: Polynomial, sign: int) -> Polynomial:
        self._spend(len(left) + len(right))
        self.additions += bool(left and right)
        return left | {term: left.get(term, 0) + sign * factor for term, factor in right.items()}

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self._spend(len(left) * len(right))
        degrees = _degree(left), _degree(right)
        if sum(degrees) > 2:
            raise CrashError("Refused: it multiplies a product by an entry")
        self.products += min(degrees) > 0
        result: Polynomial = defaultdict(int)
        for (first, a), (second, b) in product(left.items(), right.items()):
            result[first + second] += a * b
        return result

    def _spend(self, terms: int) -> None:
        self._terms += terms
        if self._terms > _MOST_TERMS:
            raise CrashError(f"Refused: it expands to more than {_MOST_TERMS:,} terms")


def _number(value: float) -> Polynomial:
    if isinstance(value, float) and not math.isfinite(value):
        raise CrashError("Refused: a constant is not finite")
    return {(): value if isinstance(value, int) else Fraction(value)}


def _inverse(divisor: Polynomial) -> Polynomial:
    if not divisor:
        raise CrashError("ZeroDivisionError: division by zero")
    if _degree(divisor):
        raise CrashError("Refused: it hides a product in a division by an entry")
    return {(): 1 / Fraction(divisor[()])}


def _degree(value: Polynomial) -> int:
    return max(map(len, value), default=0)


def _commuted(value: Polynomial) -> Polynomial:
    result: Polynomial = defaultdict(int)
    for term, factor in value.items():
        result[tuple(sorted(term))] += factor
    return {term: factor for term, factor in result.items() if factor}
