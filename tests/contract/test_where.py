"""Lessons are given where they help, and what is known of that can be asked."""

import random

import pytest

from lessonledger import InvalidInputError, Memory, NotFoundError
from memory_service.service.events import rebuild_views
from memory_service.service.redaction import redact
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.loading import ModelUnavailableError

GOOD = {"treated": (80, 100), "control": (40, 100)}
BAD = {"treated": (10, 100), "control": (50, 100)}
GROSS = "Report gross amounts."
TASKS = {
    "revenue": ["What was our revenue in {}?", "Total the sales revenue for {}."],
    "refunds": ["How many refunds were paid in {}?", "List the refunds issued in {}."],
    "logins": ["Which users could not log in during {}?", "Count the failed logins in {}."],
}
MONTHS = ["May", "June", "July"]


def task(kind, luck=random):
    return luck.choice(TASKS[kind]).format(luck.choice(MONTHS))


def chances(memory, task=None, **options):
    episode = memory.get_episode(memory.episode(task, **options).id)
    memory.discard_episode("Only a look.", episode=episode.id)
    return {each.lesson: each.chance for each in episode.candidates}


def ids(lessons):
    return {lesson.id for lesson in lessons}


def project_of(memory):
    return memory._transport.service.project(memory.project)


@pytest.fixture
def reader(tmp_path):
    """A memory with the real encoder."""
    with Memory.open(tmp_path / "m.db", agent="tester", model="m") as memory:
        yield memory


@pytest.fixture(scope="module")
def analyst(tmp_path_factory):
    """One lesson makes revenue questions, ruins refunds, and does nothing for logins."""
    with Memory.open(tmp_path_factory.mktemp("where") / "m.db", agent="a", model="m") as memory:
        memory.remember(GROSS, any_task=True)
        luck, rates = random.Random(0), {"revenue": (0.05, 0.95), "refunds": (0.95, 0.05)}
        for number in range(600):
            kind = luck.choice(list(TASKS))
            with memory.episode(task(kind, luck), key=f"task-{number}") as episode:
                episode.report(luck.random() < rates.get(kind, (0.5, 0.5))[bool(episode.lessons)])
        yield memory


class TestTopics:
    def test_a_lesson_is_given_where_it_helps_and_not_where_it_harms(self, analyst):
        assert [*chances(analyst, "What was our revenue in March?").values()] == [0.95]
        assert sum(chances(analyst, "How many refunds were paid in March?").values()) <= 0.01

    def test_a_question_can_name_a_task_or_a_topic(self, analyst):
        revenue, refunds = (analyst.should_act(GROSS, task=task(k)) for k in ("revenue", "refunds"))
        assert revenue.belief > 0.95 > 0.05 > refunds.belief
        assert [*map(bool, (analyst.should_act(GROSS), revenue, refunds))] == [True, True, False]
        assert analyst.playbook(task=task("revenue")).lessons
        assert not analyst.playbook(task=task("refunds")).lessons
        topic = next(each for each in analyst.topics() if "revenue" in each.label)
        assert analyst.should_act(GROSS, topic=topic).belief > 0.95
        with pytest.raises(NotFoundError, match="no topic 99"):
            analyst.should_act(GROSS, topic=99)
        with pytest.raises(InvalidInputError, match="not both"):
            analyst.should_act(GROSS, topic=topic, task="Anything")

    def test_a_decision_and_a_report_say_where(self, analyst):
        decision = analyst.should_act(GROSS)
        sides = {(each.belief > 0.5, "revenue" in each.label) for each in decision.segments}
        assert sides == {(True, True), (False, False)}
        assert "helps on tasks about “" in decision.reason
        assert "harms on tasks about “" in decision.reason
        assert analyst.report(GROSS).groups[0].segments == decision.segments

    def test_the_commands_say_where(self, analyst, cli, tmp_path_factory):
        [file] = tmp_path_factory.getbasetemp().glob("where[0-9]*/m.db")
        store = ("--db", file, "--model", "m")
        [line] = [each for each in cli("topics", *store).splitlines() if "revenue" in each]
        assert "helps on tasks about" in cli("ask", GROSS, *store)
        assert cli("ask", GROSS, "--topic", line.split()[0], *store).startswith("act: On tasks")
        assert GROSS in cli("playbook", "--task", task("revenue"), *store)
        assert GROSS not in cli("playbook", "--task", task("refunds"), *store)
        assert "Where it helps and harms" in cli("report", GROSS, *store)

    def test_topics_count_their_episodes(self, analyst):
        topics, episodes = analyst.topics(), analyst.episodes()
        for topic in topics:
            own = [each for each in episodes if each.topic == topic.id]
            values = [each.value for each in own[-200:] if each.value is not None]
            assert topic.episodes == len(own)
            assert topic.mean == pytest.approx(sum(values) / len(values))
            assert set(topic.examples) <= {each.task for each in own}

    def test_a_new_model_starts_from_what_is_believed_but_with_no_evidence(self, analyst):
        new = analyst.using(model="new")
        assert sum(chances(new, task("revenue")).values()) == 0.8
        assert sum(chances(new, task("refunds")).values()) < 0.1
        assert new.should_act(GROSS, task=task("revenue")).evidence.episodes == 0
        assert new.playbook(task=task("revenue")).lessons == []

    def test_a_rebuild_and_the_past_need_no_model(self, analyst, monkeypatch):
        before = analyst.should_act(GROSS), analyst.topics()
        monkeypatch.setattr(Encoder, "encode", None)
        rebuild_views(project_of(analyst))
        assert (analyst.should_act(GROSS), analyst.topics()) == before
        analyst.declare_metric("seconds", "decrease")
        assert analyst.should_act(GROSS, as_of=before[0].seq) == before[0]


