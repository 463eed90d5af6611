"""What the pages say, read as HTML, on SQLite and on PostgreSQL."""

import html
import re

import httpx
import numpy as np
import pytest

from memory_service.web.figures import ACTIONS
from tests.servers import Server

HELPS = {"treated": (80, 100), "control": (50, 100)}
HARMS = {"treated": (20, 100), "control": (50, 100)}


@pytest.fixture(scope="module")
def server(database):
    with Server(database, encoder="none") as running:
        yield running


@pytest.fixture
def get(server, project):
    with httpx.Client(base_url=server.url) as client:

        def fetch(path, status=200):
            answer = client.get(
                path if path.startswith("/projects/") else f"/projects/{project}{path}"
            )
            assert answer.status_code == status, answer.text
            assert "default-src 'none'" in answer.headers["content-security-policy"]
            return answer.text

        yield fetch


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def all_pages(get, path, label):
    while path:
        yield (page := get(path))
        link = re.search(rf'class="onward" href="([^"#]*)[^"]*">{label}', page)
        path = link and html.unescape(link[1])


def changes(page):
    found = re.findall(r'<li><span class="badge (\w+)">.*?as_of=(\d+)', page, re.DOTALL)
    return [(action, int(seq)) for action, seq in found]


def test_old_lessons_with_strong_evidence_are_on_the_overview_and_every_list_is_whole(get, memory):
    memory.record_trials([{"text": "Good.", **HELPS}, {"text": "Bad.", **HARMS}])
    memory.record_trial("Idle.", treated=(5000, 10**4), control=(5000, 10**4))
    lessons = memory.remember_all(f"Rule {number}." for number in range(230))
    memory.pin(lessons[0])
    memory.archive(lessons[1])
    memory.merge(lessons[100], lessons[101])
    follow, avoid = map(words, get("").split('<section class="card ')[2:4])
    assert re.search(r"Rule 0\..*pinned.*Good\.", follow)
    assert re.search(r"Rule 1\..*archived.*Bad\.", avoid)
    for action in ACTIONS:
        pages = all_pages(get, f"/lessons?action={action}", "Next page")
        listed = [id for page in pages for id in re.findall(r"/lessons/(les_\d+)", page)]
        assert sorted(listed) == sorted(each.lesson for each in memory.decisions(action=action))
    pages = all_pages(get, "/log", "Older events")
    seqs = [int(seq) for page in pages for seq in re.findall(r'id="event-(\d+)"', page)]
    assert seqs == [event["seq"] for event in reversed(memory.events())]


def test_a_long_log_is_pooled_only_when_that_is_asked_for(get, memory):
    memory.record_trials([{"text": "A.", **HELPS}] * 5_001)
    assert "Mantel-Haenszel" not in get("/report")
    assert "The other 4,961 trials" in get("/report?run=1")
    assert "Mantel-Haenszel" not in get("/lessons/les_1")
    assert "The other 4,977 trials" in get("/lessons/les_1/evidence")


def test_the_gain_is_estimated_until_a_holdout_measures_it(get, memory):
    memory.record_trial("Good.", **HELPS)
    assert "Gain so far Estimated +30.0 points" in words(get(""))
    for number in range(30):
        episode = memory.episode(holdout=0.5, key=f"e{number}")
        episode.report(bool(episode.lessons) and number % 4 > 0)
    assert f"Gain so far Measured +{100 * memory.gain().effect.estimate:.1f}" in words(get(""))


