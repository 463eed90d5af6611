"""Which lessons a task is given, in projects of one lesson, one subject and six subjects."""

import json
from collections import Counter
from pathlib import Path

from memory_service.similarity.encoder import Encoder
from memory_service.similarity.filters import Entry, Filter
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.relevance import relevant

DATA = Path(__file__).parent / "deduplication_data"
SETS = {"Development": "tasks.json", "Fresh": "fresh_tasks.json"}
COLUMNS = ("Lessons on the subject", "Lessons on other subjects", "Unrelated tasks given any")


def measure(encoder, choose, file, size):
    """Return `(given, of)` for each of `COLUMNS`, over projects of `size` lessons each."""
    data = json.loads((DATA / file).read_text(encoding="utf-8"))
    subjects = data["subjects"]
    lessons = [(name, text) for name in subjects for text in subjects[name]["lessons"]]
    tasks = [(name, task) for name in subjects for task in subjects[name]["tasks"]]
    texts = [text for _, text in lessons]
    index = LessonIndex()
    index.add([Entry(*numbered) for numbered in enumerate(texts)], encoder.encode(texts))

    given, possible = Counter(), Counter()
    for subject, task in [*tasks, *((None, task) for task in data["unrelated_tasks"])]:
        query = encoder.encode_query(task)
        for start in range(0, len(lessons), size):
            project = range(start, start + size)
            hits = choose(index.search(task, query, size, Filter(among=project)))
            if subject is None:
                given["stray"] += bool(hits)
                possible["stray"] += 1
            else:
                given.update(lessons[hit.id][0] == subject for hit in hits)
                possible.update(lessons[id][0] == subject for id in project)
    return [(given[column], possible[column]) for column in (True, False, "stray")]


def main():
    encoder = Encoder()
    rules = [("In use", relevant, size) for size in (1, 5, 30)] + [
        (f"Score ≥ {least}", lambda hits, least=least: [h for h in hits if h.score >= least], 30)
        for least in (0.15, 0.25)
    ]
    print("| Set | Rule | Lessons |", " | ".join(COLUMNS), "|\n" + "| --- " * 6 + "|")
    for name, file in SETS.items():
        for rule, choose, size in rules:
            counts = measure(encoder, choose, file, size)
            cells = [f"{part}/{whole} ({part / whole:.0%})" for part, whole in counts]
            print(f"| {name} | {rule} | {size} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