def test_shared_instructions_do_not_hide_what_tasks_are_about(reader):
    rules = " ".join(f"Rule {n}: keep the {w} tidy." for n, w in enumerate("abcdefghijklmnop"))
    tasks = [(kind, TASKS[kind][0].format(month)) for month in MONTHS * 3 for kind in TASKS]
    topics = [(k, reader.episode(f"{rules} {text} Answer briefly.").topic) for k, text in tasks]
    found = set(topics[-9:])
    assert len(found) == len({topic for _, topic in found}) == len(TASKS)


def test_tasks_that_differ_only_in_a_number_are_one_topic(reader):
    names = [*range(12), "A-77120", "9f3c21e0"]
    assert len({reader.episode(f"Where is my parcel {n}?").topic for n in names}) <= 2


def test_a_redacted_task_leaves_no_trace_and_its_topic_goes_on(reader):
    first = reader.episode("Refund the order of Zebulon Quixote.")
    for kind in [*TASKS] * 3:
        reader.episode(task(kind))
    topic = reader.episode("What was our revenue in May?").topic
    assert "zebulon" in repr(reader.topics()).lower()
    redact(project_of(reader), [], "Zebulon", "admin", "Asked to be forgotten.")
    assert "zebulon" not in repr(reader.topics()).lower()
    with project_of(reader).reading() as views:
        assert not views.topics.clusters(project_of(reader).meaning.encoder.name)
    assert reader.episode("What was our revenue in May?").topic == topic != first.topic


def test_examples_show_where_a_lesson_belongs(reader):
    for kind in [*TASKS] * 4:
        reader.episode(task(kind))
    vague = [
        reader.remember(text, examples=[TASKS[kind][0].format("April")]).id
        for text, kind in [("Mind the time zone.", "logins"), ("Leave out test orders.", "revenue")]
    ]
    logins, revenue = (chances(reader, TASKS[k][0].format("May")) for k in ("logins", "revenue"))
    assert logins[vague[0]] > logins.get(vague[1], 0)
    assert revenue[vague[1]] > revenue.get(vague[0], 0)
    assert chances(reader, "Bake a loaf of sourdough bread") == {}
    assert reader.lesson(vague[1]).examples == ["What was our revenue in April?"]
    with pytest.raises(InvalidInputError, match="examples"):
        reader.remember("Be brief.", examples=[" "])


def test_a_task_like_earlier_ones_is_served_though_it_matches_no_lesson(reader):
    lesson = reader.remember("Check the schema before writing SQL.")
    plain = "Which customers ordered twice last month?"
    assert chances(reader, plain) == {}
    for thing in ("customers who ordered twice", "last month's orders", "customers by month") * 2:
        reader.episode(f"Write an SQL query for {thing}.")
    assert lesson.id in chances(reader, plain)
    assert chances(reader, "Bake a loaf of sourdough bread") == {}


def test_with_no_encoder_to_be_had_lessons_go_by_their_words(reader, monkeypatch):
    def fail(*_):
        raise ModelUnavailableError("It is not here")

    monkeypatch.setattr(Encoder, "encode", fail)
    lesson = reader.remember("Check the schema before writing SQL.")
    assert chances(reader, "Bake a loaf of sourdough bread") == {}
    assert list(chances(reader, "Why is this SQL slow?")) == [lesson.id]


def test_different_advice_for_one_occasion_is_given_together(reader):
    advice = ("ask which device they use", "read the status page")
    pair = reader.remember_all(f"On visa or mastercard, {each}." for each in advice)
    assert chances(reader, "Can I have a Visa card or a Mastercard?").keys() == ids(pair)
    assert reader.duplicates() == []


