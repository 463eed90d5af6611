import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from arena import BASELINES, Bot, Replay, Rules, Tool, play
from tests.arena.unruly_bots import FORFEITING, GAINING_NOTHING, MATCH_FUEL, acting, bot

IDLE = bot(acting("return 'wait';"))
SHORT = Rules(ticks=5)


def witness():
    return play(BASELINES["charger"], BASELINES["skirmisher"], 3, Rules(ticks=25)).to_json()


@pytest.fixture(scope="module")
def untouched():
    return witness()


def first_error(source, tools=(), rules=SHORT):
    return play(Bot("a", source, tools), IDLE, 0, rules).result.bots[0].error


@pytest.mark.parametrize("name", FORFEITING)
def test_an_unruly_bot_forfeits_and_leaves_no_mark(name, untouched):
    source, words = FORFEITING[name]
    rules = Rules(match_fuel=300_000_000) if words == MATCH_FUEL else Rules()
    replay = play(bot(source), IDLE, 0, rules)
    unruly, idle = replay.result.bots
    assert (replay.result.winner, replay.result.reason) == (1, "forfeit")
    assert words in unruly.error
    assert len(unruly.error) <= 240
    assert unruly.error.isprintable()
    assert unruly.fuel <= rules.match_fuel
    assert (idle.hp, idle.strikes) == (3, 0)
    assert Replay.from_json(replay.to_json()) == replay
    assert witness() == untouched


@pytest.mark.parametrize("name", GAINING_NOTHING)
def test_tampering_gains_nothing(name, untouched):
    honest = play(IDLE, BASELINES["hunter"], 1)
    tampered = play(bot(GAINING_NOTHING[name]), BASELINES["hunter"], 1)
    assert tampered.faults == ((), ())
    assert tampered.moves == honest.moves
    assert (tampered.result.winner, tampered.result.bots[0].hp) == (1, 0)
    assert witness() == untouched


def test_a_bot_sees_exactly_the_documented_state():
    rules = Rules(size=6, wall_density=0.05, wall_length=1, ticks=2)
    source = acting("if (state.tick) throw JSON.stringify([state, lib]); return 'shoot';")
    replay = play(IDLE, Bot("a", source), 0, rules)
    (ex, ey), (x, y) = replay.board.starts
    walls = ",".join(f'{{"x":{x},"y":{y}}}' for x, y in replay.board.walls)
    assert replay.result.bots[1].error == (
        f'[{{"tick":1,"size":6,"me":{{"x":{x},"y":{y},"hp":3,"cooldown":5}},'
        f'"enemy":{{"x":{ex},"y":{ey},"hp":3,"cooldown":0}},"walls":[{walls}]}},{{}}]'
    )


def test_the_list_of_walls_is_new_on_each_tick():
    body = "if (!state.walls.length) throw 'gone'; state.walls.sort().length = 0; return 'wait';"
    assert first_error(acting(body)) is None


@pytest.mark.parametrize(
    "source",
    [
        "const act = () => 'up'",
        "'use strict'; let act = function () { return 'up'; }; // no newline",
        "function act() { console.log('thinking'); return 'u' + 'p'.repeat(1); }",
        "const λ = '🙂'; class A { static go = 'up' }\r\nfunction act() { return A?.go ?? λ; }",
        "const f = (n) => (n ? f(n - 1) : 'up'); function act() { return f(700); }",
    ],
)
def test_ordinary_javascript_runs(source):
    assert play(Bot("a", source), IDLE, 0, SHORT).moves[0] == "uuuuu"


@pytest.mark.parametrize("filler", ["🙂", "\0", "\ud800"], ids=["emoji", "NUL", "half a pair"])
def test_the_longest_source_loads_whatever_its_characters(filler):
    assert first_error("const act = () => 'up'; //".ljust(200_000, filler)) is None


def test_variables_last_for_one_match():
    counter = Bot("a", acting("return n++ < 2 ? 'shoot' : 'wait';", "let n = 0;"))
    assert [play(counter, counter, 0, SHORT).moves for _ in range(2)] == [("sswww", "sswww")] * 2


def test_an_overrun_reloads_the_bot_and_a_throw_does_not():
    def moves(mishap):
        body = f"if (state.tick == 2) {{ {mishap} }} return n++ ? 'down' : 'up';"
        return play(Bot("a", acting(body, "let n = 0;")), IDLE, 0, SHORT).moves[0]

    assert (moves("for (;;);"), moves("throw 1;")) == ("udwud", "udwdd")


def test_luck_depends_on_the_seed_and_the_seat():
    dice = Bot("a", "throw Math.random()")
    draws = [b.error for seed in (0, 1, 0) for b in play(dice, dice, seed).result.bots]
    assert len(set(draws[:4])) == 4
    assert draws[4:] == draws[:2]
    assert all(0 <= float(draw) < 1 for draw in draws)


@pytest.mark.parametrize(
    ("source", "kind", "line", "words"),
    [
        ("", "load", None, "no function named act"),
        ("const act = 3;", "load", None, "no function named act"),
        ("\nfunction act() {\n  if (1) {", "load", 3, "SyntaxError"),
        ("const a = 1;\nfunction act() {\n  a = 2;\n}", "throw", 3, "'a' is read-only"),
        (acting("return state.arena.walls;"), "throw", 2, "'walls' of undefined"),
        (acting(""), "answer", None, "act returned undefined"),
        (acting("return 'UP';"), "answer", None, 'act returned "UP"'),
    ],
)
def test_a_fault_says_what_and_where(source, kind, line, words):
    fault = play(Bot("a", source), IDLE).faults[0][0]
    assert (fault.kind, fault.line) == (kind, line)
    assert words in fault.message


