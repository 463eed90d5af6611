"""The limits, field types and base classes that every operation shares."""

import hashlib
import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.json import Decoder

from ..errors import InvalidInputError

MAX_BODY_BYTES = 10_000_000
MAX_BATCH = 10_000
MAX_PAGE = 1_000
PROJECT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
LESSON_ID = re.compile(r"les_[1-9][0-9]{0,17}")
EPISODE_ID = re.compile(r"ep_[1-9][0-9]{0,17}(?:_[0-9]{8})?")
"""Its event, and digits that a restored store will not repeat. Those may be left out."""
EXPECTS = "lessonledger-expects"
"""A header, written as a query: `les_7=` its text's `text_digest`, or `12=` the key of the write
that was answered with that `seq`. The request is refused if the store says otherwise."""
ANONYMOUS = "anonymous"
DEFAULT_AGENTS = frozenset({ANONYMOUS, "import", "mcp", "operator", "run"})
"""What clients and commands call an agent that gave no name. A token's own agent replaces them."""

Name = Annotated[str, Meta(min_length=1, max_length=200)]
ShortName = Annotated[str, Meta(min_length=1, max_length=100)]
Id = Annotated[str, Meta(min_length=1, max_length=40)]
Seq = Annotated[int, Meta(ge=0, le=10**18)]
LessonText = Annotated[str, Meta(min_length=1, max_length=2_000)]
Note = Annotated[str, Meta(max_length=10_000)]
LongText = Annotated[str, Meta(max_length=100_000)]
Number = Annotated[float, Meta(ge=-1e18, le=1e18)]
PageSize = Annotated[int, Meta(ge=1, le=MAX_PAGE)]
Scalar = str | bool | int | float
Conditions = Annotated[
    dict[ShortName, Annotated[str, Meta(max_length=2_000)] | bool | int | float],
    Meta(max_length=32),
]
Where = Annotated[list[Annotated[str, Meta(max_length=2_101)]], Meta(max_length=32)]
Goal = Literal["increase", "decrease"]
Action = Literal["act", "trial", "avoid", "inert"]

Q = TypeVar("Q")
A = TypeVar("A")


@dataclass(frozen=True, eq=False)
class Operation(Generic[Q, A]):
    """One thing that the service does."""

    name: str
    method: Literal["GET", "POST"]
    path: str
    request: Any
    answer: Any
    summary: str
    in_project: bool = True

    @property
    def route(self) -> str:
        return f"/v1/projects/{{project}}{self.path}" if self.in_project else f"/v1{self.path}"

    @cached_property
    def read_answer(self) -> Callable[[bytes], A]:
        return Decoder(self.answer).decode


class Request(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A body or a query. Names are trimmed as it is built, and models' names case-folded."""

    names: ClassVar[tuple[str, ...]] = ()
    model_names: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field in self.names + self.model_names:
            if (value := getattr(self, field)) is not None:
                name = non_blank(field, value).strip()
                setattr(self, field, name.casefold() if field in self.model_names else name)
        self.check()

    def check(self) -> None:
        """Raise ValueError, naming the field, for whatever the types alone cannot refuse."""


class Write(Request, kw_only=True):
    key: Name | None = None
    """Makes the write safe to retry: the same key and body give the first answer."""


class Receipt(Struct, frozen=True):
    seq: int


class Page(Struct, Generic[A], frozen=True):
    items: list[A]
    next: str | int | None
    """The `after` of the next page, or None on the last."""


class Problem(Struct, frozen=True, omit_defaults=True):
    """An error, as RFC 9457 problem details."""

    title: str
    status: int
    detail: str
    item: int | None = None
    """In a request of many items, the index of the one that the store refused."""


def checked_project(name: str) -> str:
    if not PROJECT_NAME.fullmatch(name):
        raise InvalidInputError(
            "`project` must be up to 100 letters, digits, dots, dashes and underscores, "
            f"beginning with a letter or digit: {name[:120]!a}"
        )
    return name


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def non_blank(field: str, text: str) -> str:
    if text.isspace():
        raise ValueError(f"`{field}` is blank")
    return text


def exactly_one(request: Request, first: str, second: str) -> None:
    if (getattr(request, first) is None) == (getattr(request, second) is None):
        raise ValueError(f"Give either `{first}` or `{second}`")


def check_condition_keys(field: str, conditions: Conditions) -> None:
    for key in conditions:
        if ":" in key:
            raise ValueError(f"The key {key!r} of `{field}` has a colon, which `where` reserves")


def as_term(value: Scalar) -> str:
    """A condition's value as `where` and scopes compare it, which is always as text.

    3, 3.0, "3" and "3.0" are the same, and so are True, "True" and "true".
    """
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if text in ("True", "False"):
        return text.lower()
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdigit() else text


def as_terms(conditions: Mapping[str, Scalar]) -> frozenset[tuple[str, str]]:
    """A scope holds under some conditions when its terms are a subset of theirs."""
    return frozenset((key, as_term(value)) for key, value in conditions.items())


def parse_where(where: Where) -> dict[str, str]:
    terms: dict[str, str] = {}
    for term in where:
        key, colon, value = term.partition(":")
        if not (key and colon):
            raise ValueError(f"`where` takes key:value, not {term!r}")
        if terms.setdefault(key, as_term(value)) != as_term(value):
            raise ValueError(f"`where` gives two values for {key!r}")
    return terms


def parse_time(field: str, text: str) -> datetime:
    """An ISO 8601 date or time, in UTC unless it names a zone."""
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"`{field}` is not a time such as 2027-01-31T12:00Z: {text!r}") from None


def parse_moment(text: str, field: str = "as_of") -> int | datetime:
    """An event or a time. A bare date is the end of that day, unless a span begins with it."""
    if text.isascii() and text.isdigit():
        return int(text)
    time, is_a_date = parse_time(field, text), len(text) <= len("2027-01-31")
    return (
        datetime.combine(time, datetime.max.time(), UTC) if is_a_date and field != "since" else time
    )