@pytest.mark.parametrize("family", [None, "f"])
def test_the_changes_of_decision_are_what_was_answered_at_the_time(get, memory, family):
    random = np.random.default_rng(4)

    def run(count, effect, texts):
        counts = random.binomial(40, [0.45 + effect, 0.45], (count, 2)).tolist()
        return memory.record_trials(
            {
                "text": texts[n % len(texts)],
                "family": family,
                "treated": (t, 40),
                "control": (c, 40),
            }
            for n, (t, c) in enumerate(counts)
        )

    run(1, 0.15, ["A."])
    run(14, 0.2, list("BCDEFG"))
    run(4, 0.3, ["A."])
    memory.retract(memory.archive("A."))
    memory.retest("A.")
    memory.merge(run(3, -0.3, ["Z."])[0].lesson, "A.")
    last = memory.pin("A.").seq
    answers = [memory.should_act("les_1", as_of=seq) for seq in range(1, last + 1)]
    turns = [
        (now.action, now.seq)
        for before, now in zip([None, *answers], answers, strict=False)
        if before is None or (before.action, before.basis) != (now.action, now.basis)
    ]
    assert changes(get("/lessons/les_1/evidence")) == turns
    assert len(turns) >= 7
    assert any(answer.basis == "family" for answer in answers) == bool(family)


def test_in_a_long_history_a_proof_and_a_retirement_are_placed_exactly(get, memory):
    slight = {"text": "A.", "treated": (3, 5), "control": (2, 5)}
    memory.record_trials([slight] * 1_200 + [{**slight, "treated": (0, 5)}] * 100)
    turns = changes(get("/lessons/les_1/evidence"))
    assert [action for action, _ in turns][:3] == ["trial", "act", "avoid"]
    for action, seq in turns[1:3]:
        answers = [memory.should_act("A.", as_of=at).action for at in (seq - 1, seq)]
        assert answers[0] != answers[1] == action


def test_every_wording_and_verdict_can_be_reached(get, memory):
    for number in range(25):
        agent = memory.using(agent=f"agent-{number}")
        lesson = agent.remember("A.")
        agent.record_verdict(lesson, "hurt", note=f"note-{number}", conditions={"map": "maze"})
    wordings = all_pages(get, f"/lessons/{lesson.id}", "More wordings")
    authors = {
        a for page in wordings for a in re.findall(r"agent-\d+", page.split('id="wordings"')[1])
    }
    verdicts = list(all_pages(get, f"/lessons/{lesson.id}", "Older verdicts"))
    assert (
        len(authors) == len({n for page in verdicts for n in re.findall(r"note-\d+", page)}) == 25
    )
    assert "Hurt agent-24 m note-24 map: maze" in words(verdicts[0])


def test_every_kind_of_event_and_metric_has_its_pages(get, memory):
    memory.record_trial("A.", paired=(24, 6, 200, 70))
    memory.record_trial(
        "A.", treated=(9, 2, 30), control=(12, 2, 30), metric="cost", goal="decrease"
    )
    memory.observe("It broke.")
    memory.episode("A task.").report(True, tokens=9)
    memory.episode().discard("No network.")
    memory.alias("old", "m")
    memory.retest(model="new", follows="m")
    memory.using(agent="mallory").remember("Suspect.")
    memory.quarantine("mallory")
    memory.require_approval()
    waiting = memory.remember("New.")
    log = words(get("/log"))
    for said in ("24 only with it", "9.00 (sd 2.00, n 30)", "“It broke.”", "came out 1, tokens 9"):
        assert said in log
    for metric in ("success", "cost", "tokens", "unknown"):
        for path in ("", "/lessons", "/lessons/les_1", "/receivers", "/report"):
            get(f"{path}?metric={metric}")
    assert "Awaits approval" in get(f"/lessons/{waiting.id}")
    assert "Restore" not in get(f"/lessons/{memory.should_act('Suspect.').lesson}")


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/lessons/les_9", 404, "'les_9' is not a lesson"),
        ("/lessons/les_1?as_of=soon", 422, "`as_of` is not a time"),
        ("/log?cursor=-1", 422, "cursor"),
        ("/lessons?q=a%00", 422, "NUL"),
        ("/report?where=<b>", 422, "key:value, not '<b>'"),
        ("/projects/a b", 422, "`project` must be"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(get, path, status, said):
    assert said in words(get(path, status))
