"""All that a lead does in a browser, with tokens, on PostgreSQL and two workers."""

import re

import pytest
from playwright.sync_api import expect

from lessonledger import Memory
from tests.servers import Server, new_token
from tests.web.test_in_a_browser import HARMS, HELPS, confirm

RULES = b"# Testing\n\n- Run the tests.\n- Keep commits small.\n"


@pytest.fixture(scope="module")
def place(postgres):
    database = postgres.new_database()
    with Memory.open(database, encoder="none"):
        secrets = {right: new_token(database, None, right) for right in ("read", "write")}
        return database, secrets | {"admin": new_token(database, None, "admin", agent="ana")}


@pytest.fixture(scope="module")
def server(place):
    with Server(place[0], "--workers", "2", encoder="none") as running:
        yield running


@pytest.fixture
def memory(place, project):
    with Memory.open(place[0], project=project, agent="ana", model="m", encoder="none") as opened:
        yield opened


@pytest.fixture
def go(page, place, project):
    def visit(path, right=None):
        if right:
            page.context.clear_cookies()
        page.goto(f"/projects/{project}{path}")
        if right:
            page.get_by_label("Token").fill(place[1][right])
            press(page, "Sign in")

    return visit


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def test_lessons_are_added_imported_reworded_and_merged(page, go, memory):
    go("/add", "admin")
    expect(page.get_by_label("Your name").first).to_have_value("ana")
    page.get_by_label("The lesson").fill("Quote the reference.")
    page.get_by_label("Any task").check()
    page.get_by_label("Only where").fill("repo")
    page.get_by_role("button", name="Add the lesson").click()
    expect(page.locator("main [role=alert]")).to_contain_text("key: value")
    page.get_by_label("Only where").fill("")
    press(page, "Add the lesson")
    added = memory.lesson("Quote the reference.")
    assert (added.any_task, added.agent) == (True, "ana")

    press(page, "Reword", "link")
    page.get_by_label("The new wording").fill("Quote the ticket's number.")
    page.get_by_label("Is out of date").check()
    press(page, "Keep the new wording")
    expect(page.locator("h1")).to_have_text("Quote the ticket's number.")
    assert memory.lesson(added).archived

    go("/import")
    files = page.get_by_label("The file")
    files.set_input_files({"name": "AGENTS.md", "mimeType": "text/plain", "buffer": RULES})
    for button, said, count in (
        ("Check it first", "Would import 2", 2),
        ("Import", "Imported 2", 4),
    ):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(said)
        assert len(memory.lessons()) == count
    assert memory.rule_files() == ["AGENTS.md"]
    files.set_input_files({"name": "trials.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"})
    page.get_by_role("button", name="Import").click()
    expect(page.locator("main [role=alert]")).to_contain_text("column")

    proven = memory.record_trial("Always quote a reference.", **HELPS).lesson
    go(f"/lessons/{proven}")
    press(page, "Merge", "link")
    page.locator("li", has_text="Quote the reference.").get_by_role("button").click()
    expect(page.locator("dialog")).to_contain_text(re.compile("is archived.*Quote the reference"))
    page.keyboard.press("Escape")
    page.get_by_label("Search lessons").fill("ticket's number")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    confirm(page, "Merge")
    expect(page.locator("h1")).to_have_text("Quote the ticket's number.")
    assert memory.should_act("Quote the ticket's number.").action == "act"


def test_the_overview_leads_to_all_that_needs_a_person(page, go, memory):
    memory.record_trial("Bad.", **HARMS)
    memory.pin("Bad.")
    memory.require_approval()
    waiting, stuck = memory.remember("New."), memory.episode("The one that hung.")
    for number in range(26):
        memory.episode(f"Task {number}.").report(number % 2 == 0)
    go("", "admin")
    confirm(page, "Start a holdout")
    expect(page.locator(".gain")).to_contain_text("10% of tasks get no lessons")
    press(page, "One open episode holds up 26 outcomes", "link")
    confirm(page, "Discard")
    assert memory.get_episode(stuck.id).status == "discarded"
    go("")
    press(page, "1 lesson to approve", "link")
    confirm(page, "Approve")
    confirm(page, "Unpin")
    assert not memory.lesson(waiting).awaits_approval
    go("")
    expect(page.locator("#needs")).to_contain_text("Nothing does.")
    expect(page.locator("#news")).to_contain_text("Now “Avoid”, after a correction")

    go("/playbook")
    page.get_by_label("Try a task").fill("Anything at all.")
    before = memory.verify().events
    press(page, "Show")
    expect(page.locator("#preview li", has_text="New.")).to_contain_text("Not tested yet.")
    assert memory.verify().events == before

    episodes = memory.episodes()
    go("/episodes")
    page.get_by_label("From (UTC)").fill(episodes[5].at.isoformat())
    page.get_by_label("To", exact=True).fill(episodes[10].at.isoformat())
    press(page, "Show")
    press(page, "Failed", "link")
    expect(page.locator(".tasks .named")).to_have_text(["Task 9.", "Task 7.", "Task 5."])
    confirm(page, "Set this span aside")
    aside = [each.id for each in memory.episodes(outcome="discarded")]
    assert aside == [stuck.id, *(each.id for each in episodes[5:11])]


def test_a_token_is_offered_only_what_it_may_do(page, go, memory, server, project):
    memory.record_trial("A.", **HARMS)
    memory.pin("A.")
    memory.require_approval()
    memory.remember("B.")
    episode = memory.episode("A task.")
    memory.episode("Another.").report(True)
    audit = memory.audit(["1", "2"], lambda task, _: task == "1", lessons=["A."], budget=4)
    paths = [
        "",
        "/lessons/les_1",
        "/review",
        "/log",
        "/episodes?since=1",
        f"/episodes/{episode.id}",
    ]
    paths += ["/add", "/import", "/lessons/les_1/reword", f"/audits/{audit.id}"]
    for right, offered in (("read", []), ("write", paths[5:9])):
        go("", right)
        found = []
        for path in paths:
            go(path)
            expect(page.locator(".visitor")).to_contain_text(f"with the right {right}")
            found += [path] * bool(page.locator("[data-correction], main [data-post]").count())
        assert found == offered
    go("", "read")
    refused = page.request.post(f"/projects/{project}/import", data={})
    assert refused.status == 403

    address = f"{server.url}/projects/{project}/lessons?model=m"
    page.goto(f"data:text/html,<a href='{address}'>From elsewhere</a>")
    page.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Lessons")
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")


def test_cancelling_a_slow_save_leaves_the_next_dialog_working(page, go, memory):
    memory.remember("A.")
    go("/lessons/les_1", "admin")
    held = []
    page.route("**/corrections", lambda route: held.append(route), times=1)
    page.get_by_role("button", name="Pin").click()
    page.get_by_label("Reason").fill("Slow.")
    page.get_by_role("button", name="Confirm").click()
    page.get_by_role("button", name="Cancel").click()
    confirm(page, "Archive")
    assert (len(held), memory.lesson("A.").archived) == (1, True)
