"""Refusing a request whose ids have come to mean something else, as they may after a restore."""

from collections.abc import Mapping

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import LESSON_ID, Write, text_digest
from memory_service.views.project import Views


def check(views: Views, expects: Mapping[str, str]) -> None:
    for id, meaning in expects.items():
        if LESSON_ID.fullmatch(id):
            what, is_met = id, _has_had_text(views, id, meaning)
        else:
            what, is_met = f"Event {id[:20]}", views.log.has_key(Write(key=meaning))
        if not is_met:
            raise NotFoundError(
                f"{what} of {views.log.project!r} is not the one that this client was told of. "
                "That was another project's, or the store was restored without it"
            )


def _has_had_text(views: Views, id: str, digest: str) -> bool:
    record = views.lessons.get(id)
    # The use case names an id that is unknown, and a redacted lesson has no text to compare.
    if record is None or not record.text or text_digest(record.text) == digest:
        return True
    return any(text_digest(each.prose.text or "") == digest for each in views.lessons.writings(id))
