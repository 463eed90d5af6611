import asyncio
import json
import random
from contextlib import closing, suppress

import pytest

from lessonledger import AsyncMemory, ConflictError, InvalidInputError, Memory
from memory_service.bootstrap import open_service
from memory_service.service.events import rebuild_views
from tests.search.samples import CLOSE, SYNONYM, WALLS

ALIKE = [CLOSE, SYNONYM, "Close the document when finished.", "Release the file when finished."]


def waiting(memory):
    return [(pair.lesson.id, pair.into.id) for pair in memory.duplicates()]


def test_a_pair_waits_until_it_is_ruled_on_and_again_after_a_retraction(memory):
    first, second, _ = memory.remember_all([CLOSE, SYNONYM, WALLS])
    memory.remember(SYNONYM, scope={"os": "dos"})
    for rule in (
        lambda: memory.merge(second, first),
        lambda: memory.correct("distinct", lesson=first, other=second),
        lambda: memory.archive(first),
    ):
        assert waiting(memory) == [(second.id, first.id)]
        ruling = rule()
        assert waiting(memory) == []
        memory.retract(ruling)
    memory.pin(second)
    assert waiting(memory) == [(first.id, second.id)]


@pytest.mark.parametrize("seed", range(4))
def test_the_list_is_right_after_any_rulings_and_a_rebuild(memory, database, seed):
    chance, lessons = random.Random(seed), memory.remember_all(ALIKE)
    alike = [(a.id, b.id) for a in lessons for b in a.related if b.relation == "likely_same"]
    assert len(alike) >= 4
    with closing(open_service(database, encoder="none")) as service:
        project, last = service.project(memory.project), memory.pin(memory.remember(WALLS))
        for _ in range(12):
            a, b = (lesson.id for lesson in chance.sample(lessons, 2))
            kind, fields = chance.choice(
                [
                    ("merge", {"lesson": a, "into": b}),
                    ("distinct", {"lesson": a, "other": b}),
                    ("split", {"lesson": a}),
                    ("retract", {"seq": last.seq}),
                ]
            )
            with suppress(ConflictError):
                last = memory.correct(kind, **fields)
            with project.reading() as views:
                roots = {tuple(sorted(map(views.rulings.root, pair))) for pair in alike}
                expected = [p for p in roots if p[0] != p[1] and not views.rulings.are_distinct(*p)]
            assert sorted(pair[::-1] for pair in waiting(memory)) == sorted(expected)
        before = waiting(memory)
        rebuild_views(project)
    assert waiting(memory) == before


@pytest.mark.parametrize(
    ("answer", "ruling"),
    [
        ("SAME. Both close it.", "merge"),
        ("**Same** - both close it", "merge"),
        ("<think>Same? No.</think>\nAnswer: different", "distinct"),
        ("DIFFERENT because the same file is not meant\0\ud800", "distinct"),
        ("Same subject, but another action.", None),
        ("SAME or DIFFERENT", None),
        ("They are not the same.", None),
        ("", None),
    ],
)
def test_a_clear_answer_is_a_correction_in_the_judges_name(local, answer, ruling):
    local.remember_all([CLOSE, SYNONYM])
    prompts = []
    (review,) = local.review_duplicates(lambda p: prompts.append(p) or answer, model="judge")
    assert CLOSE in prompts[0]
    assert SYNONYM in prompts[0]
    assert review.ruling == ruling
    logged = [(event["kind"], event["agent"], event["seq"]) for event in local.events(after=2)]
    assert logged == ([(ruling, "judge", review.seq)] if ruling else [])
    assert len(local.duplicates()) == (ruling is None)


def test_a_review_skips_pairs_that_its_merges_settled(local):
    local.remember_all(ALIKE)
    assert len(local.review_duplicates(lambda _: "maybe", limit=2)) == 2
    assert [each.ruling for each in local.review_duplicates(lambda _: "SAME")] == ["merge"] * 3
    assert (len(local.lessons()), local.duplicates()) == (1, [])


def test_either_kind_of_model_serves_either_kind_of_memory(server, project):
    async def awaited(_):
        await asyncio.sleep(0)
        return "SAME"

    async def review():
        for number, llm in enumerate([awaited, lambda _: "SAME"]):
            with Memory(server.url, project=f"{project}-{number}", model="m") as blocking:
                blocking.remember_all([CLOSE, SYNONYM])
                (review,) = blocking.review_duplicates(llm)
                blocking.retract(review.seq)
            async with AsyncMemory(server.url, project=blocking.project, model="m") as memory:
                assert [each.ruling for each in await memory.review_duplicates(llm)] == ["merge"]

    asyncio.run(review())


def test_a_models_fault_reaches_the_caller(local):
    local.remember_all([CLOSE, SYNONYM])
    with pytest.raises(ZeroDivisionError):
        local.review_duplicates(lambda _: 1 / 0)
    with pytest.raises(InvalidInputError, match=r"`llm`.*dict"):
        local.review_duplicates(lambda _: {"content": "SAME"})
    with pytest.raises(InvalidInputError, match="`after`"):
        local.duplicate_page(after="les_1")


def test_the_duplicates_command(cli):
    with Memory.open("memory.db") as memory:
        memory.remember_all(ALIKE[:3])
        assert f"les_1  {CLOSE}\nles_2  {SYNONYM}" in cli("duplicates")
        assert json.loads(cli("duplicates", "--json"))["items"][0]["lesson"]["text"] == SYNONYM
        cli("duplicates", "--review", input="skip\nquit\n")
        cli("duplicates", "--review", "--agent", "me", input="y\nn\n")
        rulings = [(event["kind"], event["agent"]) for event in memory.events(after=3)]
    assert rulings == [("merge", "me"), ("distinct", "me")]
    assert "No duplicates" in cli("duplicates")
