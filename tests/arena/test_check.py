import pytest

from arena import BASELINES, Bot, Tool, check_bot, check_tool

GAP = Tool("gap", "function gap(a, b) { return Math.abs(a.x - b.x) + Math.abs(a.y - b.y); }")
EXAMPLE = "lib.near(state.me, state.enemy)"


def test_a_sound_bot_passes():
    check = check_bot(BASELINES["charger"], seeds=[0, 1])
    assert (check.ok, check.fault, len(check.replays)) == (True, None, 4)


def test_one_late_strike_fails_a_bot():
    check = check_bot(
        Bot("a", "const act = (s) => (s.me.hp == 2 && s.enemy.cooldown == 5) || 'wait'")
    )
    assert not check.ok
    assert check.replays[-1].faults[0] == (check.fault,)


def test_a_tool_may_use_the_library():
    near = Tool("near", "function near(a, b) { return lib.gap(a, b) < 3; }")
    assert check_tool(near, [GAP], example=EXAMPLE).ok
    assert check_tool(GAP, [GAP]).ok


@pytest.mark.parametrize(
    ("source", "example", "words"),
    [
        ("function near( {", None, "SyntaxError"),
        ("function far() {}", None, "no function named near"),
        ("function near(a, b) { return lib.gap(a, b); }", EXAMPLE, "not a function"),
        ("function near(a, b) { return cellOf(a, 20); }", EXAMPLE, "cellOf is not defined"),
        ("function near() { for (;;); }", EXAMPLE, "out of fuel"),
        ("function near() {}", "1 + 1", "never calls lib.near"),
        ("function near(a, b) { b.x = a.x; b.y = a.y; }", EXAMPLE, "changes the state"),
        ("function near() {} Array.prototype.some = () => true", None, "changes the state"),
    ],
)
def test_a_broken_tool_fails(source, example, words):
    fault = check_tool(Tool("near", source), example=example).fault
    assert words in fault.message
    assert fault.line is None
