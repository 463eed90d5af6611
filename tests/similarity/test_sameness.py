import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.meaning.merging import SETS, measure
from memory_service.similarity.sameness import relation, should_merge
from tests.shared_data import DATA, needs_data


@pytest.mark.parametrize(
    "path",
    [
        *SETS,
        pytest.param(DATA / "lessons" / "pairs.jsonl", marks=needs_data),
        pytest.param(DATA / "lessons" / "hard_pairs.jsonl", marks=needs_data),
    ],
    ids=lambda path: path.stem,
)
def test_duplicates_merge_and_near_misses_do_not(path, encoder):
    counts = measure(path, encoder)
    assert counts["merged", False] <= 0.01 * counts["pairs", False]
    assert counts["merged", True] >= 0.3 * counts["pairs", True] > 0
    assert counts["offered", True] >= 0.9 * counts["pairs", True]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Always retry after a 429", "Never retry after a 429"),
        ("Copy from staging to live", "Copy from live to staging"),
        ("Lint, test, build", "Build, lint, test"),
        ("Retry failed requests", "Retry failed read requests"),
        ("Raise the limit by 5", "Raise the limit to 5"),
        ("Push the branch", "Push to the branch"),
        ("Use a backup", "Make a backup"),
        ("Stop the server", "Avoid the server"),
        ("Restart the importer", "Restart the import"),
        ("Ask your manager", "Ask their manager"),
        ("Never send it", "Do not always send it"),
        ("Lösche die Datei", "Lösche die Datei nicht"),
        ("打开调试日志", "关闭调试日志"),
        ("Refund the fee", "Refund half the fee"),
        ("Restart the worker when it leaks", "Restart the workers when a worker leaks"),
        ("Kill the process", "Kill the processes"),
        ("Skip blocked tasks", "Skip blocking tasks"),
        ("For reports, use the replica", "For reports, bypass the replica"),
        ("You need not restart it", "Do not restart it"),
        ("Only admins post links", "Admins only post links"),
        ("Open a ticket", "Open the ticket"),
        ("Finish in time", "Finish on time"),
        ("Escalate if you are unsure", "Escalate if they are unsure"),
        ("Is the cache safe?", "The cache is safe"),
    ],
)
def test_the_words_keep_them_apart_however_close_the_vectors(a, b):
    assert not should_merge(a, b, 1.0)


@pytest.mark.parametrize(
    ("a", "b", "label"),
    [
        ("Always retry after a 429", "Never retry after a 429", "contradicts"),
        ("Enable the cache in tests", "Disable the cache in tests", "contradicts"),
        ("Use httpx instead of requests", "Use requests instead of httpx", "contradicts"),
        ("Never enable the cache", "Disable the cache", "similar"),
        ("Split big uploads", "Split large uploads", "likely_same"),
        ("Wait 30 seconds", "Wait 300 seconds", "similar"),
        ("Wait 30 seconds", "Greet the customer", None),
    ],
)
def test_relations(encoder, a, b, label):
    first, second = encoder.encode([a, b])
    assert relation(a, b, float(first @ second)) == label


WORDS = sorted({word for line in SETS[0].open("rb") for word in json.loads(line)["a"].split()})
TEXTS = st.lists(st.sampled_from([*WORDS[::25], "not", "until", "to", ",", "👍"]), max_size=5)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS.map(" ".join), TEXTS.map(" ".join))
def test_order_of_arrival_does_not_matter(a, b):
    assert should_merge(a, b, 0.9) == should_merge(b, a, 0.9)
    assert relation(a, b, 0.9) == relation(b, a, 0.9)