class TestConditions:
    @pytest.mark.parametrize("incumbent", [False, True])
    def test_harm_proven_under_a_condition_keeps_a_proven_lesson_out(self, memory, incumbent):
        lesson = memory.remember(GROSS, incumbent=incumbent)
        revenue, refunds = {"kind": "revenue"}, {"kind": "refunds"}
        memory.record_trial(lesson, **BAD, conditions=refunds)
        for _ in range(4):
            memory.record_trial(lesson, **GOOD, conditions=revenue)
        assert memory.should_act(lesson)
        assert memory.should_act(lesson, where=refunds | {"team": "x"}).action == "avoid"
        assert chances(memory, conditions=revenue) == {lesson.id: 0.95}
        assert memory.episode(conditions=refunds).lessons == []
        assert chances(memory, conditions=refunds) == {}
        assert memory.playbook(where=refunds).lessons == []

    def test_harm_on_average_spares_where_it_is_proven_to_help(self, memory):
        lesson = memory.remember(GROSS)
        for _ in range(4):
            memory.record_trial(lesson, **BAD, conditions={"kind": "refunds"})
        memory.record_trial(lesson, **GOOD, conditions={"kind": "revenue"})
        assert memory.should_act(lesson).action == "avoid"
        assert chances(memory) == {}
        assert chances(memory, conditions={"kind": "revenue"}) == {lesson.id: 0.95}
        assert ids(memory.playbook(where={"kind": "revenue"}).lessons) == {lesson.id}
        assert memory.playbook().lessons == []


def test_chances_do_not_wait_behind_a_dead_episode(memory):
    memory.declare_metric("success", window=5 * 86_400)
    lesson, luck = memory.remember("Apologise in every sentence."), random.Random(1)
    memory.episode(key="dead")
    given = 0
    for number in range(150):
        episode = memory.episode(key=f"task-{number}")
        episode.report(luck.random() < 0.7 - 0.5 * bool(episode.lessons))
        given += bool(episode.lessons)
    assert given < 45
    assert memory.should_act(lesson).evidence.episodes == 0


def test_a_new_lesson_gets_its_turn_when_proven_ones_fill_the_prompt(memory):
    proven = memory.remember_all(f"Rule {n}: " + "x" * 487 for n in range(8))
    memory.record_trials({"lesson": each.id, **GOOD} for each in proven)
    new = memory.remember("A new rule: " + "y" * 480)
    turns = [chances(memory, key=f"e{number}") for number in range(40)]
    assert 5 <= sum(new.id in turn for turn in turns) <= 35
    assert all(len(ids(proven) & turn.keys()) >= 7 for turn in turns)


def test_an_incumbent_that_harmed_the_model_followed_must_earn_its_place(memory):
    rule = memory.remember("Guess when unsure.", incumbent=True)
    memory.record_trial(rule, **BAD)
    memory.retest(model="next", follows=memory.model)
    following = memory.using(model="next")
    assert chances(following) == {rule.id: 0.1}
    assert following.playbook().lessons == []
    following.record_trial(rule, **GOOD)
    assert ids(following.playbook().lessons) == {rule.id}


class TestContradictions:
    def test_two_that_were_ruled_distinct_are_given_together(self, reader):
        pair = reader.remember_all(["Retry GET requests.", "Never retry POST requests."])
        reader.record_trials({"lesson": each.id, **GOOD} for each in pair)
        assert len(chances(reader, "Add retries to the client")) == 1
        reader.correct("distinct", "Both hold.", lesson=pair[0], other=pair[1])
        assert chances(reader, "Add retries to the client") == dict.fromkeys(ids(pair), 0.95)
        assert ids(reader.playbook().lessons) == ids(pair)

    def test_the_newer_of_two_incumbents_stands_until_someone_rules(self, reader):
        old = reader.remember("Use npm.", incumbent=True)
        new = reader.remember("We moved to pnpm; do not use npm.", incumbent=True)
        job = "Install the dependencies with the package manager"
        assert ids(reader.playbook().lessons) == {new.id}
        for limit in [0, 1, 20] * 8:
            assert len(reader.episode(job, limit=limit).lessons) <= 1
        [pair] = reader.duplicates()
        assert (pair.lesson.id, pair.into.id, pair.relation) == (new.id, old.id, "contradicts")
        assert reader.review_duplicates(lambda _: "DIFFERENT", model="judge") == []
        marks = {each.id: each.contradicts for each in reader.search(job)}
        assert marks == {old.id: [new.id], new.id: [old.id]}
        reader.archive(old, by=new)
        assert reader.duplicates() == reader.lesson(new).contradicts == []
