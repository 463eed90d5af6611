"""What a task's text says: its topic, and which lessons lie near it.

`read` runs the encoder, so it comes before any transaction. `locate` runs inside one.
"""

import copy
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from memory_service.evidence.gaussian_process import Kernel
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.ledger.masking import masked
from memory_service.similarity import relevance
from memory_service.similarity.boilerplate import Boilerplate, without_numbers
from memory_service.similarity.catalogue import Filter, Ranker
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.ranking import Hit, widening
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import MOST_TOPICS, Cluster, Topics, directions
from memory_service.views.project import Views

from ..project import Project
from . import indexing

_REACH = 5
"""Of so many times the lessons that are wanted, the further ones take turns."""
_TASKS_TO_RESTORE_A_TOPIC = 16
_WEIGHT_OF_ALL_TOPICS = 1_000


class Search(NamedTuple):
    where: Filter
    wanted: int
    """How many of the nearest lessons are wanted."""
    also: Callable[[Views], Sequence[str]] = lambda _: ()
    """Lessons to look at even if they rank far down."""
    seed: str = ""


class Restored(NamedTuple):
    clusters: list[Cluster]
    boilerplate: Boilerplate
    events: list[int]


@dataclass
class Task:
    text: str
    lessons: list[str] = field(default_factory=list)
    """Best match first. One that has examples may come twice."""
    scores: list[float] = field(default_factory=list)
    searched: int = 0
    encoder: str | None = None
    """None if it could not be loaded, so that lessons were matched by their words."""
    vector: Vectors = field(default_factory=lambda: np.zeros(0, np.float32))
    lesson_vectors: Vectors = field(default_factory=lambda: np.zeros(0, np.float32))
    has_boilerplate: bool = False
    restored: Restored | None = None


class Location(NamedTuple):
    topic: int | None
    nearness: dict[str, int]
    """For each lesson that is relevant, in hundredths. Nearest first."""
    kernel: Kernel | None = None


def read(project: Project, text: str | None, search: Search | None) -> Task | None:
    """None if there is no text, or the project has chosen to have no encoder."""
    if not (text := (text or "").strip()) or (encoder := project.meaning.encoder) is None:
        return None
    task = Task(masked(text))  # as it will be stored, so that no topic holds a secret
    with suppress(ModelUnavailableError):
        return _by_meaning(project, task, encoder, search)
    if search is not None:
        with project.reading() as views:
            rank = partial(indexing.by_words(project, views).search, task.text)
            task.lessons = list(_best(views, rank, search))
    return task


def _by_meaning(project: Project, task: Task, encoder: Encoder, search: Search | None) -> Task:
    with project.reading() as views:
        boilerplate = copy.copy(views.topics.boilerplate(encoder.name))
        earlier = {} if boilerplate.tasks else _tasks_by_topic(views)
    # The encoder may wait for a download, so it runs while no connection is held.
    restored = restore(encoder, earlier) if earlier else None
    text = (restored.boilerplate if restored else boilerplate).strip(task.text)
    passages = encoder.encode_query(without_numbers(text))
    task = replace(task, encoder=encoder.name, vector=directions(passages.sum(axis=0)))
    task.has_boilerplate, task.restored = text != task.text, restored
    if search is None:
        return task
    found: list[tuple[float, str, Vectors]] = []
    with project.reading() as views:
        wordings = indexing.by_meaning(project, views, encoder)
        for index in (wordings, indexing.by_examples(project, views, encoder)):
            if best := _best(views, partial(index.search, text, passages), search):
                vectors = index.vectors([hit.id for hit in best.values()])
                found += zip((hit.score for hit in best.values()), best, vectors, strict=True)
        task.searched = max(wordings.count(search.where), 1)
    if found:
        scores, lessons, rows = zip(*sorted(found, key=lambda each: -each[0]), strict=True)
        task.scores, task.lessons, task.lesson_vectors = [*scores], [*lessons], np.array(rows)
    return task


