import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena import ACTIONS, RULE_BOUNDS, Board, Bot, Game, Rules, Tool, make_board, play

quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)
seeds = st.integers(-(2**40), 2**40)
games = st.builds(
    Rules,
    size=st.integers(6, 24),
    wall_density=st.floats(0, 0.4),
    wall_length=st.integers(1, 16),
    hp=st.integers(1, 20),
    cooldown=st.integers(0, 6),
)


def after(first, second, starts, walls=()):
    game = Game(Rules(), Board(tuple(walls), starts))
    game.step(first, second)
    return [(each.cell, each.hp, each.cooldown) for each in game.fighters]


@pytest.mark.parametrize(
    ("first", "second", "starts", "cells"),
    [
        ("up", "down", ((5, 5), (9, 9)), [(5, 4), (9, 10)]),
        ("left", "right", ((5, 5), (9, 9)), [(4, 5), (10, 9)]),
        ("left", "down", ((0, 5), (9, 19)), [(0, 5), (9, 19)]),
        ("right", "up", ((1, 2), (2, 3)), [(1, 2), (2, 3)]),
        ("right", "left", ((5, 5), (7, 5)), [(5, 5), (7, 5)]),
        ("right", "left", ((5, 5), (6, 5)), [(5, 5), (6, 5)]),
        ("right", "right", ((5, 5), (6, 5)), [(5, 5), (7, 5)]),
    ],
    ids=["vertical", "horizontal", "edge", "wall", "one cell", "swap", "follow"],
)
def test_moves(first, second, starts, cells):
    assert [cell for cell, _, _ in after(first, second, starts, [(2, 2)])] == cells


@pytest.mark.parametrize(
    ("target", "answer", "hp"),
    [
        ((19, 5), "wait", 2),
        ((5, 0), "wait", 2),
        ((6, 6), "wait", 3),
        ((5, 9), "wait", 3),
        ((19, 5), "up", 3),
        ((19, 4), "down", 2),
    ],
    ids=["row", "column", "diagonal", "behind a wall", "steps out", "steps in"],
)
def test_shots_follow_moves_and_always_start_the_cooldown(target, answer, hp):
    shooter, victim = after("shoot", answer, ((5, 5), target), [(5, 8)])
    assert (shooter, victim[1]) == (((5, 5), 3, 5), hp)


def test_the_gun_rests_for_five_ticks_and_bots_can_die_together():
    game = Game(Rules(), Board((), ((0, 0), (0, 9))))
    hp = []
    while not game.knockout:
        game.step("shoot", "shoot")
        hp.append(game.fighters[0].hp)
    assert hp == [2] * 6 + [1] * 6 + [0]
    assert game.fighters[1].hp == 0


@quick
@given(seeds, games)
def test_maps_are_symmetric_and_connected(seed, rules):
    board, last = make_board(seed, rules), rules.size - 1
    assert {(last - x, last - y) for x, y in board.walls} == set(board.walls)
    (x1, y1), (x2, y2) = board.starts
    assert (x2, y2) == (last - x1, last - y1)
    assert x1 != x2
    assert y1 != y2
    unseen = {(x, y) for x in range(rules.size) for y in range(rules.size)} - set(board.walls)
    assert set(board.starts) <= unseen
    queue = [board.starts[0]]
    for x, y in queue:
        found = unseen & {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)}
        unseen -= found
        queue += found
    assert not unseen


def test_standard_maps_differ_and_have_their_share_of_walls():
    boards = [make_board(seed) for seed in range(-50, 50)]
    assert len(set(boards)) == 100
    assert all(80 <= len(board.walls) < 88 for board in boards)


