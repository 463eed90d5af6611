import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena import BASELINES, Bot, Replay, Rules, play

FORMAT_1 = Path(__file__).with_name("format_1_replay.json")
ERRATIC = Bot(
    "erratic",
    """const ANSWERS = ["up", "down", "left", "right", "shoot", "wait"];
    function act() { return ANSWERS[Math.floor(Math.random() * 6.2)]; }""",
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.sampled_from([ERRATIC, *BASELINES.values()]), st.integers(1, 80))
def test_the_moves_of_a_replay_give_its_result(seed, opponent, ticks):
    replay = play(ERRATIC, opponent, seed, Rules(size=8, ticks=ticks))
    assert replay.rejudge() == replay.result
    assert Replay.from_json(replay.to_json()).to_json() == replay.to_json()
    assert [game.tick for game in replay.positions()] == list(range(replay.result.ticks + 1))
    assert all(0 <= b.aggression <= 1 and 0 <= b.mobility <= 1 for b in replay.result.bots)


def test_format_1_still_opens_and_its_match_is_played_the_same():
    stored = Replay.load(FORMAT_1)
    again = play(ERRATIC, BASELINES["hunter"], stored.seed, stored.rules)
    assert stored.faults[0]
    assert (again.board, again.moves, again.faults) == (stored.board, stored.moves, stored.faults)


def test_a_replay_survives_an_editor(tmp_path):
    text = json.dumps(json.loads(FORMAT_1.read_bytes()), indent=2, sort_keys=True)
    (tmp_path / "r.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Replay.load(tmp_path / "r.json") == Replay.load(FORMAT_1)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda r: r.update(version=2, moves=None), "needs a newer lessonledger"),
        (lambda r: r["result"].update(winner=0), "do not give its result"),
        (lambda r: r.update(faults=[[], []]), "do not give its result"),
        (lambda r: r.update(moves=[moves + "w" for moves in r["moves"]]), "after the end"),
        (lambda r: r.update(moves=["w", "w"]), "before the end"),
        (lambda r: r.update(moves=["w", ""]), "more moves than"),
        (lambda r: r.update(moves=["?", "w"]), r"moves\[0\]"),
        (lambda r: r["board"].update(starts=[[0, 0], [10**18, 0]]), "off the board"),
        (lambda r: r["rules"].update(size=10**6), "size must be"),
        (lambda r: r.pop("board"), "board"),
    ],
)
def test_a_doctored_replay_is_refused(edit, words):
    replay = json.loads(FORMAT_1.read_bytes())
    edit(replay)
    with pytest.raises(ValueError, match=words):
        Replay.from_json(json.dumps(replay))


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b'{"a":' * 100_000, b" " * 5_000_000, b"\xff\xfe{\0"],
    ids=["empty", "list", "deep", "huge", "utf-16"],
)
def test_other_files_are_refused_by_name(data, tmp_path):
    (tmp_path / "other.json").write_bytes(data)
    with pytest.raises(ValueError, match=r"other\.json: not a replay"):
        Replay.load(tmp_path / "other.json")
