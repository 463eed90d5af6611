import numpy as np

from benchmarks.meaning.relevance import Labelled, by_own_score, measure
from memory_service.similarity.catalogue import Entry
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.ranking import Hit
from memory_service.similarity.relevance import relevant


def test_votes_find_more_of_a_subject_and_serve_no_more_strangers(encoder):
    labelled = Labelled(encoder, "tasks.json")
    searches = list(labelled.searches(5))
    ours, plain = (measure(rule, labelled.index, searches) for rule in (relevant, by_own_score))
    assert ours["own"] >= plain["own"] + 0.02
    assert ours["other"] <= 0.2
    assert ours["stray"] <= plain["stray"] + 0.02


def kept(scores, subjects):
    """Lessons on one subject have the same vector, and others have nothing in common."""
    index = LessonIndex()
    index.add([Entry(n, "") for n in range(len(scores))], np.eye(8, dtype=np.float32)[subjects])
    hits = [Hit(*numbered) for numbered in enumerate(scores)]
    return [hit.id for hit in relevant(hits, index, len(hits))]


def test_a_weak_match_is_kept_if_the_lessons_like_it_match():
    assert kept([0.3, 0.3, 0.05, 0.04], subjects=[0, 0, 1, 0]) == [0, 1, 3]


def test_a_chance_match_is_dropped_if_the_lessons_like_it_do_not_match():
    assert kept([0.25, 0, 0, 0], subjects=[0, 0, 0, 0]) == []
    assert kept([0.25, 0, 0, 0], subjects=[1, 0, 0, 0]) == [0]


def test_a_clear_match_is_never_outvoted():
    assert kept([0.45, *[0] * 199], subjects=[0] * 200) == [0]
