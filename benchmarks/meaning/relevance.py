"""Which lessons a task is given, in projects from one lesson to hundreds on many subjects."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

from memory_service.similarity.catalogue import Filter, IndexedLesson
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.relevance import RELEVANT, is_on_subject
from memory_service.similarity.topics import Topics, directions

DATA = Path(__file__).parent / "data"
SETS = {"Development": "tasks.json", "Fresh": "fresh_tasks.json"}
PROJECTS = {"One lesson": 0, "One subject": 1, "Five subjects": 5, "All subjects": 1000}
COLUMNS = {
    "own": "Lessons on the task's subject",
    "served": "Tasks given one of those",
    "other": "Lessons on other subjects",
    "stray": "Unrelated tasks given any",
}
_HITS = 32


def in_use(task, hits, index, lessons):
    """As for a project's first task, with no earlier ones to go by."""
    scores, vectors = np.array([hit.score for hit in hits]), index.vectors([h.id for h in hits])
    if not hits or not is_on_subject(
        directions(task.sum(axis=0)), scores, vectors, lessons, Topics()
    ):
        return []
    return [hit for hit in hits if hit is hits[0] or hit.score >= RELEVANT]


def by_threshold(_task, hits, _index, _lessons):
    return [hit for hit in hits if hit.score >= 0.25]


RULES = {"In use": in_use, "Score ≥ 0.25": by_threshold}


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
        self.index.add(
            [IndexedLesson(*numbered) for numbered in enumerate(texts)], encoder.encode(texts)
        )

    def projects(self, size):
        """Split the lessons into projects of `size` subjects, or with 0, of one lesson."""
        names = list(dict.fromkeys(self.subject_of))
        if size == 0:
            return [[lesson] for lesson in range(len(self.subject_of))]
        groups = (names[start : start + size] for start in range(0, len(names), size))
        return [[id for id, name in enumerate(self.subject_of) if name in each] for each in groups]

    def searches(self, size):
        """Yields a project, a task's own lessons in it, the task's vectors, and the hits."""
        for project, (subject, task, vectors) in product(self.projects(size), self.tasks):
            own = {id for id in project if self.subject_of[id] == subject}
            hits = self.index.search(task, vectors, _HITS, Filter(among=project))
            yield project, own, vectors, hits


def measure(rule, index, searches):
    """Return a share for each of `COLUMNS`. A task is unrelated if no lesson is its own."""
    given, possible = Counter(), Counter()
    for project, own, task, hits in searches:
        chosen = {hit.id for hit in rule(task, hits, index, len(project))}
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
