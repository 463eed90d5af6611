import json
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from colony import Candidate, CrashError, run_colony
from colony.experiments.games import _effects
from colony.models.simulated.crafts import Games as Craft
from colony.report.history import History
from colony.settings import Settings
from colony.tasks.games import Games
from lessonledger import Memory
from tests.colony.toys import TOY, journal

SMALL = {"size": 8, "ticks": 30, "cooldown": 3}
GAMES = Games(Settings(rules=SMALL, maps=1))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('{"ticks": 1}', "skill does not decide"),
        ('{"strikes": 9}', "may not be changed"),
        ('{"ticks": 5000}', "at most 600"),
        ('{"hp": 0}', "hp must be"),
        *((f'{{{each.code}\n"hp": 2}}', each.error) for each in Craft.mistakes),
    ],
)
def test_broken_and_unfit_games_are_not_kept(source, cause):
    with pytest.raises(CrashError, match=cause):
        GAMES.evaluate(Candidate(source), [], Random(0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"seats": [16, 1]}, "seats"), ({"styles": {"a": 0.9, "b": 0.8, "c": 0.1}}, "styles")],
)
def test_lopsided_games_are_not_kept(monkeypatch, change, cause):
    origin, same = GAMES.seeds()["origin"], Candidate("{}")
    fit = GAMES.evaluate(same, [], Random(0))
    fit.details.update(change)
    monkeypatch.setattr("colony.tasks.games._measured", lambda *_: fit)
    with pytest.raises(CrashError, match=cause):
        GAMES.evaluate(same, [], Random(0))
    assert GAMES.evaluate(origin, [], Random(0)).score == 0


def test_bots_tools_and_lessons_are_carried_with_the_game_as_a_condition(tmp_path):
    quick = {"maps": 0, "seed": 1, "report": False}
    old, new = tmp_path / "old", tmp_path / "new"
    before = run_colony(old, generations=40, rules={"ticks": 12, "size": 6, "hp": 1}, **quick)
    after = run_colony(new, generations=8, rules={"ticks": 6}, inherit=old, **quick)
    assert History(new).named["heir-1"].candidate in [c.candidate for c in History(old).children]
    assert before.tool_calls
    assert before.lessons
    assert {each.id for each in before.lessons} <= {each.id for each in after.lessons}
    assert all(
        f"lib.{name}(" in dict(journal(new))["call/mutate/1"]["prompt"]
        for name in before.tool_calls
    )
    with Memory.open(new / "memory.db", project="colony", encoder="none") as memory:
        games = [each.conditions["game"] for each in memory.episodes()]
        steps = [SimpleNamespace(condition=game) for game in (games[0], games[-1], "unplayed")]
        first, second, unplayed = _effects(memory, before.lessons[0].text, steps)
    assert len({first, second, unplayed}) == 3
    assert (games.count("hp=1 size=6 ticks=12"), games.count("ticks=6")) == (40, 8)
    old.rename(tmp_path / "gone")
    assert run_colony(new, generations=9, report=False).generations == 9
    with pytest.raises(ValueError, match="bred for arena"):
        run_colony(tmp_path / "other", task=TOY, inherit=new)


def test_games_are_bred_played_carried_and_resumed(colony):
    rules = [part for rule in SMALL.items() for part in ("--rule", "{}={}".format(*rule))]
    sizes = ("--games", 3, "--steps", 1, "--colonies", 1, "--generations", 1, "--maps", 1)
    command = ("games", *sizes, *rules, "--mistakes", 0, "--workers", 1, "--budget", "40calls")
    assert "A carried colony ends stronger" in colony(*command)
    descent = json.loads(Path("games/summary.json").read_text())
    heir = History(Path("games/game-1/carried/0"))
    assert heir.run.settings.rules == descent["steps"][1]["game"]["evaluation"]["details"]["rules"]
    assert heir.run.settings.inherit == str(Path("games/game-0/afresh").absolute())
    assert heir.run.settings.budget == "10calls"
    assert "Carried, or afresh" in Path("games/report.html").read_text()

    journals = {path: path.read_bytes() for path in Path("games").rglob("journal.jsonl")}
    Path("games/game-1/carried/0/summary.json").unlink()
    assert "another `games`" in colony(*command, "--games", 4, status=1)
    colony(*command)
    assert json.loads(Path("games/summary.json").read_text()) == descent
    assert {path: path.read_bytes() for path in journals} == journals
