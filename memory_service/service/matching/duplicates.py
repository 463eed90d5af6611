"""The pairs of lessons that wait for someone to say whether they are one, or both hold."""

import re
from contextlib import suppress

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Page
from lessonledger.wire.duplicates import LIST_DUPLICATES, Duplicate, DuplicateQuery
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.views import duplicates
from memory_service.views.duplicates import Pair
from memory_service.views.project import Views

from ..dispatch import handles
from ..paging import page_of
from ..project import Project
from . import indexing

_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


@handles(LIST_DUPLICATES, "read", waits_for_models=True)
def list_duplicates(project: Project, query: DuplicateQuery) -> Page[Duplicate]:
    after = _cursor(query.after)
    if encoder := project.meaning.encoder:
        # Lessons that came with no model are compared as they enter the index.
        with suppress(ModelUnavailableError), project.reading() as views:
            indexing.by_meaning(project, views, encoder)
    with project.reading() as views:
        pairs = duplicates.waiting(views.log, after, query.limit + 1)
        page = page_of(pairs, query.limit, lambda pair: f"{pair[0]}-{pair[1]}")
        views.lessons.load(id for pair in page.items for id in _lessons(views, pair))
        return Page([_shown(views, pair) for pair in page.items], page.next)


def _cursor(after: str | None) -> Pair:
    if not (match := _CURSOR.fullmatch(after or "0-0")):
        raise InvalidInputError(f"`after` must be the `next` of an earlier page, not {after!r}")
    return int(match[1]), int(match[2])


def _lessons(views: Views, pair: Pair) -> list[str]:
    return [views.rulings.root(lesson_id(seq)) for seq in pair]


def _shown(views: Views, pair: Pair) -> Duplicate:
    ids = sorted(_lessons(views, pair), key=lambda id: (id in views.rulings.pinned, -seq_of(id)))
    lesson, into = (views.lessons[id].as_lesson() for id in ids)
    is_contradiction = duplicates.is_contradiction(views.lessons, pair)
    return Duplicate(lesson, into, relation="contradicts" if is_contradiction else "likely_same")