def _best(views: Views, rank: Ranker, search: Search) -> dict[str, Hit]:
    """The nearest lessons, and a random few from further down, each with its best hit."""
    count, reach = search.wanted, _REACH * search.wanted
    hits = list(islice(_lessons(views, widening(lambda n: rank(n, search.where), reach)), reach))
    if len(hits) > count:
        sure = count * 3 // 4
        hits[sure:] = random.Random(search.seed).sample(hits[sure:], count - sure)
        if also := search.also(views):
            among = [seq_of(each) for id in also for each in views.rulings.wordings(id)]
            hits += _lessons(views, rank(count // 4, replace(search.where, among=among)))
    views.lessons.load(id for id, _ in hits)
    return {id: hit for id, hit in hits if not views.lessons[id].any_task}


def _lessons(views: Views, hits: Iterable[Hit]) -> Iterator[tuple[str, Hit]]:
    """Each lesson that is not archived, with its first hit."""
    rulings, seen = views.rulings, set[str]()
    for hit in hits:
        lesson = rulings.root(lesson_id(seq := indexing.wording_of(hit.id)))
        # Another thread may have taken the index past this snapshot.
        if seq <= views.log.head.seq and lesson not in seen and lesson not in rulings.archived:
            seen.add(lesson)
            yield lesson, hit


def locate(views: Views, task: Task, *, learn: bool) -> Location:
    """Only a write may `learn`, which makes the task a part of its topic."""
    if task.encoder is None:
        by_rank = relevance.nearness([0.0] * len(task.lessons))
        return Location(None, dict(zip(task.lessons, by_rank, strict=True)))
    topics = _topics(views, task, task.encoder, learn=learn)
    scores = np.array(task.scores, dtype=np.float32)
    is_on_subject = bool(task.lessons) and (
        task.has_boilerplate
        or relevance.is_on_subject(task.vector, scores, task.lesson_vectors, task.searched, topics)
    )
    if learn:
        topic = topics.add(task.vector)
        views.topics.boilerplate(task.encoder).observe(task.text)
        views.topics.save(task.encoder)
    else:
        topic = topics.find(task.vector)
    kernel = None if topic is None else _kernel(topics, topic)
    if not is_on_subject:
        return Location(topic, {}, kernel)
    if not topics:
        topics = Topics()
        topics.add(task.vector)
    closeness = relevance.closeness(task.vector, scores, task.lesson_vectors, topics).tolist()
    closest: dict[str, float] = {}
    for row in sorted(range(len(closeness)), key=lambda row: -closeness[row]):
        if row == 0 or task.scores[row] >= relevance.RELEVANT:
            closest.setdefault(task.lessons[row], closeness[row])
    nearness = relevance.nearness(list(closest.values()))
    return Location(topic, dict(zip(closest, nearness, strict=True)), kernel)


def _kernel(topics: Topics, topic: int) -> Kernel:
    ids, correlations = topics.correlations()
    return Kernel({str(id): place for place, id in enumerate(ids)}, correlations, ids.index(topic))


def _topics(views: Views, task: Task, encoder: str, *, learn: bool) -> Topics:
    if (restored := task.restored) and not views.topics.boilerplate(encoder).tasks:
        if not learn:
            return Topics(restored.clusters)
        if all(views.log[seq].prose.task for seq in restored.events):  # none redacted since
            views.topics.restore(encoder, restored.clusters, copy.copy(restored.boilerplate))
    return views.topics.clusters(encoder)


def _tasks_by_topic(views: Views) -> dict[tuple[int, int], dict[int, str]]:
    """The latest tasks of the topics that were used last, by each one's id and size."""
    ids = range(1, views.topics.last_id() + 1)
    used = {id: views.topics.activity(id, _TASKS_TO_RESTORE_A_TOPIC) for id in ids}
    return {
        (id, used[id].episodes): tasks
        for id in sorted(used, key=lambda id: used[id].newest[:1])[-MOST_TOPICS:]
        if (tasks := views.topics.tasks(used[id].newest))
    }


def restore(
    encoder: Encoder,
    topics: dict[tuple[int, int], dict[int, str]],
    gist: Callable[[str], str] = without_numbers,
) -> Restored:
    """After a redaction, an import or a change of encoder, the topics go on under their ids."""
    episodes = sorted(chain.from_iterable(tasks.items() for tasks in topics.values()))
    boilerplate, clusters = Boilerplate(), list[Cluster]()
    for _, text in episodes:
        boilerplate.observe(text)
    scale = min(1, _WEIGHT_OF_ALL_TOPICS / sum(size for _, size in topics))
    for place, ((id, size), tasks) in enumerate(topics.items()):
        texts = (gist(boilerplate.strip(text)) for text in tasks.values())
        sums = [encoder.encode_query(text).sum(axis=0) for text in texts]
        mean = directions(np.array(sums)).mean(axis=0)
        clusters.append(Cluster(place, id, mean, len(tasks), size * scale, 0))
    return Restored(clusters, boilerplate, [seq for seq, _ in episodes])
