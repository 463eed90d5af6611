import os
import re
from random import Random

import pytest

from colony import CrashError, run_python
from colony.models.simulated.schemes import Schemes, written
from colony.tasks.matmul import Matmul
from colony.tasks.matmul.verifier import verify

OUTER = Schemes().ideas("C = seven(")
INNER = Schemes().ideas("return seven(")
WINOGRAD = written(Schemes().ideas("rows[i]"))
WAKSMAN = """
def multiply(A, B):
    def paired(i, j, s):
        return sum((A[i][k] + s * B[k + 1][j]) * (A[i][k + 1] + s * B[k][j]) for k in (0, 2))

    plus = {(i, j): paired(i, j, 1) for i in range(4) for j in range(4)}
    extra = {(i, j): (plus[i, j] + paired(i, j, -1)) / 2 for i, j in plus if i * j == 0}
    return [[plus[i, j] - extra[i, 0] - extra[0, j] + extra[0, 0] for j in range(4)]
            for i in range(4)]
"""


def naive(term="a * b", before="pass"):
    return f"""
def multiply(A, B):
    {before}
    return [[sum({term} for a, b in zip(row, column)) for column in zip(*B)] for row in A]
"""


@pytest.mark.parametrize(
    ("source", "products", "needs_commuting"),
    [
        *((seed.source, 64, False) for seed in Matmul().seeds().values()),
        (written(OUTER), 56, False),
        (written(INNER), 56, False),
        (written(OUTER + INNER), 49, False),
        (WINOGRAD, 48, True),
        (WAKSMAN, 46, True),
        (naive("b * a"), 64, True),
        (naive("(3 * a) * (b * 0.5) / 1.5"), 64, False),
        (naive("math.prod([a, b])", "import math"), 64, False),
        (naive("((a + b) * (a + b) - (a - b) * (a - b)) / 4"), 128, True),
        (naive(before="unused = A[0][0] * B[0][0]"), 65, False),
        (
            naive(before="x = None or A[0][0]; n = max([1, 2]) if A and x is not None else 0"),
            64,
            False,
        ),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_right_schemes_are_counted_exactly(source, products, needs_commuting):
    scheme = verify(source)
    assert (scheme.products, scheme.needs_commuting) == (products, needs_commuting)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (naive("a + b"), "Wrong: C"),
        (naive("a * b * (1 + 1e-15)"), "Wrong: C"),
        (naive(before="A, B = B, A"), "Wrong: C"),
        (naive(before="A = A[:3]"), "4 rows of 4"),
        (naive("a * b if a else 0"), "branches"),
        (naive("a and a * b"), "branches"),
        (naive("a * b if a > 0 else a * b"), "branches"),
        (naive(before="zero = not A[0][0]"), "branches"),
        (naive(before="zero = 0 in A[0]"), "branches"),
        (naive(before="some = any(A[0])"), "branches"),
        (naive(before="some = bool(A[0][0])"), "branches"),
        (naive(before="some = list(filter(None, A[0]))"), "branches"),
        (naive(before="try: A[0][0] == 0\n    except TypeError: pass"), "branches"),
        (naive("((a + b) ** 2 - (a - b) ** 2) / 4"), "hides a product"),
        (naive("a / (1 / b)"), "hides a product"),
        (naive("a * b * a / a"), "multiplies a product"),
        (naive("(a * 2**64) * b // 2**64"), "hides a product"),
        (naive("a * int(b)"), "TypeError"),
        (naive("a * b * float('nan')"), "not finite"),
        (naive(before="for _ in range(6000): A[0][0] + B[0][0]"), "5,000 steps"),
        (naive(before="x = A[0][0] * 0 + 3\n    for _ in range(60): x = x * x"), "too large"),
        # Editing the notes that the sandbox takes only changes which scheme is checked.
        (naive("_step('+', a.place, b.place)"), "Wrong: C"),
        (naive("_Entry(10**6)"), "never worked out"),
        ("def multiply(A, B:", "SyntaxError"),
        ("x = 1", "multiply"),
    ],
    ids=lambda value: value[-20:],
)
def test_anything_else_is_rejected_with_its_cause(source, cause):
    with pytest.raises(CrashError, match=cause):
        verify(source)


def test_no_change_of_one_letter_in_strassens_identities_passes():
    source, rng = written(OUTER + INNER), Random(0)
    start, end = source.index("m1 = "), source.index("first = ")
    for letter in rng.sample(list(re.compile(r"\b[a-h]\b").finditer(source, start, end)), 6):
        other = rng.choice([each for each in "abcdefgh" if each != letter[0]])
        with pytest.raises(CrashError, match="Wrong"):
            verify(source[: letter.start()] + other + source[letter.end() :])


@pytest.mark.parametrize("mistake", Schemes.mistakes, ids=lambda mistake: mistake.error)
def test_the_simulators_mistakes_are_real(mistake):
    with pytest.raises(CrashError, match=mistake.error):
        verify(written(OUTER, [mistake]))


def test_python_gets_no_files_keys_or_network(tmp_path, monkeypatch, provider):
    (secret := tmp_path / "secret").write_text("hush")
    monkeypatch.setenv("COLONY_API_KEY", "hush")
    for code in (
        "open(path).read()",
        "open(path, 'w').write('x')",
        "from pathlib import Path; Path(path).read_text()",
        "import os; os.listdir(folder)",
        "import os; os.environ['COLONY_API_KEY']",
        "import os; os.getenv('COLONY_API_KEY')",
        "import socket",
        "import subprocess",
        "import urllib.request; urllib.request.urlopen(url, b'{}')",
    ):
        with pytest.raises(CrashError, match=r"Permission|not supported|No module"):
            run_python(code, path=os.fspath(secret), folder=os.fspath(tmp_path), url=provider.url)
    assert (secret.read_text(), provider.requests) == ("hush", [])


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True:\n    try: pass\n    except BaseException: pass", "more than 0.05 s"),
        ("while True: print('x')", "more than 0.05 s"),
        ("x = 'a' * 2**20\nwhile True: x += x", "more than 8 MB"),
        ("import time\nwhile True: time.sleep(1000)", "more than 0.05 s"),
        ("def f(): f()\nf()", "RecursionError"),
        ("#" * 100_001, "100,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_python_cannot_outlive_its_limits_or_leave_anything_behind(code, cause):
    with pytest.raises(CrashError, match=cause):
        run_python("left = 1", code, seconds=0.05, megabytes=8)
    with pytest.raises(CrashError, match="NameError"):
        run_python("left")
