"""What the pages say, read as HTML, on SQLite and on PostgreSQL."""

import csv
import html
import io
import re

import httpx
import numpy as np
import pytest

from lessonledger import Memory
from memory_service.web.figures import ACTIONS
from tests.servers import Server

HELPS = {"treated": (80, 100), "control": (50, 100)}
HARMS = {"treated": (20, 100), "control": (50, 100)}
NEWER_PAGES = ("/topics", "/episodes", "/playbook", "/review", "/changes")


@pytest.fixture(scope="module")
def server(database):
    with Server(database, encoder="none") as running:
        yield running


@pytest.fixture
def get(server, project):
    with httpx.Client(base_url=server.url, headers={"accept": "text/html"}) as client:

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
        onward = re.search(rf'class="onward" href="([^"#]*)[^"]*">{label}', page)
        path = onward and html.unescape(onward[1])


def changes(page):
    found = re.findall(r'<li><span class="badge (\w+)">.*?as_of=(\d+)', page, re.DOTALL)
    return [(action, int(seq)) for action, seq in found]


def part(page, name):
    """The words of the first section with this id or class."""
    return words(re.search(rf'<section[^>]*[" ]{name}[" ].*?</section>', page, re.DOTALL)[0])


def link(page, label):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>(?:<svg.*?</svg>)?{label}', page)[1])


def listed(page):
    return re.findall(r'class="advice" href="[^"]*/lessons/(les_\d+)', page)


def test_pins_and_archives_hide_no_proof_and_every_count_and_list_is_whole(get, memory):
    memory.record_trials([{"text": "Good.", **HELPS}, {"text": "Bad.", **HARMS}])
    memory.record_trials({"text": f"Proven {n}.", **HELPS} for n in range(33))
    memory.record_trial("Idle.", treated=(5000, 10**4), control=(5000, 10**4))
    lessons = memory.remember_all(f"Rule {number}." for number in range(230))
    for lesson in (*lessons[:22], "Proven 0."):
        memory.pin(lesson)
    for lesson in (*lessons[21:43], "Proven 1."):
        memory.archive(lesson)
    memory.merge(lessons[100], lessons[101])
    overview = get("")
    assert "Proven" in part(overview, "card act")
    assert "Rule" not in part(overview, "card act")
    assert re.search(r"Bad\..*archived", part(overview, "card avoid"))
    for action, name in ACTIONS.items():
        expected = sorted(each.lesson for each in memory.decisions(action=action))
        pages = list(map(listed, all_pages(get, f"/lessons?action={action}", "Next page")))
        assert sorted(id for page in pages for id in page) == expected
        assert {len(page) for page in pages[:-1]} <= {30}
        assert f" {len(expected)} {name} " in words(overview)
    pages = all_pages(get, "/log", "Older events")
    seqs = [int(seq) for page in pages for seq in re.findall(r'id="event-(\d+)"', page)]
    assert seqs == [event["seq"] for event in reversed(memory.events())]


def test_a_harmful_pin_and_a_lesson_held_back_are_called_what_they_are(get, memory):
    memory.record_trials([{"text": "Bad.", **HARMS}, {"text": "Costly.", **HELPS}])
    memory.pin("Bad.")
    memory.declare_metric("crash", "decrease", guardrail=True)
    memory.record_trial("Costly.", metric="crash", **HELPS)
    overview = get("")
    assert "Nothing is known to do harm" not in overview
    assert "Bad." not in part(overview, "card act")
    for page in (overview, get("/lessons"), get("/review")):
        assert re.search(r"Bad\..{,40}pinned, but proven to harm", words(page))
        assert re.search(r"Costly\..{,40}held back: it harms crash", words(page))
    assert 'class="card decision avoid' in get("/lessons/les_1")
    assert "Harms pinned" in words(get("/receivers"))


def test_outcomes_that_wait_behind_an_open_episode_are_shown_as_waiting(get, memory):
    memory.remember("A.")
    stuck = memory.episode()
    for _ in range(30):
        memory.episode().report(True)
    assert "No model has tested" not in get("/lessons/les_1")
    assert f"Waiting for episode {stuck.id}" in get("/lessons/les_1")
    assert "30 outcomes waiting to count" in get("/lessons")
    assert "One open episode holds up 30 outcomes" in part(get(""), "needs")
    assert "It holds up 30 later outcomes" in get(f"/episodes/{stuck.id}")


def test_an_undecided_effect_is_shrunken_and_a_belief_is_kept_apart_from_proof(get, memory):
    memory.record_trial("Unlucky.", treated=(1, 5), control=(4, 5))
    memory.record_trial("Promising.", treated=(64, 100), control=(46, 100))
    assert memory.should_act("Unlucky.").effect.estimate == pytest.approx(-0.6)
    for path in ("", "/lessons", "/receivers"):
        shown = re.search(r"Unlucky\..*?([−+][\d.]+|\b0) ", words(get(path)))[1]
        assert -20 < float(shown.replace("−", "-")) <= 0
        assert "shrunken from −60.0" in words(get(path))
    assert "Promising." in get(link(get("/playbook"), "the lessons under test"))
    belief = memory.should_act("Promising.").belief
    assert f"Promising. Probably helps over all its tasks {belief:.0%}" in part(get(""), "unproven")
    assert "Promising." not in part(get(""), "card act")


