import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from memory_service.evidence.meta import pool
from tests.evidence.meta.results import Trials, flat

AWKWARD = [
    ("counts", [[14], [20], [9], [20]]),
    ("counts", [[14, 2], [20, 2], [9, 0], [20, 2]]),
    ("counts", [[0, 0, 0], [20, 5, 90], [0, 0, 0], [20, 9, 30]]),
    ("counts", [[500_100_000, 14, 3], [10**9, 20, 9], [5 * 10**8, 9, 6], [10**9, 20, 9]]),
    ("means", [[1e-5, 3, 90], [1e-2, 5, 70], [50, 9, 4], [0, 1, -20], [0, 4, 90], [50, 9, 5]]),
    ("paired", [[24, 0, 3], [6, 0, 9], [200, 5, 0], [70, 5, 2]]),
]


def random_sets(rng):
    for count in (2, 3, 5, 12):
        n1, n0 = rng.integers(5, 500, (2, count))
        rates, sd = rng.uniform(0, 0.6, count), 10 ** rng.uniform(0, 1.5, count)
        yield "counts", [rng.binomial(n1, rates), n1, rng.binomial(n0, 0.2), n0]
        yield "means", [rng.standard_t(2, count), sd, n1, np.zeros(count), sd, n0]
        yield "paired", np.transpose([rng.multinomial(n, rng.dirichlet([1] * 4)) for n in n1])


def run_r(*arguments, text=""):
    return subprocess.run(["Rscript", *arguments], input=text, text=True, capture_output=True)


def test_random_and_awkward_sets_match_metafor():
    if (
        not shutil.which("Rscript")
        or run_r("-e", 'find.package(c("metafor", "jsonlite"))').returncode
    ):
        pytest.skip("put Rscript on PATH, with metafor and jsonlite (r-metafor, r-jsonlite)")
    sets = [*AWKWARD, *random_sets(np.random.default_rng(5))]
    request = [{"kind": kind, "columns": np.array(cells).tolist()} for kind, cells in sets]
    reply = run_r(Path(__file__).with_name("metafor_answers.R"), text=json.dumps(request))
    assert reply.returncode == 0, reply.stderr
    for (kind, columns), answer in zip(sets, json.loads(reply.stdout), strict=True):
        found, expected = flat(pool(getattr(Trials, kind)(*columns), "increase")), flat(answer)
        assert ("random_effects.tau2" in expected) == (len(columns[0]) > 1)
        # With no events metafor gives an interval of no width, where we give none.
        ours = {key: found[key] or 0 for key in expected}
        assert ours == pytest.approx({k: v or 0 for k, v in expected.items()}, rel=1e-5, abs=1e-14)
