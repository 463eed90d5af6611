"""From what a request calls a lesson to the wording that it means."""

from collections.abc import Mapping

from lessonledger.errors import InvalidInputError, NotFoundError
from lessonledger.wire.common import LESSON_ID, Scalar
from memory_service.ledger.facts import seq_of
from memory_service.views import scopes
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views


def by_id(views: Views, wording: str, field: str = "lesson") -> LessonRecord:
    record = views.lessons.get(wording) if wording.isprintable() else None
    if record is None:
        raise NotFoundError(f"`{field}` {wording!r} is not a lesson of {views.log.project!r}")
    return record


def root_by_id(views: Views, wording: str, field: str = "lesson") -> LessonRecord:
    return views.lessons[views.rulings.root(by_id(views, wording, field).id)]


def by_text(
    views: Views, text: str, conditions: Mapping[str, Scalar], until: int | None = None
) -> LessonRecord | None:
    """A known wording. If several scopes have it, the narrowest that the conditions are in."""
    known = [r for r in views.lessons.with_text(text) if until is None or r.seq <= until]
    if len(known) <= 1:
        return known[0] if known else None
    fitting = [record for record in known if scopes.holds(record.scope, conditions)]
    if not fitting:
        ids = ", ".join(sorted(record.id for record in known)[:5])
        raise InvalidInputError(
            f"`text` is a lesson in {len(known)} scopes ({ids}); give its id or its conditions"
        )
    archived = views.rulings.archived
    fitting = [record for record in fitting if record.id not in archived] or fitting
    best = max(fitting, key=lambda record: (len(record.scope), not record.context, -record.seq))
    if best.context and len(alike := [r.id for r in fitting if r.scope == best.scope]) > 1:
        ids = ", ".join(sorted(alike)[:5])
        raise InvalidInputError(
            f"`text` is a rule under {len(alike)} headings ({ids}); give its id"
        )
    return best


def cursor(after: str | None) -> int:
    """The event at which a page of lessons resumes."""
    if after is not None and not LESSON_ID.fullmatch(after):
        raise InvalidInputError(f"`after` must be the `next` of an earlier page, not {after!r}")
    return 0 if after is None else seq_of(after)