def test_downloads_hold_what_the_screen_shows_and_say_what_that_is(get, memory):
    conditions = {"Map": "Maze", "size": 3}
    memory.record_trials([{"text": "A.", **HELPS, "conditions": conditions}] * 52)
    memory.record_trial("A.", **HELPS, conditions={"Map": "Open"})

    def rows(query):
        text = get(link(get(f"/report?{query}"), "↓ CSV")).removeprefix("\ufeff")
        return [row for row in csv.DictReader(io.StringIO(text)) if row["section"] == "trial"]

    assert (len(rows("")), len(rows("limit=7")), len(rows("as_of=2001-01-01"))) == (53, 7, 0)
    assert "Nothing had been logged by then" in get("/report?as_of=2001-01-01")
    assert len(rows(f"as_of={memory.events()[-1]['at'][:10]}")) == 53
    for typed in ("map: maze, SIZE: 3", "Map:Maze size:3", "map=maze and size=3"):
        found = rows(f"where={typed}&as_of=12")
        assert {(row["where"], row["as_of"]) for row in found} == {("Map:Maze and size:3", "12")}
        assert len(found) == 10
    assert "There is some where Map: Maze" in words(get("/report?where=map:mzae"))
    by_agent = get("/report?by=Agent")
    assert by_agent.index("By agent") < by_agent.index('class="trials"')


def test_a_past_view_has_nothing_of_today_and_looking_again_stays_put(get, memory):
    memory.remember("A.", tags=["early"])
    memory.remember("A.", tags=["late"], incumbent=True, any_task=True)
    past = get("/lessons/les_1?as_of=1")
    tags = set(re.findall(r'class="tag">([^<]*)', past))
    assert (tags, 'name="as_of" required value="1"' in past) == ({"early"}, True)
    assert {"late", "Already in use"} < set(
        re.findall(r'class="tag">([^<]*)', get("/lessons/les_1"))
    )
    shown = re.search(r"From tester, (.*? UTC)", past)[1]
    assert "As it stood at event" in get(f"/lessons/les_1?as_of={shown}")


def test_every_lesson_shows_a_decision_on_the_chosen_model_which_every_link_keeps(get, memory):
    memory.pin(untested := memory.remember("Pinned."))
    assert "Follow" in part(get(f"/lessons/{untested.id}"), "decision")
    memory.record_trial("A.", **HELPS)
    memory.record_trial("B.", model="other", **HELPS)
    memory.record_trial("B.", model="third", metric="cost", goal="decrease", **HELPS)
    page = get(f"/lessons/{memory.should_act('A.').lesson}?model=other")
    assert "other Keep testing" in part(page, "chosen")
    bar = re.search(r'<nav aria-label="Project">.*?</nav>', page, re.DOTALL)[0]
    for address in re.findall(r'href="([^"]*)"', bar):
        assert "model=other" in link(get(address), "Overview")
    assert '<option value="third">' in get("/report")
    assert "judged on cost" in get("?model=third")


def test_search_takes_an_id_keeps_its_filter_and_finds_nothing_for_gibberish(get, memory):
    memory.record_trials([{"text": "Mind the gap.", **HELPS}, {"text": "Jump the gap.", **HARMS}])
    memory.record_trial("Read the walls.", **HELPS)
    assert listed(get(link(get("/lessons?q=gap"), "Follow"))) == ["les_1"]
    assert listed(get("/lessons?q=LES_1")) == ["les_1"]
    assert listed(get("/lessons?q=zxqv")) == listed(get("/lessons?q=les_999")) == []


def test_a_lesson_that_no_episode_tries_says_why(get, memory):
    memory.remember("A.", scope={"repo": "shop"})
    for _ in range(10):
        memory.episode().report(True)
    assert "only for those whose conditions have repo: shop" in get("/lessons/les_1")


def test_models_can_be_sorted_by_each_one(get, memory):
    for model, order in (("m", "ABC"), ("n", "BCA")):
        for text, count in zip(order, (90, 50, 10), strict=True):
            memory.record_trial(text, model=model, treated=(count, 100), control=(50, 100))
    ids = {text: memory.should_act(text).lesson for text in "ABC"}
    assert listed(get(link(get("/receivers"), "n<"))) == [ids[text] for text in "BCA"]


def test_rules_are_shown_under_their_headings(get, memory):
    rule = {"text": "Copy a password.", "context": ["# Red flags"]}
    memory.import_items(files=[{"path": "AGENTS.md", "agent": "a", "rules": [rule]}])
    memory.record_trial("les_1", **HELPS)
    for path in ("", "/lessons", "/lessons/les_1", "/receivers", "/playbook", "/log", "/changes"):
        page = words(get(path))
        assert "Red flags › Copy a password." in page, path


