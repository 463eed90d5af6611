"""What a grader says of failures moves the chances of lessons on similar tasks."""

import pytest

from memory_service.service import events

CARD, SOUP = "Where is my new card?", "Give me a recipe for leek soup."
ADVICE, OTHER = "Ask which branch they use.", "Keep the stock on a low heat."
MISSING, BACKFIRED = "It never asked for their branch.", "Asking for their branch was needless."


@pytest.fixture
def lesson(reader):
    reader.remember(OTHER, any_task=True)
    for task in [CARD, SOUP] * 2:
        reader.episode(task, lessons=[]).report(True)
    return reader.remember(ADVICE, any_task=True)


def belief(memory, lesson, task, **options):
    return memory.should_act(lesson, task=task, **options).belief


def fail_without_lessons(memory, failure, times):
    """No lesson has a coin in these, so the outcomes alone say nothing of any."""
    return [memory.episode(CARD, lessons=[]).report(False, failure=failure) for _ in range(times)]


def test_a_lesson_that_failures_call_for_is_believed_on_similar_tasks_alone(reader, lesson):
    before = reader.should_act(lesson, task=CARD)
    elsewhere = belief(reader, lesson, SOUP)
    receipts = fail_without_lessons(reader, MISSING, 2)
    after = reader.should_act(lesson, task=CARD)
    assert after.belief > 0.95 > 0.6 > before.belief
    assert (after.action, after.evidence.episodes) == ("trial", 0)
    assert belief(reader, lesson, SOUP) == elsewhere
    assert belief(reader, lesson, CARD, model="another") == before.belief
    assert belief(reader, lesson, CARD, as_of=before.seq) == before.belief

    events.rebuild_views(reader._transport.service.project(reader.project))
    assert belief(reader, lesson, CARD) == after.belief
    for receipt in receipts:
        reader.retract(receipt)
    assert belief(reader, lesson, CARD) == before.belief


def test_a_lesson_far_from_the_task_becomes_a_candidate_once_failures_call_for_it(reader):
    reader.remember("Tell them when the new card will arrive.")
    lesson = reader.remember("Mention the umbrella policy for rainy picnics.")

    def chances():
        opened = [reader.episode(CARD, key=f"{len(reader.events())}") for _ in range(5)]
        coins = (coin for each in opened for coin in reader.get_episode(each.id).candidates)
        return [coin.chance for coin in coins if coin.lesson == lesson.id]

    assert max(chances(), default=0) < 0.3
    fail_without_lessons(reader, "Nothing was said of the umbrella policy.", 2)
    assert min(found := chances()) >= 0.8
    assert len(found) == 5


def test_a_lesson_that_failures_blame_is_withheld_on_similar_tasks(reader, lesson):
    given = []
    for number in range(40):
        episode = reader.episode(CARD, key=str(number))
        given.append(ADVICE in episode.prompt)
        episode.report(not given[-1], failure=BACKFIRED)
    assert 1 <= sum(given) <= 3


def test_a_grader_that_names_nothing_counts_against_no_lesson(reader, lesson):
    before = belief(reader, lesson, CARD)
    fail_without_lessons(reader, "Expected 42, but got 17.", 20)
    assert belief(reader, lesson, CARD) == before


def test_a_retest_forgets_what_failures_said_of_a_lesson(reader, lesson):
    before = belief(reader, lesson, CARD)
    fail_without_lessons(reader, MISSING, 2)
    reader.retest(lesson, reason="The prompt has changed.")
    assert belief(reader, lesson, CARD) == before
