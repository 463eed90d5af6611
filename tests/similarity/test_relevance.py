from benchmarks.meaning.relevance import Labelled, in_use, measure


def test_a_first_task_is_served_on_its_subject_and_seldom_off_it(encoder):
    labelled = Labelled(encoder, "tasks.json")
    shares = measure(in_use, labelled.index, labelled.searches(1))
    assert shares["served"] >= 0.9
    assert shares["stray"] <= 0.15
