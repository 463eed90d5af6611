from lessonledger import Memory
from tests.search.samples import CLOSE, HELPS, SCHEMA, SYNONYM, WALLS, candidates, ids, many, settle

BOT, BREAD = "Write a bot that uses cover", "Bake a loaf of sourdough bread"


def test_an_only_lesson_reaches_its_task_and_no_other(memory):
    walls = memory.remember(WALLS)
    assert candidates(memory, BOT) == candidates(memory, None) == {walls.id}
    assert candidates(memory, BREAD) == set()
    assert candidates(memory, BREAD, lessons=[walls]) == {walls.id}


def test_each_task_gets_its_own_subject(local):
    _, schema = local.remember_all(["Do not fire when a wall blocks the line of sight.", SCHEMA])
    assert candidates(local, "Why is this SQL report so slow?") == {schema.id}


def test_any_task_lessons_and_incumbents_reach_every_task_in_their_scope(memory):
    general = memory.remember("Think step by step.", any_task=True)
    in_use = memory.remember(SCHEMA, incumbent=True)
    scoped = memory.remember("Be brief.", any_task=True, scope={"channel": "sms"})
    memory.remember(WALLS)
    assert candidates(memory, BREAD) == {general.id, in_use.id}
    assert candidates(memory, BREAD, conditions={"channel": "sms"}) == {
        *ids([general, in_use, scoped])
    }


def test_an_episode_takes_one_of_a_contradicting_or_likely_same_pair(local):
    always, never = local.remember_all(["Always retry after a 429", "Never retry after a 429"])
    taken = [candidates(local, "The API answers 429") for _ in range(12)]
    assert {frozenset(each) for each in taken} == {frozenset([always.id]), frozenset([never.id])}
    pair = set(ids(local.remember_all([CLOSE, SYNONYM])))
    assert len(candidates(local, "Write to a file") & pair) == 1
    local.review_duplicates(lambda _: "DIFFERENT")
    assert candidates(local, "Write to a file") >= pair


def test_the_best_match_and_the_proven_are_not_lost_in_a_crowd(local):
    local.remember_all(many(400))
    best = local.remember("Form TX-9 needs two signatures.")
    task = "Archive the oldest invoice and sign form TX-9 if the customer complains"
    distant = local.search(task, limit=205)[-1]
    settle(local, distant, HELPS)
    taken = [candidates(local, task, limit=8, key=f"e{n}") for n in range(12)]
    assert all(sum(lesson.id in each for each in taken) >= 9 for lesson in (best, distant))
    assert set().union(*taken) - {distant.id} - set(ids(local.search(task, limit=30)))


def test_among_10000_lessons_the_prompt_keeps_to_its_size(file):
    with Memory.open(file, model="m", encoder="none") as memory:
        memory.remember_all({"text": text, "any_task": True} for text in many(10_000))
        prompts = [memory.episode(BREAD, max_chars=400, limit=50).prompt for _ in range(10)]
    assert 0 < max(map(len, prompts)) <= 400


def test_a_great_many_any_task_lessons_take_turns(local):
    lessons = local.remember_all({"text": text, "any_task": True} for text in many(250))
    settle(local, lessons[100], HELPS)
    # Places are drawn, and a proven lesson loses about one in a hundred. The keys fix the draws.
    taken = [
        candidates(local, "Knit a scarf", max_chars=600, limit=4, key=f"e{n}") for n in range(10)
    ]
    assert all(lessons[100].id in each for each in taken)
    assert len(set().union(*taken)) > 20
