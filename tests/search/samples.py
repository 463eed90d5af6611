from itertools import islice

from benchmarks import texts

CLOSE = "Close the file when you are done."
REWORDED = "When you are done, close the file."
SYNONYM = "Shut the file when finished."
WALLS = "Read walls from state.walls."
SCHEMA = "Check the schema before writing SQL."
HELPS = {"treated": (900, 1000), "control": (500, 1000)}
HARMS = {"treated": (500, 1000), "control": (900, 1000)}


def many(count):
    return list(islice(texts.lessons(), count))


def ids(lessons):
    return [lesson.id for lesson in lessons]


def relations(remembered):
    return {other.id: other.relation for other in remembered.related}


def candidates(memory, task, **options):
    memory.episode(task, **options)
    return {each["lesson"] for each in memory.events()[-1].get("candidates", [])}


def settle(memory, lesson, arms):
    for agent in "abcdef":
        memory.using(agent=agent).record_trial(lesson, **arms)
