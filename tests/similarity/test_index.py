import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.meaning.relevance import in_use
from memory_service.similarity.catalogue import Filter, IndexedLesson
from memory_service.similarity.index import LessonIndex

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
    index.add(
        [IndexedLesson(*numbered) for numbered in enumerate(LESSONS)], encoder.encode(LESSONS)
    )

    def relevant(text):
        vectors = encoder.encode_query(text)
        return in_use(vectors, index.search(text, vectors, 5), index, 11)

    return relevant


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


A, B = ("a", "1"), ("b", "1")


def directions(count, width=16, shared=0):
    """The greater the `shared` part, the closer they all lie."""
    vectors = np.random.default_rng(0).standard_normal((count, width), dtype=np.float32)
    vectors[:, 0] += shared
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
        (Filter(among=[1000, 9999]), lambda n: n == 1000),
        (Filter(among=[]), lambda n: False),
    ],
)
def test_filters_apply_before_the_cut(where, passes):
    vectors, index = directions(5001), LessonIndex()
    entries = [IndexedLesson(n, "", [("family", n % 500)], [A, B][: n % 3]) for n in range(5001)]
    index.add(entries, vectors)
    expected = [n for n in np.argsort(-vectors @ vectors[0]) if passes(n)][:5]
    assert [hit.id for hit in index.search("", vectors[:1], 5, where)] == expected


@pytest.mark.parametrize("width", [7, 64, 384])
@pytest.mark.parametrize("shared", [0, 10, -300])
def test_the_scan_of_rounded_vectors_misses_nothing(width, shared):
    vectors, index = directions(4500, width, shared), LessonIndex()
    for start in (0, 1500, 3000):
        end = start + 1500
        index.add([IndexedLesson(n, "") for n in range(start, end)], vectors[start:end])
        for queries in (vectors[:1], -vectors[1:2], vectors[2:5]):
            best = np.sort((vectors[:end] @ queries.T).max(axis=1))[::-1]
            for limit in (1, 10, 200):
                scores = [hit.score for hit in index.search("", queries, limit)]
                assert np.allclose(scores, best[:limit], rtol=0, atol=2e-6)


def test_equal_scores_come_oldest_first_however_many_are_asked_for():
    vectors, index = directions(1).repeat(2500, axis=0), LessonIndex()
    index.add([IndexedLesson(n, "") for n in reversed(range(2500))], vectors)
    assert [hit.id for hit in index.nearest(vectors[0], least=0.5)] == list(range(2500))


def test_a_lesson_that_is_added_again_is_replaced():
    vectors, index = directions(2), LessonIndex()
    assert index.search("ERR_1", vectors, 5) == []
    index.add([IndexedLesson(7, "ERR_1")], vectors[:1])
    index.add([IndexedLesson(7, "ERR_2")], vectors[1:])
    assert index.search("ERR_1", vectors[1:], 5) == [(7, pytest.approx(1))]
    assert np.array_equal(index.vectors([7]), vectors[1:])


FORKING = """
import os, signal
import numpy as np
from memory_service.similarity.catalogue import IndexedLesson
from memory_service.similarity.index import LessonIndex

vectors, index = np.eye(2500, dtype=np.float32), LessonIndex()
index.add([IndexedLesson(n, "") for n in range(2500)], vectors)
index.search("", vectors[:1], 1)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(index.search("", vectors[7:8], 1)[0].id)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_forked_child_can_search():
    threads = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", FORKING], env=threads) == b"7\n"


def test_threads_add_and_search_at_once():
    vectors, index = directions(2300), LessonIndex()
    index.add([IndexedLesson(n, "") for n in range(300, 2300)], vectors[300:])

    def add_then_find(n):
        index.add([IndexedLesson(n, f"ERR_{n} 日志")], vectors[n : n + 1])
        return index.search(f"ERR_{n} 日志", vectors[n : n + 1], 1)[0].id

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add_then_find, range(300))) == list(range(300))
