"""The lessons nearest to a text, and how it relates to each. No model runs here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from lessonledger.wire.common import Scalar, as_terms
from lessonledger.wire.lessons import Relation
from memory_service.ledger.facts import lesson_id
from memory_service.similarity.filters import Entry, Filter
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.ranking import Hit
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.sameness import MOST_RELATED, RELATED_COSINE, relation
from memory_service.similarity.wording import canonical
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

Scope = frozenset[tuple[str, str]]
Identity = tuple[str, Scope]
"""Equal for two texts that are one wording. It names a lesson that has no id yet."""


def identity(text: str, scope: Mapping[str, Scalar]) -> Identity:
    return canonical(text), as_terms(scope)


def entries(records: Iterable[LessonRecord]) -> list[Entry]:
    return [Entry(r.seq, r.text, labels(r.family, r.tags), as_terms(r.scope)) for r in records]


def labels(family: str | None, tags: Iterable[str | None]) -> list[tuple[str, str]]:
    named = [("family", family), *(("tag", tag) for tag in tags)]
    return [(kind, name) for kind, name in named if name is not None]


class Near(NamedTuple):
    record: LessonRecord
    cosine: float
    relation: Relation


@dataclass(eq=False)
class Draft:
    """A text on its way into the log, and what has been found near it so far."""

    record: LessonRecord
    identity: Identity
    vector: Vectors
    near: dict[Identity, Near] = field(default_factory=dict)

    def nearest(self) -> list[Near]:
        return sorted(self.near.values(), key=lambda near: -near.cosine)


Lookup = Callable[[Draft, list[int]], list[LessonRecord | None]]
"""The lesson for each of some ids of an index, or None if it is not to be offered to the draft."""


def first_wordings(views: Views, seqs: list[int]) -> list[LessonRecord | None]:
    """Texts are compared only with these, so that merges cannot drift along a chain."""
    ids = [lesson_id(seq) for seq in seqs]
    views.lessons.load(ids)
    return [None if id in views.rulings.merged_into else views.lessons.get(id) for id in ids]


def meet(drafts: Sequence[Draft], index: LessonIndex, lookup: Lookup) -> Iterator[Draft]:
    """Add to each draft its nearest lessons in an index, and yield it before starting the next."""
    for scope, run in groupby(drafts, key=lambda draft: draft.identity[1]):
        group = list(run)
        vectors = np.array([draft.vector for draft in group])
        # Its own scope is searched apart, so that others cannot crowd out what it could join.
        filters = [Filter(scope=scope), *([Filter(overlapping=scope)] if index.has_scopes else [])]
        searches = [index.nearest_each(vectors, RELATED_COSINE, where) for where in filters]
        for draft, *rankings in zip(group, *searches, strict=True):
            for hits in rankings:
                draft.near.update(islice(_labelled(draft, hits, lookup), MOST_RELATED))
            yield draft


def _labelled(draft: Draft, hits: Iterator[Hit], lookup: Lookup) -> Iterator[tuple[Identity, Near]]:
    while some := list(islice(hits, MOST_RELATED)):
        for record, (_, cosine) in zip(lookup(draft, [hit.id for hit in some]), some, strict=True):
            if record and (other := identity(record.text, record.scope)) != draft.identity:
                label = relation(draft.record.text, record.text, cosine) or "similar"
                yield other, Near(record, cosine, label)
