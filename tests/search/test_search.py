import json

import pytest

from lessonledger import InvalidInputError, Memory
from tests.search.samples import CLOSE, HARMS, HELPS, SCHEMA, SYNONYM, WALLS, ids, many, settle


@pytest.fixture(scope="module", params=[None, "none"], ids=["meaning", "words"])
def _either(request, tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("either") / "m.db", encoder=request.param) as opened:
        yield opened


@pytest.fixture
def either(_either, project):
    """With the encoder, and with none."""
    return _either.using(project=project, model="m")


def test_a_match_has_its_score_action_and_fields(memory):
    assert memory.search("anything") == []
    walls = memory.remember(WALLS, tags=["maps"], metadata={"run": 7})
    memory.remember(SCHEMA)
    settle(memory, walls, HELPS)
    best, other = memory.search("the bot bumps into obstacles")
    assert (best.text, best.action, best.tags, best.metadata) == (
        WALLS,
        "act",
        ["maps"],
        {"run": 7},
    )
    assert 1 >= best.score > other.score
    assert ids(memory.search("the bot bumps into obstacles", min_score=best.score)) == [walls.id]


def test_archived_and_harmful_lessons_are_left_out_before_the_cut(either):
    *old, harmful, good = either.remember_all(
        [*(f"Retry uploads {n} times." for n in range(41)), "Uploads are slow on Mondays."]
    )
    for lesson in old:
        either.archive(lesson)
    settle(either, harmful, HARMS)
    assert ids(either.search("retry uploads", limit=1)) == [good.id]
    assert ids(either.search("retry uploads", model="other")) == [harmful.id, good.id]
    assert len(either.search("retry uploads", include_avoided=True, limit=50)) == 42


def test_a_scoped_lesson_is_found_only_where_it_applies(either):
    everywhere, maze = either.remember(WALLS), either.remember("Hug walls.", scope={"level": 3.0})
    assert ids(either.search("walls")) == [everywhere.id]
    assert ids(either.search("walls", where={"level": 4})) == [everywhere.id]
    for reach in ({"where": {"level": 3, "team": "red"}}, {"all_scopes": True}):
        assert set(ids(either.search("walls", **reach))) == {everywhere.id, maze.id}


def test_conditions_named_like_real_fields_change_none_of_them(either):
    posing = {"project": "other", "agent": "root", "model": "large", "family": "f", "tag": "t"}
    either.remember(WALLS, scope=posing)
    (found,) = either.search("walls", where=posing)
    assert (found.agent, found.family, found.tags) == (either.agent, None, [])
    assert either.search("walls", where=posing, tag="t") == []
    assert either.using(project="other").search("walls", all_scopes=True) == []


def test_a_merged_wording_finds_its_lesson_once(either):
    first, second = either.remember_all([CLOSE, SYNONYM])
    either.merge(second, first)
    assert [(each.id, each.score > 0.99) for each in either.search(SYNONYM)] == [(first.id, True)]


def test_a_tag_added_by_a_repeat_is_searchable(either):
    walls = either.remember(WALLS)
    assert either.search("walls", tag="maps") == []
    either.remember(WALLS, tags=["maps"])
    assert ids(either.search("walls", tag="maps")) == ids(either.search("walls")) == [walls.id]


def test_chinese_and_thai_stay_apart_and_a_substring_finds_each(either):
    texts = {"备份": "部署之前先备份数据库", "礼貌": "给客户回复要礼貌"}
    texts |= {"ข้อมูล": "สำรองข้อมูลก่อนเสมอ", "ลูกค้า": "ตอบลูกค้าอย่างสุภาพ"}
    assert len(set(ids(either.remember_all(texts.values())))) == 4
    assert {part: either.search(part)[0].text for part in texts} == texts


def test_a_query_has_no_syntax(either):
    _, force = either.remember_all([SCHEMA, "Never pass --force to the deploy script."])
    assert either.search('--force "x" NOT c++')[0].id == force.id
    for query in ("*", "((", "'; DROP TABLE lessons; --", "%_\\", "\u200b", "é" * 100_000):
        assert all(-1 <= lesson.score <= 1 for lesson in either.search(query))
    with pytest.raises(InvalidInputError, match="`query`"):
        either.search("  ")


def test_with_no_encoder_only_the_same_text_merges_and_words_match(file):
    with Memory.open(file, encoder="none") as memory:
        close, _, again = memory.remember_all([CLOSE, SCHEMA, CLOSE.upper()])
        reworded = memory.remember("When you are done, close the file.")
        assert (again.id, reworded.duplicate, reworded.related) == (close.id, False, [])
        assert ids(memory.search("closing files")) == [close.id, reworded.id]


def test_filters_come_before_the_cut_and_pages_hold_each_lesson_once(local):
    crowd = local.remember_all({"text": text, "family": "office"} for text in many(1000))
    far = local.remember("Knead the dough gently.", family="baking", tags=["bread"])
    elsewhere = local.using(project=f"{local.project}-other")
    elsewhere.remember("Owls hunt at night.")
    query = crowd[0].text
    assert ids(local.search(query, family="baking")) == [far.id]
    assert ids(local.search(query, tag="bread")) == [far.id]
    assert [lesson.text for lesson in elsewhere.search(query)] == ["Owls hunt at night."]
    found = local.search(query, limit=2000)
    assert sorted(ids(found)) == sorted(ids(local.lessons())) == sorted({*ids(crowd), far.id})
    assert len(found) == 1001
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


def test_search_over_http(http):
    http.post("/lessons", json=[{"text": text, "agent": "a"} for text in (SCHEMA, WALLS)])
    first = http.get("/lessons", params={"q": "the bot walks into walls", "limit": 1}).json()
    assert (first["items"][0]["text"], first["items"][0]["score"] > 0.3) == (WALLS, True)
    rest = http.get("/lessons", params={"q": "the bot walks into walls", "after": first["next"]})
    assert ([each["text"] for each in rest.json()["items"]], rest.json()["next"]) == (
        [SCHEMA],
        None,
    )
    assert http.get("/lessons", params={"q": "x", "min_score": "nan"}).status_code == 422


def test_the_search_command_and_the_nearest_lessons_in_ask(cli):
    with Memory.open("memory.db") as memory:
        memory.remember_all([WALLS + "\x1b[2J", SCHEMA])
    best = cli("search", "the bot walks into walls", "--model", "m").splitlines()[0]
    assert best.endswith(f"les_1  trial  {WALLS}\\x1b[2J")
    page = json.loads(cli("search", "SQL", "--limit", 1, "--json"))
    assert ([each["id"] for each in page["items"]], page["next"]) == (["les_2"], "les_2")
    assert "No lesson" in cli("search", "SQL", "--tag", "unused")
    offered = cli("ask", "Look at the tables before you write a SQL query", "--model", "m")
    assert f"les_2  trial  {SCHEMA}" in offered
    assert WALLS not in offered
    assert "nearest" not in cli("ask", "Knead the dough gently.", "--model", "m")
