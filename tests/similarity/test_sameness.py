import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.meaning.merging import FRESH, measure
from memory_service.similarity.entailment import Entailment
from memory_service.similarity.sameness import may_merge, relation, should_merge
from tests.shared_data import DATA, needs_data


@pytest.fixture(scope="module")
def entails():
    return Entailment()


@pytest.mark.parametrize(
    "path",
    [
        FRESH,
        pytest.param(DATA / "lessons" / "pairs.jsonl", marks=needs_data),
        pytest.param(DATA / "lessons" / "hard_pairs.jsonl", marks=needs_data),
    ],
    ids=lambda path: path.stem,
)
def test_duplicates_merge_and_near_misses_do_not(path, encoder, entails):
    counts = measure(path, encoder, entails)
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
    ],
)
def test_the_guards_refuse_without_asking_a_model(a, b):
    assert not should_merge(a, b, 1.0, lambda *_: pytest.fail("entailment was asked"))


def test_entailment_must_hold_both_ways():
    a, b = "Drain the node before upgrading it.", "Drain the node before you upgrade it."
    assert should_merge(a, b, 0.9, lambda *_: 0.9)
    assert not should_merge(a, b, 0.9, lambda premise, _: float(premise == a))
    assert not should_merge(a, b, 0.9, lambda premise, _: float(premise == b))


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


WORDS = sorted({word for line in FRESH.open("rb") for word in json.loads(line)["a"].split()})
TEXTS = st.lists(st.sampled_from([*WORDS[::25], "not", "until", "to", ",", "👍"]), max_size=5)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS.map(" ".join), TEXTS.map(" ".join))
def test_order_of_arrival_does_not_matter(a, b):
    assert may_merge(a, b, 0.9) == may_merge(b, a, 0.9)
    assert relation(a, b, 0.9) == relation(b, a, 0.9)
