import re
import sys
from pathlib import Path

import numpy as np
import pytest

from colony import Evaluation, run_colony
from colony.report.history import History
from tests.colony.toys import TOY, Toy
from tests.shared_data import REPOSITORY


@pytest.mark.parametrize("breeder", ["mutate", "merge"])
def test_the_manuals_example_improves(tmp_path, monkeypatch, breeder):
    manual = (REPOSITORY / "docs/lab/tasks.md").read_text()
    example = re.search(r"```python\n(# sine\.py.*?)```", manual, re.S)[1]
    assert len(example.splitlines()) <= 20
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("sine.py").write_text(example)
    size = {"generations": 24} if breeder == "mutate" else {"generations": 4, "population": 8}
    summary = run_colony("run", task="sine:Sine", breeder=breeder, arm="none", report=False, **size)
    assert summary.best_score > History(Path("run")).scored[0].score


def test_a_task_whose_seed_fails_says_why_and_can_be_mended(out, monkeypatch):
    def run(result):
        monkeypatch.setattr(Toy, "evaluate", lambda *_: result)
        return run_colony(out, task=TOY, generations=1, arm="none", report=False)

    with pytest.raises(ValueError, match="must give an Evaluation"):
        run(0.5)
    with pytest.raises(ValueError, match="not a finite number"):
        run(Evaluation(score=float("nan")))
    assert run(Evaluation(score=np.float32(0.5))).best_score == 0.5