def test_a_long_log_is_pooled_only_when_that_is_asked_for(get, memory):
    memory.record_trials([{"text": "A.", **HELPS}] * 5_001)
    assert "Mantel-Haenszel" not in get("/report")
    assert "The other 4,961 trials" in get("/report?run=1")
    assert "Mantel-Haenszel" not in get("/lessons/les_1")
    assert "The other 4,977 trials" in get("/lessons/les_1/evidence")


def test_the_gain_is_a_benefit_that_episodes_estimate_until_a_holdout_measures_it(get, memory):
    memory.declare_metric("crash", "decrease")
    memory.remember("Good.", any_task=True)
    memory.record_trial("Elsewhere.", metric="crash", **HARMS)
    memory.archive("Elsewhere.")
    assert "Too early to tell" in part(get(""), "gain")
    luck, helped = np.random.default_rng(1).random(260), []

    def work(numbers):
        for number in numbers:
            episode = memory.episode(metric="crash", key=f"e{number}")
            episode.report(bool(luck[number] < 0.8 - 0.5 * len(episode.lessons)))
            helped.append(0.5 * len(episode.lessons))

    work(range(200))
    overview = get("")
    low, high = map(
        float,
        re.search(r"Estimated \+.*Probably \+(\S+) to \+(\S+),", part(overview, "gain")).groups(),
    )
    assert low < 100 * np.mean(helped) < high
    crashes = sum(each.value for each in memory.episodes())
    assert f"Tasks 200 Overall {crashes / 200:.1%}" in part(overview, "progress")
    stretches = re.findall(r'href="([^"]*)">\s*<title>.* in (\d+) tasks', overview)
    for address, tasks in stretches:
        pages = all_pages(get, html.unescape(address), "Older episodes")
        assert sum(page.count('class="named clipped"') for page in pages) == int(tasks)
    assert sum(int(tasks) for _, tasks in stretches) == 200
    memory.set_holdout(0.5)
    work(range(200, 260))
    assert f"Measured +{-100 * memory.gain().effect.estimate:.1f} points less crash" in words(
        get("")
    )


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
        for path in ("", "/lessons", "/lessons/les_1", "/receivers", "/report", *NEWER_PAGES):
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
        ("/report?as_of=2027-13-01", 422, "Break down by"),
        ("/episodes?since=then", 422, "`since` is not a time"),
        ("/episodes?lesson=les_9", 404, "'les_9' is not a lesson"),
        ("/playbook?where=repo", 422, "key:value"),
        ("/nowhere", 404, "There is no page at this address"),
        ("/projects/a b", 422, "`project` must be"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(get, memory, path, status, said):
    memory.remember("A.")
    assert said in words(get(path, status))


def test_a_failure_that_some_lesson_prevents_asks_for_no_other(get, memory):
    memory.remember("Mention the restocking fee.", any_task=True)
    for number in range(80):
        episode = memory.episode(key=f"e{number}")
        episode.report(bool(episode.lessons), failure="It left out the fee.")
    assert memory.failures()[0].episodes >= 5
    assert "with no lesson" not in get("")
    assert "Mention the restocking fee." in part(get("/topics"), "failures")


def test_topics_and_failures_lead_to_their_tasks(get, database, project):
    tasks = {"refund": "I want a refund for my order.", "password": "I forgot my login password."}
    with Memory.open(database, project=project, model="m") as memory:
        lesson = memory.remember("Mention the restocking fee.", any_task=True)
        for number in range(120):
            kind = ("refund", "password")[number % 2]
            episode = memory.episode(tasks[kind], key=f"e{number}")
            passed = bool(episode.lessons) == (kind == "refund")
            episode.report(passed, failure=None if passed else f"Wrong {kind} answer.")
        episodes = memory.episodes()
        chances = [
            c.chance for c in memory.get_episode(memory.episode(tasks["refund"]).id).candidates
        ]
    page = get("/topics")
    cells = re.findall(r'class="cell heat-(\w+)[^>]*href="([^"]*)"', page)
    topics = {each.task: each.topic for each in episodes}
    helped = [int(address.rpartition("=")[2]) for tone, address in cells if tone == "good"]
    assert helped == [topics[tasks["refund"]]] != [topics[tasks["password"]]]
    failed = [e for e in episodes if e.topic == topics[tasks["refund"]] and not e.value]
    shown = get(link(page, f"{len(failed)} failed"))
    assert re.findall(r"/episodes/(ep_\w+)", shown) == [each.id for each in reversed(failed)]
    assert "No lesson yet" in part(page, "failures")
    assert "Against the failure" in get(link(page, "write one"))
    assert "Where it helps and harms" in get(f"/lessons/{lesson.id}")
    assert f"{chances[0]:.0%}" in part(get(f"/playbook?task={tasks['refund']}"), "preview")


def test_the_home_page_offers_a_choice_only_if_there_is_one(tmp_path):
    with Server(tmp_path / "memory.db", encoder="none") as server:
        assert "Nothing is here yet" in httpx.get(server.url).text
        with Memory(server.url, project="first") as memory:
            memory.remember("A.")
            assert httpx.get(server.url, follow_redirects=True).url.path == "/projects/first"
            memory.using(project="second").remember("A.")
        assert "Choose a project" in httpx.get(server.url).text
