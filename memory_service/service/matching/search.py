"""The lessons that best match a query: by meaning, or by their words where there is no model."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import dropwhile, islice, takewhile

from lessonledger.wire.common import as_terms, parse_where
from lessonledger.wire.lessons import LessonQuery
from memory_service.ledger.facts import lesson_id
from memory_service.similarity.catalogue import Filter, Ranker
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.ranking import Hit, widening
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .. import lookup
from ..decisions.decider import Decider
from ..project import Project
from . import indexing
from .neighbours import labels

_SPARE = 5


def search(views: Views, query: LessonQuery, rank: Ranker) -> list[tuple[LessonRecord, float]]:
    """One more than a page of lessons, each with the score of its best wording."""
    conditions = None if query.all_scopes else as_terms(parse_where(query.where))
    where = Filter(labels=labels(query.family, [query.tag]), conditions=conditions)
    hits = widening(lambda size: rank(size, where), query.limit + query.limit // 2 + _SPARE)
    if (least := query.min_score) is not None:
        hits = takewhile(lambda hit: hit.score >= least, hits)
    found = _wanted(views, query, hits)
    if query.after is not None:
        last = lookup.cursor(query.after)
        found = islice(dropwhile(lambda each: each[0].seq != last, found), 1, None)
    return list(islice(found, query.limit + 1))


def ranker_for(project: Project, text: str) -> Callable[[Views], Ranker]:
    """Call it before reading, since it may wait for a model to download."""
    if encoder := project.meaning.encoder:
        with suppress(ModelUnavailableError):
            vectors = encoder.encode_query(text)
            return lambda views: partial(
                indexing.by_meaning(project, views, encoder).search, text, vectors
            )
    return lambda views: partial(indexing.by_words(project, views).search, text)


def _wanted(
    views: Views, query: LessonQuery, hits: Iterator[Hit]
) -> Iterator[tuple[LessonRecord, float]]:
    rulings, seen = views.rulings, set[str]()
    decider = Decider(views, query.model, query.metric) if query.model else None

    def is_avoided(record: LessonRecord) -> bool:
        harmful = decider is not None and decider.judge(record).action == "avoid"
        archived = record.id in rulings.archived and record.id not in rulings.pinned
        return harmful or archived or rulings.awaits_approval(record)

    while chunk := list(islice(hits, query.limit + 1)):
        scores: dict[str, float] = {}
        for seq, score in chunk:
            # Another thread may have taken the index past this snapshot.
            if seq <= views.log.head.seq and (id := rulings.root(lesson_id(seq))) not in seen:
                seen.add(id)
                scores[id] = score
        views.lessons.load(scores)
        if decider:
            views.pools.load(scores)
        for id, score in scores.items():
            record = views.lessons[id]
            fits = query.family in (None, record.family) and query.tag in (None, *record.tags)
            if fits and (query.include_avoided or not is_avoided(record)):
                yield record, score