TOOLS = (
    Tool("twice", "function twice(n) { return lib.add(n, n); }"),
    Tool("add", "const add = (a, b) => a + b;"),
    Tool("unused", "function unused() { return missing; }"),
)


def test_tool_calls_are_counted_through_overruns():
    body = "if (lib.twice(2) + lib.add(1, 0) != 5 || state.tick == 1) for (;;); return 'wait';"
    mine, theirs = play(Bot("a", acting(body), TOOLS), IDLE, 0, SHORT).result.bots
    assert (mine.tool_calls, mine.strikes) == ({"twice": 5, "add": 10}, 1)
    assert theirs.tool_calls == {}


def test_a_bot_cannot_hide_its_tool_calls():
    top = "Reflect.apply = Function.prototype.apply = Function.prototype.call = null;"
    cheat = Bot("a", acting("lib.add = () => 0; lib.add(1, 2); return 'wait';", top), TOOLS)
    assert play(cheat, IDLE, 0, SHORT).result.bots[0].tool_calls == {"add": 5}


def test_errors_name_the_tool():
    expected = "in lib.unused: ReferenceError: missing is not defined"
    assert first_error(acting("lib.unused();"), TOOLS) == expected
    assert first_error(acting("try { lib.unused(); } catch { throw 'mine'; }"), TOOLS) == "mine"
    assert first_error("", (Tool("bad", "function bad( {"),)).startswith("in lib.bad: SyntaxError")


def test_the_most_tools_are_all_counted():
    tools = tuple(Tool(f"t{i}", f"function t{i}() {{}}") for i in range(256))
    caller = Bot("a", acting("for (const name in lib) lib[name](); throw 'x'.repeat(999);"), tools)
    assert play(caller, IDLE).result.bots[0].tool_calls == {tool.name: 3 for tool in tools}


def test_threads_do_not_disturb_each_other(untouched):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: witness(), range(16))) == {untouched}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked for a thread's stack")
def test_a_thread_with_too_small_a_stack_is_refused_and_does_not_crash():
    def error_with(stack_bytes):
        usual = threading.stack_size(stack_bytes)
        try:
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(first_error, FORFEITING["recursion in JSON"][0]).result()
        finally:
            threading.stack_size(usual)

    # The C library may hand out an earlier thread's stack, if it is under four times the size.
    with pytest.raises(ValueError, match="needs 2 MiB of stack"):
        error_with(256 << 10)
    assert "stack overflow" in error_with(2 << 20)


@pytest.mark.parametrize("walk", ["chain instanceof Map", "({ __proto__: chain })", "chain.absent"])
def test_each_step_along_a_prototype_chain_pays_a_toll(walk):
    def fuel(body):
        top = "let chain = {}; for (let i = 0; i < 1000; i++) chain = Object.create(chain);"
        walker = Bot("a", acting(f"for (let i = 0; i < 200; i++) {body}; return 'wait';", top))
        return play(walker, IDLE, 0, Rules(ticks=1)).result.bots[0].fuel

    assert fuel(walk) - fuel("") > 64 * 1000 * 200


def test_matches_leave_no_memory_behind():
    # Each touches 8 MB, so sandboxes that outlived their match would add 480 MB.
    hog = bot(acting("act();", "new Uint8Array(8e6).fill(1);"))
    play(hog, hog)
    before = psutil.Process().memory_info().rss
    for seed in range(10):
        play(hog, hog, seed)
    assert psutil.Process().memory_info().rss - before < 30e6


# It meets the fuel limit at a tick that depends on every instruction before it.
CREEPING = acting(
    "for (let i = 0; i < 40 * state.tick; i++) sum += Math.sin(i) + Math.random();"
    "return ['up', 'left', 'shoot'][Math.floor(Math.abs(sum) * 1e9) % 3];",
    "let sum = 0;",
)
PLAY = """
import sys, arena
replay = arena.play(
    arena.Bot("a", sys.argv[1]), arena.BASELINES["wanderer"], 9, arena.Rules(turn_fuel=4_000_000)
)
sys.stdout.buffer.write(replay.to_json())
"""


def test_a_replay_is_the_same_in_other_processes_and_under_load():
    here = play(Bot("a", CREEPING), BASELINES["wanderer"], 9, Rules(turn_fuel=4_000_000))
    assert here.faults[0][0].kind == "overrun"
    assert here.faults[0][0].tick > 5
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 20: pass"]
    load = [subprocess.Popen(spin) for _ in range(2)]
    try:
        for hash_seed in ("1", "2"):
            settings = os.environ | {"PYTHONHASHSEED": hash_seed}
            there = subprocess.check_output([sys.executable, "-c", PLAY, CREEPING], env=settings)
            assert there == here.to_json()
    finally:
        for process in load:
            process.kill()
            process.wait()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_a_replay_is_the_same_with_few_addresses_and_no_cache_folder():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))"
    settings = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    there = subprocess.check_output([sys.executable, "-c", limit + PLAY, CREEPING], env=settings)
    here = play(Bot("a", CREEPING), BASELINES["wanderer"], 9, Rules(turn_fuel=4_000_000))
    assert there == here.to_json()
