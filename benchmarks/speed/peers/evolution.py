"""OpenEvolve on the same task, run by the Python that has it: `… URL ITERATIONS FOLDER`."""

import sys
from pathlib import Path

from openevolve import run_evolution
from openevolve.config import Config, LLMModelConfig

EVALUATOR = """
import re

def evaluate(path):
    with open(path) as file:
        return {"combined_score": int(re.search(r"\\d+", file.read())[0]) / 1e6}
"""

if __name__ == "__main__":
    url, iterations, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    folder.mkdir()
    (folder / "start.py").write_text("x = 0\n")
    (folder / "evaluator.py").write_text(EVALUATOR)
    config = Config(diff_based_evolution=False, log_level="ERROR")
    config.evaluator.cascade_evaluation = False
    config.llm.api_base, config.llm.api_key = url, "none"
    config.llm.models = [LLMModelConfig(name="instant", api_base=url, api_key="none")]
    config.llm.__post_init__()
    result = run_evolution(
        folder / "start.py", folder / "evaluator.py", config, iterations, str(folder), cleanup=False
    )
    assert result.best_score > 0
