"""The simulator, the library and the exam, in the real sandbox."""

import json
import re
from random import Random

import pytest

import arena
from colony import Candidate, Child, Evaluation, run_colony
from colony.breeders.library import Library
from colony.journal import Journal
from colony.models.endpoint import Endpoint
from colony.models.metered import MeteredModel
from colony.models.simulated import mistakes
from colony.models.simulated.bots import Bot, _repertoire, lift_helper
from colony.report.history import History
from colony.settings import Settings
from colony.tasks.duel import Duel
from colony.tasks.duel.bots import bot_of, standalone
from tests.colony.toys import in_turn

DUEL = Duel(arena.Rules(ticks=30), maps=0)
GAP = "// Example: lib.gap(state.me, state.enemy)\nfunction gap(a, b) { return a.x - b.x; }"


@pytest.fixture(scope="module")
def bred(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bred")
    summary = run_colony(folder, generations=50, maps=1, rules={"ticks": 60}, mistakes=0.3)
    return folder, summary, History(folder)


def test_the_champion_beats_the_seeds_on_new_maps(bred):
    records = [each for each in bred[1].records if each.role == "seed"]
    assert len(records) == 3
    assert sum(each.wins for each in records) > sum(each.losses for each in records)


def test_the_folder_holds_what_the_manual_says(bred):
    folder, summary, _ = bred
    written = json.loads((folder / "summary.json").read_text())
    assert written["generations"] == written["children"] == 50
    assert {"crashes", "coverage", "model_calls", "cost"} < written.keys()
    assert arena.check_bot(arena.Bot.from_file(folder / "champion.js")).ok
    for record in summary.records:
        replay = arena.Replay.load((folder / record.replay).with_suffix(".json"))
        assert [bot.name for bot in replay.result.bots] == [summary.champion, record.opponent]


def test_tools_come_from_winners_and_their_calls_are_counted(bred):
    _, summary, history = bred
    assert 5 <= len(history.lifts) <= 20
    donors = [history.named[lift.donor].evaluation for lift in history.lifts]
    assert all(donor.wins > donor.losses for donor in donors)
    assert 0 < summary.top_tool_share < 1


def test_the_report_in_a_browser(bred, page):
    page.goto((bred[0] / "report.html").as_uri())
    assert page.locator(".archive .cell").count() == 36
    assert page.locator(".archive .filled").count() == round(36 * bred[1].coverage)
    assert page.locator("section > svg").count() == 5
    assert "Simulated" in page.locator(".notice").inner_text()
    page.get_by_text("Watch").first.click()
    assert page.locator("#board").is_visible()


def test_what_a_model_wrote_stays_text(toy_run, provider, out, page):
    hostile = "<img src=x> $\\frac$ {{ 1 + 1 }}"
    provider.answer = in_turn(hostile)
    toy_run(3, arm="naive", model="<img src=y>", report=True)
    page.goto((out / "report.html").as_uri())
    assert page.locator("img").count() == 0
    assert page.locator("main").inner_text().count(hostile) == 2


@pytest.mark.parametrize("mistake", mistakes.MISTAKES, ids=lambda mistake: mistake.error)
def test_each_mistake_crashes_for_real_and_only_its_own_advice_moves_it(mistake):
    source = Bot.parse(DUEL.seeds()["rusher"].source).write((), [mistake])
    assert re.search(mistake.error, DUEL.evaluate(Candidate(source), [], Random(0)).error)
    for advice in (*mistake.true_advice, mistake.false_advice):
        warned = [m for m in mistakes.MISTAKES if re.search(m.warning, advice, re.I)]
        lured = [m for m in mistakes.MISTAKES if re.search(m.lure, advice, re.I)]
        is_false = advice == mistake.false_advice
        assert (warned, lured) == (([], [mistake]) if is_false else ([mistake], []))


@pytest.mark.parametrize(("heed", "effect"), [(Settings().heed, -0.06), (0, 0)])
def test_the_simulator_has_the_labs_figures(heed, effect):
    settings, rng, children = Settings(heed=heed), Random(0), 4000
    crashes = {False: 0, True: 0}
    for child in range(children):
        advice = mistakes.advice(rng.choice(mistakes.MISTAKES).error, settings.superstition, rng)
        for told in crashes:
            crashes[told] += bool(mistakes.made(advice * told, settings, 1, Random(child)))
    assert crashes[False] / children == pytest.approx(0.6, abs=0.02)
    assert (crashes[True] - crashes[False]) / children == pytest.approx(effect, abs=0.015)


def test_every_rule_runs_and_every_helper_can_be_lifted():
    known, tools = _repertoire(), {}
    while source := lift_helper(known, tools, Random(0)):
        example, name = re.search(r"Example: (lib\.(\w+).*)", source).groups()
        tools[name] = source
        assert DUEL.check_tool(name, tools, example) is None
    plain, thrifty = Candidate(known.write((), ())), Candidate(known.write(tools, ()), tools)
    packed = Candidate(standalone(thrifty))
    hunter = arena.BASELINES["hunter"]
    replays = [arena.play(bot_of("a", each), hunter) for each in (plain, thrifty, packed)]
    assert replays[0].moves == replays[1].moves == replays[2].moves
    assert not replays[0].faults[0]


@pytest.mark.parametrize(
    ("reply", "objection"),
    [
        ("NONE", "no tool"),
        (GAP, "already has"),
        ("// Example: lib.f(state)\nfunction f(s) { return s.arena.walls; }", "undefined"),
        ("// Example: lib.f(state)\nfunction f(s) { for (;;); }", "fuel"),
        ("// Example: lib.f(state)\nfunction g() {}", "no function named f"),
        ("// Example: lib.é(state)\nfunction é() {}", "JavaScript name"),
        ("// Example: lib.f(state)\nfunction f(s) { return lib.gap(s.me, s.me); }", None),
    ],
)
def test_a_tool_is_checked_in_the_sandbox(tmp_path, provider, reply, objection):
    provider.answer = in_turn(GAP, reply)
    settings, journal = Settings(**provider.settings), Journal(tmp_path / "journal")
    library = Library(DUEL, MeteredModel(Endpoint(settings), settings, journal), journal)
    winner = Child(name="w", number=1, status="scored", evaluation=Evaluation(wins=1))
    for number in (1, 2):
        library.grow(number, [winner], Random(1))
    journal.close()
    assert list(library.used_by("lib.f(state)")) == ([] if objection else ["f", "gap"])
    assert (objection or "") in (tmp_path / "journal").read_text().splitlines()[-1]
