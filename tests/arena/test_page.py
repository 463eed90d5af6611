import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from arena import BASELINES, Bot, Tool, play, replay_page

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="install chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def watch(browser, tmp_path):
    """Opens a replay's page, which must then raise no error and fetch nothing."""
    page, path, trouble = browser.new_page(), tmp_path / "replay.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))

    def open_page(replay, fragment=""):
        path.write_text(replay_page(replay), encoding="utf-8")
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def duel():
    return play(BASELINES["hunter"], Bot("idle", "const act = () => 'wait'"), 4)


def test_it_plays_and_pauses(watch, duel):
    page = watch(duel, "#0")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#scrub")).not_to_have_value("0")
    page.keyboard.press("Home")
    page.wait_for_timeout(300)
    expect(page.locator("#clock")).to_have_text(f"0 / {duel.result.ticks}")
    expect(page.locator("#verdict")).to_be_hidden()
    page.select_option("#speed", "40")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#verdict")).to_be_visible(timeout=30_000)
    expect(page.locator("#verdict")).to_have_text(str(duel.result))


def test_space_plays_whichever_button_was_last_pressed(watch, duel):
    page = watch(duel, f"#{duel.result.ticks - 2}")
    page.get_by_role("button", name="Back one tick").click()
    page.keyboard.press("Space")
    expect(page.locator("#verdict")).to_be_visible(timeout=30_000)


def test_scrubbing_shows_each_position_as_the_rules_have_it(watch, duel):
    page = watch(duel, "#0")
    hits = 0
    for game in duel.positions():
        hunter, idle = game.fighters
        fired, hits = hunter.hits - hits, hunter.hits
        if fired or game.tick % 10 == 0:
            page.locator("#scrub").fill(str(game.tick))
            place = page.locator(".piece.seat-0").get_attribute("transform")
            assert place == "translate({} {})".format(*hunter.cell)
            assert page.locator("#bot-1 .hp i:not(.lost)").count() == idle.hp
            assert page.locator(".beam.hit").count() == fired
    assert hits == page.locator("#events button").count() == 3
    page.locator("#events button").first.click()
    assert page.locator("#bot-1 .hp .lost").count() == 1
    page.keyboard.press("ArrowLeft")
    assert page.locator("#bot-1 .hp .lost").count() == 0


def test_names_and_errors_stay_text(watch):
    markup = "</script></title><b id=injected>{{ 7 * 7 }}<!--"
    source = f"function act(state, lib) {{ lib.$(); throw '{markup}'; }}"
    page = watch(play(Bot(markup, source, (Tool("$", "function $() {}"),)), BASELINES["sentry"]))
    expect(page.locator("#bot-0 .strikes")).to_have_text("3 / 3")
    assert page.locator("#events button").first.inner_text().count(markup) == 2
    assert page.title().startswith(markup)
    assert page.locator("#injected").count() == 0
    assert page.locator(".tools").inner_text() == "lib.$ ×3"


def test_a_match_that_never_began(watch):
    page = watch(play(Bot("empty", ""), BASELINES["sentry"]))
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#events")).to_contain_text("empty does not load")
