import re

import pytest
from playwright.sync_api import expect

from lessonledger import Memory
from tests.search.samples import CLOSE, SYNONYM

AWKWARD = '<script>alert(1)</script> $x$ | =1+1 "><img src=x onerror=alert(2)>' + "w" * 90
HELPS = {"treated": (80, 100), "control": (50, 100)}
HARMS = {"treated": (20, 100), "control": (50, 100)}


def type_in(page, *fields):
    for place, text in enumerate(fields, 1):
        page.keyboard.type(text)
        page.keyboard.press("Enter" if place == len(fields) else "Tab")


def confirm(page, button, reason="Because."):
    page.get_by_role("button", name=button, exact=True).first.click()
    page.get_by_label("Reason").fill(reason)
    with page.expect_navigation():
        page.get_by_role("button", name="Confirm").click()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_fits_and_keeps_text_as_text(page, remote, project, width, scheme):
    odd = AWKWARD[:60]
    said = {"text": AWKWARD, "agent": odd, "conditions": {"k": odd}, "verdict": "hurt", "note": odd}
    remote.record_trials({**said, **HELPS, "family": odd, "model": m} for m in ("m", odd))
    remote.merge(remote.remember(AWKWARD + " again", tags=[odd]), AWKWARD, reason=odd)
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    paths = ["", "/lessons", "/lessons?q=script", "/lessons/les_1", "/lessons/les_1/evidence"]
    episode = remote.episode(AWKWARD, unit=odd, conditions={"k": odd})
    episode.report(False, failure=AWKWARD)
    paths += [
        "/lessons/les_1/reword",
        "/lessons/les_1/merge",
        "/playbook",
        "/changes",
        "/topics?model=m",
    ]
    paths += ["/episodes?model=m", f"/episodes/{episode.id}"]
    for path in [*paths, "/receivers", "/report?by=k", "/duplicates", "/log"]:
        assert page.goto(f"/projects/{project}{path}").ok
        expect(page.locator("[data-load]")).to_have_count(0)
        assert AWKWARD[: 8 if "topics" in path else None] in page.locator("main").text_content(), (
            path
        )
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_a_newcomer_is_shown_how_to_begin_and_the_code_works(page, remote, project):
    page.goto(f"/projects/{project}")
    exec(page.locator("pre").first.inner_text(), names := {})
    with names["memory"] as memory:
        assert memory.lesson(names["lesson"]).any_task
    remote.using(project="other").remember("So that there is a choice.")
    page.goto("/")
    page.get_by_role("link", name=project).click()
    expect(page.locator(".board .trial")).to_contain_text(names["lesson"].text)


def test_by_keyboard_from_search_to_pin_and_back(page, remote, project):
    remote.remember_all(["Read the walls.", "Mind the gap."])
    page.goto(f"/projects/{project}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("gap\n")
    page.wait_for_url("**/lessons?*")
    expect(page.locator(".lines .advice")).to_have_text(["Mind the gap."])
    page.locator(".lines .advice").press("Enter")
    page.get_by_role("button", name="Pin").press("Enter")
    type_in(page, "House rule.", "Ana")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    event = remote.events()[-1]
    assert (event["kind"], event["agent"], event["reason"]) == ("pin", "Ana", "House rule.")
    for button, action in (("Unpin", "trial"), ("Archive", "avoid"), ("Restore", "trial")):
        confirm(page, button)
        assert remote.should_act("Mind the gap.").action == action


def test_a_refusal_is_shown_and_a_trial_can_be_retracted(page, remote, project):
    remote.record_trial("A.", **HELPS)
    page.goto(f"/projects/{project}/lessons/les_1")
    remote.archive("A.")
    page.reload()
    remote.restore("A.")
    page.get_by_role("button", name="Restore").click()
    type_in(page, "It was a mistake.", "Ana")
    expect(page.get_by_role("alert")).to_contain_text("les_1 is not archived")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Its events").click()
    page.locator(".log li", has_text="with it").get_by_role("button").click()
    with page.expect_navigation():
        type_in(page, "A typo.", "Ana")
    expect(page.locator(".retracted")).to_contain_text("80/100 with it")
    assert remote.should_act("A.").evidence.trials == 0


def test_duplicates_are_confirmed_split_and_told_apart(page, remote, project, server):
    database = server.process.args[server.process.args.index("--db") + 1]
    with Memory.open(database, project=project) as with_encoder:
        with_encoder.remember_all([CLOSE, SYNONYM])
    page.goto(f"/projects/{project}/duplicates")
    confirm(page, "Different")
    assert (len(remote.lessons()), remote.duplicates()) == (2, [])
    remote.retract(remote.events()[-1]["seq"])
    page.reload()
    for button, lessons in (("Same", 1), ("Split", 2)):
        confirm(page, button)
        assert len(remote.lessons()) == lessons


def test_the_past_can_be_looked_at(page, remote, project):
    remote.record_trials({"text": "A.", **arms} for arms in (HELPS, HARMS, HARMS, HARMS))
    page.goto(f"/projects/{project}/lessons/les_1")
    expect(page.locator(".decision .badge")).to_have_text("Avoid")
    page.locator(".changes li", has_text="Follow").get_by_role("link").click()
    expect(page.locator(".decision .badge")).to_have_text("Follow")
    expect(page.locator(".trials tr")).to_have_count(1)
    expect(page.get_by_role("button", name="Pin")).to_have_count(0)
    page.get_by_label("As it was on").fill("2001-01-01T00:00")
    page.get_by_role("button", name="Look").click()
    expect(page.locator("main")).to_contain_text("was not known yet")


def test_the_saved_report_stands_alone_and_its_plot_agrees_with_its_table(
    page, remote, project, tmp_path
):
    remote.record_trials({"text": AWKWARD, **arms} for arms in (HELPS, HARMS, HELPS))
    page.goto(f"/projects/{project}/report")
    with page.expect_download() as download:
        page.get_by_role("link", name="HTML").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".subject")).to_have_text(AWKWARD)
    expect(page.locator(".card").first).to_have_css("border-radius", "14px")

    def middle(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2

    def value(text):
        return float(text.replace("−", "-"))

    ticks = [
        (middle(t), value(t.text_content())) for t in page.locator(".scale text:not(.side)").all()
    ]
    (x0, v0), (x1, v1) = ticks[0], ticks[-1]
    rows = page.locator(".trials tr").all()
    assert len(rows) == 3
    for row in rows:
        drawn = v0 + (middle(row.locator("rect")) - x0) * (v1 - v0) / (x1 - x0)
        assert drawn == pytest.approx(value(row.locator(".effect").inner_text()), abs=0.3)


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    page.emulate_media(color_scheme="dark")
    page.goto("/")
    assert brightness() < 50
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert brightness() > 200