@quick
@given(seeds, games)
def test_invariants_of_play(seed, rules):
    board, dice = make_board(seed, rules), random.Random(seed)
    game = Game(rules, board)
    exchanged = Game(rules, Board(board.walls, board.starts[::-1]))
    while game.tick < 200 and not game.knockout:
        before = [(each.cell, each.cooldown, each.shots) for each in game.fighters]
        actions = dice.choices(ACTIONS, k=2)
        game.step(*actions)
        exchanged.step(*actions[::-1])
        assert game.fighters == exchanged.fighters[::-1]
        assert game.fighters[0].cell != game.fighters[1].cell
        for seat, me in enumerate(game.fighters):
            (x, y), cooldown, shots = before[seat]
            assert me.cell not in board.walls
            assert all(0 <= at < rules.size for at in me.cell)
            assert abs(me.cell[0] - x) + abs(me.cell[1] - y) <= (actions[seat] in ACTIONS[:4])
            assert me.shots - shots == (actions[seat] == "shoot" and cooldown == 0)
            assert 0 <= me.cooldown <= rules.cooldown
            assert 0 <= me.hp == rules.hp - game.fighters[1 - seat].hits
            assert me.hits <= me.shots


def scripted(body):
    return Bot("a", f"function act({{ tick, me, enemy }}) {{ {body} }}")


IDLE = scripted("return 'wait';")
BROKEN = scripted("throw 'no';")
UNLOADABLE = Bot("a", "(")
AIMING = scripted("return me.x < enemy.x ? 'right' : me.x > enemy.x ? 'left' : 'shoot';")


@pytest.mark.parametrize(
    ("first", "second", "ticks", "winner", "reason", "strikes"),
    [
        (IDLE, IDLE, 300, None, "time", 0),
        (AIMING, IDLE, 300, 0, "knockout", 0),
        (IDLE, AIMING, 6, 1, "time", 0),
        (BROKEN, IDLE, 300, 1, "forfeit", 3),
        (BROKEN, BROKEN, 300, None, "forfeit", 3),
        (BROKEN, UNLOADABLE, 300, 0, "forfeit", 0),
        (UNLOADABLE, UNLOADABLE, 300, None, "forfeit", 0),
        (scripted("return tick < 2 ? 1 : 'wait';"), IDLE, 300, None, "time", 2),
    ],
)
def test_endings(first, second, ticks, winner, reason, strikes):
    result = play(first, second, 0, Rules(size=6, wall_density=0, ticks=ticks)).result
    assert (result.winner, result.reason, result.bots[0].strikes) == (winner, reason, strikes)
    assert result.score(0) + result.score(1) == 1


def test_traits_count_what_happened_and_not_what_was_asked():
    pacing = scripted("return tick % 2 ? 'wait' : me.x < 10 ? 'right' : 'left';")
    rules = Rules(wall_density=0, ticks=60)
    a, b = play(scripted("return 'shoot';"), pacing, 0, rules).result.bots
    assert (a.aggression, a.mobility, b.aggression, b.mobility) == (1, 0, 0, 0.5)
    pushing = play(scripted("return 'up';"), IDLE, 0, rules)
    assert pushing.result.bots[0].mobility == round(pushing.board.starts[0][1] / 60, 4)


def test_every_rule_has_bounds_that_are_enforced():
    assert set(RULE_BOUNDS) == set(Rules.__struct_fields__)
    for name, (least, greatest) in RULE_BOUNDS.items():
        for value in (least - 1, greatest + 1, float("nan"), "3", True):
            with pytest.raises(ValueError, match=f"{name} must be"):
                msgspec.structs.replace(Rules(), **{name: value})


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Tool("a b", ""), "JavaScript name"),
        (lambda: Bot("", ""), "printable"),
        (lambda: Bot("\x1b[2J", ""), "printable"),
        (lambda: Bot("a", "", (Tool("t", ""),) * 2), "two tools are named t"),
        (lambda: Bot("a", "", tuple(Tool(f"t{i}", "") for i in range(257))), "256 tools"),
        (lambda: play(IDLE, IDLE, 2**64), "seed"),
        (lambda: play(IDLE, IDLE, 1.5), "seed"),
    ],
)
def test_bad_arguments_are_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
