import numpy as np
import pytest

from memory_service.similarity.labels import label
from memory_service.similarity.topics import Topics, directions


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def around(rng, centre, noise=0.5):
    return directions(centre + noise * directions(rng.normal(size=len(centre)))).astype(np.float32)


def test_kinds_inside_one_narrow_subject_come_apart(rng):
    subject, *kinds = np.eye(128)[:5]
    topics, seen = Topics(), [set() for _ in kinds]
    for number in range(400):
        found = topics.add(around(rng, 3 * subject + kinds[number % 4]))
        if number >= 200:
            seen[number % 4].add(found)
    assert sum(map(len, seen)) == len(set().union(*seen)) <= 6


def test_a_new_kind_finds_a_place_after_one_off_tasks_have_taken_them_all(rng):
    topics = Topics(most=8)
    early = {topics.add(around(rng, np.zeros(128))) for _ in range(300)}
    assert early - {None} == set(range(1, 9))
    late = [topics.add(around(rng, np.eye(128)[0])) for _ in range(12)]
    assert set(late[-5:]) == {9}


def test_stored_clusters_carry_on_as_if_never_put_away(rng):
    vectors = [around(rng, np.eye(32)[rng.integers(12)]) for _ in range(200)]
    live, stored = Topics(most=6), {}
    for vector in vectors:
        loaded = Topics(stored.values(), most=6)
        assert loaded.add(vector) == live.add(vector)
        stored |= loaded.changed


def test_a_label_leaves_out_what_all_tasks_say():
    wrapped = "Dear support team, {}. Kind regards".format
    own = [wrapped("my card was charged twice"), wrapped("two charges on my card")]
    assert label(own, [wrapped("I forgot my password"), wrapped("close my account")]).startswith(
        "card, charge"
    )
