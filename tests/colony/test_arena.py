"""The simulator, the library and the exam, in the real sandbox."""

import json
import re
from random import Random
from statistics import fmean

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
from colony.report.page import DECISIONS
from colony.seasons import Season
from colony.settings import Settings
from colony.tasks.duel import Duel
from colony.tasks.duel.bots import EXAM_MAPS, SEEDS, SPARRING, UNSEEN, bot_of, standalone
from memory_service.web import figures
from tests.colony.toys import PROOFREADER, in_turn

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
        assert (replay.result.winner == 0) == (record.wins > 0)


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
    page.get_by_text("Back to the report").click()
    assert "is a rating" in page.locator("header").inner_text()


def test_on_a_phone_each_decision_is_in_view_in_the_dashboards_words(out, page):
    summary = run_colony(out, task=PROOFREADER, generations=12, arm="naive")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((out / "report.html").as_uri())
    boxes = [tag.bounding_box() for tag in page.locator(".lessons .tag").all()]
    page.set_viewport_size({"width": 1280, "height": 720})
    assert len(boxes) == 2 * len(summary.lessons) > 0
    assert all(0 < box["x"] < box["x"] + box["width"] < 360 for box in boxes)
    assert DECISIONS == figures.ACTIONS


def test_the_archive_shows_scores_that_later_seasons_measured(bred):
    history = bred[2]
    *_, season = history.journal.under("season", Season)
    assert season.hall
    kept = [each for each in history.archive.members if each.name in season.standings]
    assert [each.evaluation for each in kept] == [season.standings[each.name] for each in kept]
    assert any(each.score != history.named[each.name].score for each in kept)


def test_a_child_plays_on_only_while_it_may_be_a_leader():
    duel = Duel(arena.Rules(ticks=20), maps=2)

    def matches(leaders_rating):
        leader = Child(name="a", number=1, status="scored", evaluation=Evaluation(leaders_rating))
        found = duel.evaluate(duel.seeds()["turret"], [leader, leader], Random(0))
        return found.wins + found.draws + found.losses

    assert (matches(3000), matches(0)) == (7, 28)


def test_a_lucky_elite_loses_its_lead_and_lends_the_hall_none_of_it():
    duel, idle = Duel(arena.Rules(ticks=40), maps=1), Candidate("const act = () => 'wait'")
    lucky = Child(
        name="lucky", number=1, status="scored", candidate=idle, evaluation=Evaluation(2500)
    )
    season = duel.plan_season(26, [lucky], Random(0))
    average = fmean([*SPARRING.values(), *SEEDS.values()])
    assert [each.name for each in season.hall] == ["lucky"]
    assert max(season.hall[0].score, season.standings["lucky"].score) <= average


def test_breeding_meets_no_held_out_opponent(tmp_path, monkeypatch):
    played, play = [], arena.play
    monkeypatch.setattr(arena, "play", lambda *match: played.append(match) or play(*match))
    run_colony(tmp_path, generations=3, maps=1, rules={"ticks": 2}, mistakes=0, report=False)
    chosen_on = {second.name for _, second, seed, _ in played if seed not in EXAM_MAPS}
    assert chosen_on.isdisjoint(UNSEEN)
    assert {second.name for _, second, _, _ in played} >= {*UNSEEN}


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
