"""Who is asking, and the conveniences that turn Python arguments into request fields."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from traceback import format_exception_only
from typing import Any, TypeVar, cast

from .errors import InvalidInputError, NotFoundError
from .known_ids import LessonId
from .queued import AwayError, Queued, refer
from .steps import Call, Steps, call, given, new_key
from .wire.common import LESSON_ID, MAX_PAGE, Operation, Page, Scalar, as_term
from .wire.decisions import DECIDE
from .wire.episodes import LIST_EPISODES
from .wire.lessons import Lesson

T = TypeVar("T")

LessonLike = Lesson | str
"""A lesson, its id, or its text."""
Conditions = Mapping[str, Scalar]
Where = Conditions | Sequence[str] | str
Moment = int | date | str
FailureLike = str | BaseException

_LONGEST_FAILURE = 20_000


class Caller:
    project: str
    agent: str
    model: str | None

    def _model(self, override: str | None) -> str:
        model = self.model if override is None else override
        if model is None:
            raise InvalidInputError("`model` is needed: pass it here, or when opening the memory")
        return model

    def _items(self, items: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Gives each item a key, and this memory's agent and model unless it names its own."""
        mine, key = given({"agent": self.agent, "model": self.model}), new_key()
        return [{**mine, "key": f"{key}-{i}", **given(item)} for i, item in enumerate(items)]

    def _batch(
        self, operation: Operation[Any, Any], items: Iterable[Mapping[str, Any]]
    ) -> Steps[Any]:
        return (yield Call(operation, self._items(items)))


def subject(lesson: LessonLike) -> dict[str, Any]:
    if isinstance(lesson, Queued):
        return {"lesson": lesson.reference}
    if isinstance(lesson, Lesson):
        return {"lesson": LessonId.of(lesson)}
    return {"lesson" if isinstance(lesson, str) and LESSON_ID.fullmatch(lesson) else "text": lesson}


def lesson_id(lesson: LessonLike) -> Steps[str]:
    """Looks a text up, for the calls that take only ids. An unknown text is passed on as it is."""
    named = subject(lesson)
    try:
        if "text" in named:
            return (yield from call(DECIDE, **named, model="any")).lesson or str(lesson)[:40]
    except AwayError:
        return refer("text", lesson)
    return cast(str, named["lesson"])


def episode_of_unit(unit: str) -> Steps[str]:
    try:
        found = (yield from call(LIST_EPISODES, unit=unit)).items
    except AwayError:
        return refer("unit", unit)
    if not found:
        raise NotFoundError(f"`unit` {unit!r} has no episode in this project")
    return found[0].id


def terms(where: Where | None) -> list[str] | None:
    if isinstance(where, Mapping):
        return [f"{key}:{as_term(value)}" for key, value in where.items()]
    return None if where is None else [where] if isinstance(where, str) else list(where)


def moment(as_of: Moment | None) -> str | None:
    return as_of.isoformat() if isinstance(as_of, date) else None if as_of is None else str(as_of)


def all_pages(
    operation: Operation[Any, Page[T]], limit: int | None, after: str | int | None, **query: Any
) -> Steps[list[T]]:
    items: list[T] = []
    while limit is None or len(items) < limit:
        size = MAX_PAGE if limit is None else min(MAX_PAGE, limit - len(items))
        page = yield from call(operation, **query, limit=size, after=after)
        items += page.items
        if (after := page.next) is None:
            break
    return items


def described(failure: FailureLike) -> str:
    """A failure as text. An exception gives its type and message, but no traceback."""
    if isinstance(failure, BaseException):
        failure = "".join(format_exception_only(failure)).strip()
    if not isinstance(failure, str):
        raise InvalidInputError(
            f"`failure` is a text or an exception, not {type(failure).__name__}"
        )
    return ends(storable(failure), _LONGEST_FAILURE)


def outcome(
    value: float, failure: FailureLike | float | None, also: dict[str, float]
) -> dict[str, Any]:
    """The fields of an outcome. A number named `failure` is a further metric, like any other."""
    if isinstance(failure, str | BaseException):
        return {"value": value, "also": also, "failure": described(failure)}
    return {"value": value, "also": also if failure is None else {**also, "failure": failure}}


def ends(text: str, length: int) -> str:
    """Cuts the middle out of a long text, since its start and end say the most."""
    return text if len(text) <= length else f"{text[: length // 2 - 3]}\n…\n{text[-length // 2 :]}"


def storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
