from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.deduplication_relevance import measure
from memory_service.similarity.filters import Entry, Filter
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.relevance import relevant

LESSONS = [
    "Read walls from state.walls.",
    "Return an action from every tick, or the bot crashes.",
    "Reconnect after ECONNRESET.",
    "Never pass --force to the deploy script.",
    "Error E1042 means a stale lock.",
    "Error E1043 means a stale lock.",
    "部署之前先备份数据库",
    "给客户回复要礼貌",
    "สำรองข้อมูลก่อนเสมอ",
    "ตอบลูกค้าอย่างสุภาพ",
    "Keep settings in conf/app.toml.",
]


@pytest.fixture(scope="module")
def search(encoder):
    index = LessonIndex()
    index.add([Entry(*numbered) for numbered in enumerate(LESSONS)], encoder.encode(LESSONS))
    return lambda query: relevant(index.search(query, encoder.encode_query(query), 5))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("where are the walls?", 0),
        ("econnreset", 2),
        ('--force "x" NOT c++', 3),
        ("got E1042", 4),
        ("got E1043", 5),
        ("app.toml", 10),
    ],
)
def test_the_best_match_is_first(search, query, best):
    assert search(query)[0].id == best


@pytest.mark.parametrize(("query", "only"), [("备份", 6), ("貌", 7), ("ข้อมูล", 8), ("ลูกค้า", 9)])
def test_a_substring_finds_unspaced_text(search, query, only):
    assert [hit.id for hit in search(query)] == [only]


def test_a_task_gets_advice_that_shares_no_word_with_it(search):
    assert {hit.id for hit in search("Write a bot that uses cover")} >= {0, 1}


@pytest.mark.parametrize("task", ["Bake a loaf of sourdough bread", "今天天气很好"])
def test_a_task_that_matches_nothing_gets_nothing(search, task):
    assert search(task) == []


@pytest.mark.parametrize("place", [0, 1200, 2400])
def test_one_sentence_in_a_huge_task_is_found(encoder, search, place):
    lines = [f"line {number} was read and nothing changed" for number in range(2400)]
    lines.insert(place, "Our bot crashes when it gives no action on a tick.")
    task = "\n".join(lines)
    assert len(encoder.encode_query(task)) <= 8
    assert search(task)[0].id == 1


@pytest.mark.parametrize("size", [1, 5, 30])
def test_relevance_on_the_labelled_tasks(encoder, size):
    counts = measure(encoder, relevant, "tasks.json", size)
    own, other, strays = (part / whole for part, whole in counts)
    assert own >= 0.6
    assert other <= 0.2
    assert strays <= 0.15


A, B = ("a", "1"), ("b", "1")


def directions(count):
    vectors = np.random.default_rng(0).standard_normal((count, 16), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        (Filter(), lambda n: True),
        (Filter(labels=[("family", 7)]), lambda n: n % 500 == 7),
        (Filter(labels=["unknown"]), lambda n: False),
        (Filter(conditions=()), lambda n: n % 3 == 0),
        (Filter(conditions=[A, ("z", "1")]), lambda n: n % 3 < 2),
        (Filter(scope=[A]), lambda n: n % 3 == 1),
        (Filter(overlapping=[("b", "2")]), lambda n: n % 3 < 2),
        (Filter(among=[1000, 5, 9999], exclude=[5]), lambda n: n == 1000),
        (Filter(among=[]), lambda n: False),
    ],
)
def test_filters_apply_before_the_cut(where, passes):
    vectors, index = directions(1001), LessonIndex()
    entries = [Entry(n, "", [("family", n % 500)], [A, B][: n % 3]) for n in range(1001)]
    index.add(entries, vectors)
    expected = [n for n in np.argsort(-vectors @ vectors[0]) if passes(n)][:5]
    assert [hit.id for hit in index.nearest(vectors[0], 5, where)] == expected


def test_lessons_can_be_replaced_and_removed():
    vectors, index = directions(2), LessonIndex()
    assert index.nearest(vectors[0], 5) == []
    index.add([Entry(7, "ERR_1"), Entry(8, "ERR_1")], vectors)
    index.add([Entry(7, "ERR_2")], vectors[1:])
    index.remove(8)
    assert index.search("ERR_1", vectors[1:], 5) == [(7, pytest.approx(1))]
    assert np.array_equal(index.vector(7), vectors[1])
    assert (len(index), 8 in index) == (1, False)
    with pytest.raises(ValueError, match="an index of its own"):
        index.add([Entry(9, "")], vectors[:1, :8])


def test_threads_add_and_search_at_once():
    vectors, index = directions(300), LessonIndex()

    def add_then_find(n):
        index.add([Entry(n, f"ERR_{n} 日志")], vectors[n : n + 1])
        return index.search(f"ERR_{n} 日志", vectors[n : n + 1], 1)[0].id

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add_then_find, range(300))) == list(range(300))
