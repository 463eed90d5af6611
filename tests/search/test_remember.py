import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonledger import ConflictError, Memory
from lessonledger.wire.lessons import NewLesson
from memory_service.service import Project
from memory_service.service.matching.remember import write_lesson
from memory_service.similarity.encoder import Encoder
from memory_service.views import vectors
from tests.search.samples import CLOSE, HELPS, REWORDED, SYNONYM, WALLS, ids, relations


def test_a_rewording_is_a_lesson_and_then_a_merge(memory):
    first, second = memory.remember(CLOSE), memory.remember(REWORDED, tags=["io"])
    assert (second.id, second.text, second.duplicate, second.related) == (first.id, CLOSE, True, [])
    log = [(event["kind"], event["agent"]) for event in memory.events()]
    assert log == [("lesson", "tester"), ("lesson", "tester"), ("merge", "lessonledger")]
    assert [wording.text for wording in memory.lesson(first).wordings] == [CLOSE, REWORDED]
    assert ids(memory.search("closing files", tag="io")) == [first.id]


def test_a_split_gives_each_wording_its_own_evidence_for_good(memory):
    first = memory.remember(CLOSE)
    memory.remember(REWORDED)
    memory.record_trial(REWORDED, **HELPS)
    assert memory.should_act(first).evidence.trials == 1
    memory.split("les_2")
    assert [memory.should_act(text).evidence.trials for text in (CLOSE, REWORDED)] == [0, 1]
    assert memory.remember(REWORDED).id == "les_2"
    assert len(memory.search("closing files")) == 2


def test_opposites_stay_apart_and_are_labelled(memory):
    always = memory.remember("Always retry after a 429")
    never = memory.remember("Never retry after a 429")
    assert not never.duplicate
    assert relations(never) == {always.id: "contradicts"}
    assert relations(memory.remember(always.text)) == {never.id: "contradicts"}


def test_at_most_five_are_related_and_none_is_far(local):
    local.remember_all([WALLS, *(f"Retry the upload {n} times." for n in range(2, 30))])
    related = local.remember("Retry the upload 99 times.").related
    assert [other.relation for other in related] == ["similar"] * 5
    assert local.remember("Knead the dough gently.").related == []


@pytest.mark.parametrize("ruling", ["pin", "archive"])
def test_nothing_is_merged_into_a_pinned_or_archived_lesson(local, ruling):
    first = local.remember(CLOSE)
    getattr(local, ruling)(first)
    second = local.remember(REWORDED)
    assert not second.duplicate
    assert relations(second) == {first.id: "likely_same"}


def test_merges_keep_to_one_scope_however_many_others_have_the_text(local):
    local.remember_all({"text": REWORDED, "scope": {"user": n}} for n in range(30))
    mine, everyones = local.remember(CLOSE, scope={"user": 99}), local.remember(CLOSE)
    assert not mine.duplicate
    assert not everyones.duplicate
    assert mine.related == []
    assert local.remember(REWORDED, scope={"user": "99"}).id == mine.id
    assert local.remember(REWORDED).id == everyones.id


def test_merges_do_not_drift_along_a_chain(local):
    first, second = local.remember(SYNONYM), local.remember(CLOSE)
    local.merge(second, first)
    third = local.remember(REWORDED)
    assert not third.duplicate
    assert list(relations(third)) == [first.id]


def test_an_array_is_answered_as_if_sent_one_by_one(memory):
    texts = [CLOSE, "Always retry after a 429", REWORDED, SYNONYM, WALLS, "Never retry after a 429"]
    texts += [REWORDED.lower()]
    alone = memory.using(project=f"{memory.project}-alone")
    together, apart = memory.remember_all(texts), [alone.remember(text) for text in texts]
    assert together[:-1] == apart[:-1]
    assert ids(together) == ids(apart)
    assert len(memory.lessons()) == 5


def test_a_retry_gives_the_first_answer(memory):
    memory.remember(CLOSE)
    batch = [{"text": REWORDED, "key": "a"}, {"text": SYNONYM, "key": "b"}]
    answers = memory.remember_all(batch)
    memory.split("les_2")
    memory.remember("Shut the file once finished.")
    size = len(memory.events())
    assert memory.remember_all(batch) == answers
    assert len(memory.events()) == size
    with pytest.raises(ConflictError, match=r"\$\[1\]"):
        memory.remember_all([WALLS, {"text": "Other.", "key": "a"}])
    assert WALLS not in [lesson.text for lesson in memory.search(WALLS)]


def test_repeating_a_lesson_600_times_moves_nothing(local):
    lesson = local.remember(WALLS)
    local.record_trial(lesson, treated=(14, 20), control=(9, 20))
    before = local.should_act(lesson)
    assert set(ids(local.remember_all([local.search("walls")[0].text] * 600))) == {lesson.id}
    after = local.should_act(lesson)
    assert (after.action, after.evidence) == (before.action, before.evidence)
    assert ids(local.lessons()) == ids(local.search("walls")) == [lesson.id]


def test_one_text_from_20_clients_is_one_lesson(server, project):
    def remember(number):
        with Memory(server.url, project=project, agent=f"a{number}") as client:
            start.wait()
            return client.remember(WALLS)

    start = threading.Barrier(20)
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(remember, range(20)))
    assert set(ids(answers)) == {"les_1"}
    assert sum(not answer.duplicate for answer in answers) == 1


def test_writers_that_compared_at_the_same_moment_still_meet(memory, database, monkeypatch):
    """Each has looked for neighbours before any writes, and no model may run under the lock."""
    texts = [CLOSE, REWORDED, "Always retry after a 429", "Never retry after a 429"]
    compared, thread = threading.Barrier(len(texts)), threading.local()
    write, encode, locked = Project.write, Encoder.encode, []

    def held_write(project, work):
        def watched(views):
            thread.locked = True
            try:
                return work(views)
            finally:
                thread.locked = False

        if not hasattr(thread, "locked"):
            thread.locked = False
            compared.wait(120)
        return write(project, watched)

    def remember(text):
        with Memory.open(database, project=memory.project) as own:
            return own.remember(text)

    monkeypatch.setattr(Project, "write", held_write)
    monkeypatch.setattr(
        Encoder, "encode", lambda *call: locked.append(vars(thread).get("locked")) or encode(*call)
    )
    with ThreadPoolExecutor(len(texts)) as pool:
        close, reworded, always, never = pool.map(remember, texts)
    assert close.id == reworded.id
    assert [other.relation for other in always.related + never.related] == ["contradicts"]
    assert len(locked) == len(texts)
    assert not any(locked)


def test_a_write_that_is_undone_and_run_again_forgets_what_it_saw(local, monkeypatch):
    class UndoneError(Exception):
        pass

    write = Project.write

    def after_a_write_that_fails(project, work):
        def doomed(views):
            rival = write_lesson(views, NewLesson(text=SYNONYM, agent="other"))
            vectors.save(views.log, rival.seq, Encoder().name, Encoder().encode([SYNONYM])[0])
            assert relations(work(views)) == {"les_1": "likely_same"}
            raise UndoneError

        with pytest.raises(UndoneError):
            write(project, doomed)
        write(project, lambda views: write_lesson(views, NewLesson(text=WALLS, agent="other")))
        return write(project, work)

    monkeypatch.setattr(Project, "write", after_a_write_that_fails)
    assert local.remember(CLOSE).related == []


def test_one_thing_and_several_are_two_lessons(local):
    one, several = local.remember("Delete the file"), local.remember("Delete the files")
    assert not several.duplicate
    assert relations(several) == {one.id: "likely_same"}
