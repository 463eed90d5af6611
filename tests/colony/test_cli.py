import json
from pathlib import Path

import pytest

from tests.colony.toys import TOY, in_turn
from tests.provider import refusal

QUICK = ("--maps", 0, "--rule", "ticks=6", "--no-library", "--arm", "none")


def test_run_extend_report_and_rescore(colony):
    assert "1 generations on simulated" in colony("run", "--out", "run", "--generations", 1, *QUICK)
    assert "larger --budget" in colony(
        "run", "--out", "run", "--generations", 9, "--budget", "3calls"
    )
    settings = json.loads(Path("run/settings.json").read_text())["settings"]
    assert (settings["library"], settings["rules"], settings["maps"]) == (False, {"ticks": 6}, 0)
    Path("run/report.html").unlink()
    colony("report", "run")
    assert "budget of 3 calls" in Path("run/report.html").read_text()
    assert "evaluated again" in colony("rescore", "run", "--rule", "hp=1")


def test_a_simulated_run_that_shares_a_memory_is_told_to_take_a_seed(colony):
    shared = ("--generations", 0, "--memory", "shared.db", *QUICK)
    assert "its own --seed" in colony("run", "--out", "a", *shared)
    assert "its own --seed" not in colony("run", "--out", "b", "--seed", 1, *shared)


def test_a_refused_key_is_an_error_that_says_where_keys_go(colony, provider):
    provider.answer = in_turn(refusal(401, "Bad key"))
    real = ("--llm", provider.url, "--model", "m", "--task", TOY, "--price", "1,2.5")
    assert "COLONY_API_KEY" in colony("run", "--out", "run", *real, status=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--budget", "5"), "needs a unit"),
        (("--llm", "http://127.0.0.1/v1"), "go together"),
        (("--llm", "localhost", "--model", "m"), "http://"),
        (("--generations", -1), "generations"),
        (("--heed", "nan"), "heed"),
        (("--rule", "hp=0"), "hp must be"),
        (("--rule", "gravity=1"), "gravity"),
        (("--task", "no.such:Task"), "cannot be loaded"),
        (("--task", "json:JSONDecoder"), "lacks brief"),
        (("--project", "a b"), "project"),
        (("--memory", "localhost:8420"), "without its http://"),
    ],
)
def test_bad_settings_are_named_and_leave_no_folder(colony, options, cause):
    assert cause in colony("run", "--out", "run", *options, status=1)
    assert not Path("run").exists()


def test_other_files_are_not_overwritten(colony):
    Path("report.html").write_text("mine")
    assert "from elsewhere" in colony("run", "--out", ".", status=1)
    assert "not a run's folder" in colony("report", ".", status=1)
    assert Path("report.html").read_text() == "mine"
