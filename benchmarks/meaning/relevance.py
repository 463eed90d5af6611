"""Which lessons a task is given, in projects from one lesson to hundreds on many subjects."""

import json
import math
from collections import Counter
from itertools import product
from pathlib import Path

from memory_service.similarity.catalogue import Entry, Filter
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.relevance import VOTERS, relevant

DATA = Path(__file__).parent / "data"
SETS = {"Development": "tasks.json", "Fresh": "fresh_tasks.json"}
PROJECTS = {"One lesson": 0, "One subject": 1, "Five subjects": 5, "All subjects": 1000}
COLUMNS = {
    "own": "Lessons on the task's subject",
    "served": "Tasks given one of those",
    "other": "Lessons on other subjects",
    "stray": "Unrelated tasks given any",
}


def by_own_score(hits, _index, lessons):
    """The rule in use without its votes, with thresholds to suit."""
    best = hits[0].score
    if best < min(0.15 + 0.03 * math.log(lessons), 0.3):
        return []
    return [hit for hit in hits if hit.score >= max(0.1, 0.3 * best)]


def by_threshold(hits, _index, _lessons):
    return [hit for hit in hits if hit.score >= 0.25]


RULES = {"In use": relevant, "Own score alone": by_own_score, "Score ≥ 0.25": by_threshold}


class Labelled:
    """A file's lessons in an index, and its tasks. A task on no subject has the subject None."""

    def __init__(self, encoder, file):
        data = json.loads((DATA / file).read_text(encoding="utf-8"))
        subjects = data["subjects"]
        texts = [text for each in subjects.values() for text in each["lessons"]]
        tasks = [(name, task) for name, each in subjects.items() for task in each["tasks"]]
        tasks += [(None, task) for task in data["unrelated_tasks"]]
        self.subject_of = [name for name, each in subjects.items() for _ in each["lessons"]]
        self.tasks = [(name, task, encoder.encode_query(task)) for name, task in tasks]
        self.index = LessonIndex()
        self.index.add([Entry(*numbered) for numbered in enumerate(texts)], encoder.encode(texts))

    def projects(self, size):
        """Split the lessons into projects of `size` subjects, or with 0, of one lesson."""
        names = list(dict.fromkeys(self.subject_of))
        if size == 0:
            return [[lesson] for lesson in range(len(self.subject_of))]
        groups = (names[start : start + size] for start in range(0, len(names), size))
        return [[id for id, name in enumerate(self.subject_of) if name in each] for each in groups]

    def searches(self, size):
        """Search each project for each task. Yield it, the task's own lessons, and the hits."""
        for project, (subject, task, vectors) in product(self.projects(size), self.tasks):
            own = {id for id in project if self.subject_of[id] == subject}
            yield project, own, self.index.search(task, vectors, VOTERS, Filter(among=project))


def measure(rule, index, searches):
    """Return a share for each of `COLUMNS`. A task is unrelated if no lesson is its own."""
    given, possible = Counter(), Counter()
    for project, own, hits in searches:
        chosen = {hit.id for hit in rule(hits, index, len(project))}
        if own:
            given.update(own=len(chosen & own), served=bool(chosen & own), other=len(chosen - own))
            possible.update(own=len(own), served=1, other=len(project) - len(own))
        else:
            given["stray"] += bool(chosen)
            possible["stray"] += 1
    return {column: given[column] / possible[column] for column in +possible}


def report(encoder):
    print("| Set | Project | Rule |", " | ".join(COLUMNS.values()), "|\n" + "| --- " * 7 + "|")
    for name, file in SETS.items():
        labelled = Labelled(encoder, file)
        for project, size in PROJECTS.items():
            searches = list(labelled.searches(size))
            for title, rule in RULES.items():
                shares = measure(rule, labelled.index, searches)
                cells = [f"{shares[column]:.0%}" if column in shares else "" for column in COLUMNS]
                print(f"| {name} | {project} | {title} |", " | ".join(cells), "|")
