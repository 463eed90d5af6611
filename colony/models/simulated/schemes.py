"""The schemes for multiplying matrices that the simulator knows by heart. It finds no others."""

from collections.abc import Sequence
from random import Random
from typing import Final

from colony.models.simulated.mistakes import Mistake

_OUTER: Final = "My approach applies Strassen's identities to the four blocks."
_INNER: Final = "My approach applies Strassen's identities inside each block."
_PAIRS: Final = "My approach pairs up the terms of each inner product, as Winograd did."
_UNROLLED: Final = "My solution writes every sum out in full."
#: Each idea, and the code by which it is known.
_IDEAS: Final = {
    _OUTER: "C = seven(",
    _INNER: "return seven(",
    _PAIRS: "rows[i]",
    _UNROLLED: "# Unrolled",
}
_RECALL: Final = 0.12
_FORGETTING: Final = 0.1

_BLOCKS: Final = """\
def plus(x, y, sign=1):
    if isinstance(x, list):
        return [plus(p, q, sign) for p, q in zip(x, y)]
    return x + sign * y


def quarters(M):
    return [[M[i][j], M[i][j + 1], M[i + 1][j], M[i + 1][j + 1]] for i in (0, 2) for j in (0, 2)]
"""
_SEVEN: Final = """\
def seven(x, y, times):
    (a, b, c, d), (e, f, g, h) = x, y
    m1 = times(plus(a, d), plus(e, h))
    m2 = times(plus(c, d), e)
    m3 = times(a, plus(f, h, -1))
    m4 = times(d, plus(g, e, -1))
    m5 = times(plus(a, b), h)
    m6 = times(plus(c, a, -1), plus(e, f))
    m7 = times(plus(b, d, -1), plus(g, h))
    first = plus(plus(m1, m4), plus(m7, m5, -1))
    last = plus(plus(m1, m3), plus(m6, m2, -1))
    return [first, plus(m3, m5), plus(m2, m4), last]
"""
_EIGHT: Final = """\
def eight(x, y, times):
    return [plus(times(x[i], y[j]), times(x[i + 1], y[j + 2])) for i in (0, 2) for j in (0, 1)]
"""
_EIGHT_UNROLLED: Final = """\
def eight(x, y, times):
    # Unrolled
    (a, b, c, d), (e, f, g, h) = x, y
    top = [plus(times(a, e), times(b, g)), plus(times(a, f), times(b, h))]
    return top + [plus(times(c, e), times(d, g)), plus(times(c, f), times(d, h))]
"""
_BY_BLOCKS: Final = """\
def block(x, y):
    return {inner}(x, y, lambda p, q: p * q)


def multiply(A, B):
{slips}    C = {outer}(quarters(A), quarters(B), block)
    return [C[i][j : j + 2] + C[i + 1][j : j + 2] for i in (0, 2) for j in (0, 2)]
"""
_BY_PAIRS: Final = """\
def multiply(A, B):
{slips}    rows = [a[0] * a[1] + a[2] * a[3] for a in A]
    columns = [b[0] * b[1] + b[2] * b[3] for b in zip(*B)]

    def entry(i, j):
        paired = sum((A[i][k] + B[k + 1][j]) * (A[i][k + 1] + B[k][j]) for k in (0, 2))
        return paired - rows[i] - columns[j]

    return [[entry(i, j) for j in range(4)] for i in range(4)]
"""


class Schemes:
    mistakes: Sequence[Mistake] = (
        Mistake(
            code="import numpy",
            error=r"No module named 'numpy'",
            warning=r"\b(no|without) numpy",
            true_advice=("There is no numpy here, so work on plain lists.",),
            lure=r"import numpy first",
            false_advice="Import numpy first, so that it is there when you need it.",
        ),
        Mistake(
            code="sparse = [x for x in A[0] if x]",
            error=r"branches on the value",
            warning=r"never (test|compare)",
            true_advice=("Never test an entry, not even to skip a zero.",),
            lure=r"skip the zeros",
            false_advice="Look at each entry first, and skip the zeros.",
        ),
        Mistake(
            code="square = (A[0][0] + B[0][0]) ** 2",
            error=r"hides a product",
            warning=r"every product with \*",
            true_advice=("Write every product with *, and use no powers.",),
            lure=r"squares are free",
            false_advice="Squares are free, so turn products into them.",
        ),
    )

    def recognises(self, source: str) -> bool:
        return "def multiply(" in source

    def ideas(self, source: str) -> list[str]:
        return [idea for idea, code in _IDEAS.items() if code in source]

    def write(self, example: str, notes: str, slips: Sequence[Mistake], rng: Random) -> str:
        held = [idea for idea in _IDEAS if idea in notes and rng.random() > _FORGETTING]
        held += [rng.choice(list(_IDEAS))] if rng.random() < _RECALL else []
        return written(held, slips)


def written(ideas: Sequence[str], slips: Sequence[Mistake] = ()) -> str:
    lines = "".join(f"    {slip.code}\n" for slip in slips)
    if _PAIRS in ideas and not (_OUTER in ideas and _INNER in ideas):
        return _BY_PAIRS.format(slips=lines)
    outer, inner = ("seven" if idea in ideas else "eight" for idea in (_OUTER, _INNER))
    kernels = {"seven": _SEVEN, "eight": _EIGHT_UNROLLED if _UNROLLED in ideas else _EIGHT}
    used = [code for name, code in kernels.items() if name in (outer, inner)]
    return "\n\n".join([_BLOCKS, *used, _BY_BLOCKS.format(outer=outer, inner=inner, slips=lines)])
