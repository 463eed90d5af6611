"""The lessons nearest to a text, and how it relates to each. No model runs here."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from lessonledger.wire.common import Scalar, as_terms
from lessonledger.wire.lessons import Relation
from memory_service.ledger.facts import lesson_id
from memory_service.similarity.catalogue import Filter, IndexedLesson
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.ranking import Hit
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.sameness import MOST_RELATED, RELATED_COSINE, relation, should_merge
from memory_service.similarity.wording import canonical
from memory_service.views.lessons import GIST, LessonRecord
from memory_service.views.project import Views

Lookup = Callable[[list[int]], Iterable[LessonRecord | None]]
"""Gives the lesson for each of some ids of an index, or None for one that is to be passed over."""


class Identity(NamedTuple):
    """Equal for two texts that are one wording. It names a lesson that has no id yet."""

    text: str
    scope: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, text: str, scope: Mapping[str, Scalar]) -> "Identity":
        return cls(canonical(text), as_terms(scope))


class Neighbour(NamedTuple):
    record: LessonRecord
    cosine: float
    relation: Relation
    is_same: bool


@dataclass(eq=False)
class Draft:
    """A text on its way into the log or the index, and what has been found near it so far."""

    record: LessonRecord
    identity: Identity
    encoder: str
    vector: Vectors
    neighbours: dict[Identity, Neighbour] = field(default_factory=dict)

    def nearest(self) -> list[Neighbour]:
        return sorted(self.neighbours.values(), key=lambda neighbour: -neighbour.cosine)

    def find_neighbours(self, index: LessonIndex, lookup: Lookup) -> None:
        # Its own scope is searched apart, so that others cannot crowd out what it could join.
        filters = [Filter(scope=self.identity.scope)]
        if index.catalogue.has_scopes or self.identity.scope:
            filters.append(Filter(overlapping=self.identity.scope))
        for where in filters:
            hits = index.nearest(self.vector, RELATED_COSINE, where)
            self.neighbours.update(islice(self._labelled(hits, lookup), MOST_RELATED))

    def _labelled(
        self, hits: Iterator[Hit], lookup: Lookup
    ) -> Iterator[tuple[Identity, Neighbour]]:
        while some := list(islice(hits, MOST_RELATED)):
            for record, hit in zip(lookup([hit.id for hit in some]), some, strict=True):
                if record and (other := Identity.of(record.text, record.scope)) != self.identity:
                    pair = self.record.text[:GIST], record.text[:GIST], hit.score
                    label = relation(*pair) or "similar"
                    yield other, Neighbour(record, hit.score, label, should_merge(*pair))


def first_wordings(views: Views, seqs: list[int]) -> list[LessonRecord | None]:
    """Texts are compared only with these, so that merges cannot drift along a chain."""
    ids = [lesson_id(seq) for seq in seqs]
    views.lessons.load(ids)
    return [None if id in views.rulings.merged_into else views.lessons.get(id) for id in ids]


def entries(records: Iterable[LessonRecord]) -> list[IndexedLesson]:
    return [
        IndexedLesson(r.seq, r.text, labels(r.family, r.tags), as_terms(r.scope)) for r in records
    ]


def labels(family: str | None, tags: Iterable[str | None]) -> list[tuple[str, str]]:
    named = [("family", family), *(("tag", tag) for tag in tags)]
    return [(kind, name) for kind, name in named if name is not None]
