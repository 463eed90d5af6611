"""Which lessons a task is given, under the rule in use and under single thresholds."""

import json
from collections import Counter
from pathlib import Path

from memory_service.similarity.encoder import Encoder
from memory_service.similarity.filters import Entry
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.relevance import relevant

TASKS = Path(__file__).parent / "deduplication_data" / "tasks.json"
COLUMNS = ("Lessons on the subject", "Lessons on other subjects", "Unrelated tasks given any")


def measure(encoder, choose):
    """Return `(given, of)` for each of `COLUMNS`."""
    data = json.loads(TASKS.read_text(encoding="utf-8"))
    subjects = data["subjects"]
    lessons = [(name, text) for name in subjects for text in subjects[name]["lessons"]]
    texts = [text for _, text in lessons]
    index = LessonIndex()
    index.add([Entry(*numbered) for numbered in enumerate(texts)], encoder.encode(texts))

    def given(task):
        return choose(index.search(task, encoder.encode_query(task), len(texts)))

    chosen, possible = Counter(), Counter()
    for name, subject in subjects.items():
        for task in subject["tasks"]:
            chosen.update(lessons[hit.id][0] == name for hit in given(task))
            possible.update(other == name for other, _ in lessons)
    strays = [bool(given(task)) for task in data["unrelated_tasks"]]
    return [*((chosen[own], possible[own]) for own in (True, False)), (sum(strays), len(strays))]


def main():
    rules = {"In use": relevant} | {
        f"Score ≥ {least}": lambda hits, least=least: [hit for hit in hits if hit.score >= least]
        for least in (0.15, 0.2, 0.25, 0.3)
    }
    encoder = Encoder()
    print("| Rule |", " | ".join(COLUMNS), "|\n| --- | --- | --- | --- |")
    for name, choose in rules.items():
        cells = [f"{part}/{whole} ({part / whole:.0%})" for part, whole in measure(encoder, choose)]
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
