"""Remembering lessons and reading them back."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from .common import (
    MAX_BATCH,
    Action,
    Conditions,
    Id,
    LessonText,
    LongText,
    Name,
    Operation,
    Page,
    PageSize,
    Request,
    Scalar,
    ShortName,
    Where,
    Write,
    check_condition_keys,
    non_blank,
    parse_where,
)
from .decisions import Decision
from .failures import KindId

MOST_EXAMPLES = 8
_MAX_METADATA_BYTES = 16_000
_MAX_METADATA_DEPTH = 16

Relation = Literal["likely_same", "contradicts", "similar"]


class NewLesson(Write, kw_only=True):
    names = ("agent", "family")
    model_names = ("model",)

    text: LessonText
    agent: Name
    model: Name | None = None
    family: ShortName | None = None
    tags: Annotated[list[Name], Meta(max_length=32)] = []
    scope: Conditions = {}
    any_task: bool = False
    incumbent: bool = False
    examples: Annotated[list[LongText], Meta(max_length=MOST_EXAMPLES)] = []
    """Tasks that it is meant for. It is tried first on tasks like them."""
    prevents: KindId | LongText | None = None
    """The failure that it is written against: its kind's id, or its text."""
    metadata: dict[str, Any] = {}

    def check(self) -> None:
        non_blank("text", self.text)
        for example in self.examples:
            non_blank("examples", example)
        if isinstance(self.prevents, str):
            non_blank("prevents", self.prevents)
        check_condition_keys("scope", self.scope)
        check_metadata(self.metadata)


def check_metadata(metadata: dict[str, Any]) -> None:
    if metadata and len(msgspec.json.encode(metadata)) > _MAX_METADATA_BYTES:
        raise ValueError(f"`metadata` is over {_MAX_METADATA_BYTES:,} bytes")
    if metadata and _nests_deeper_than(metadata, _MAX_METADATA_DEPTH):
        raise ValueError(f"`metadata` nests more than {_MAX_METADATA_DEPTH} deep")


def _nests_deeper_than(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_nests_deeper_than(item, depth - 1) for item in inner)


class Revision(Write, kw_only=True):
    names = ("agent",)
    model_names = ("model",)

    text: LessonText
    agent: Name
    model: Name | None = None
    replace: bool = False
    """Archive the old lesson. Otherwise the two compete."""

    def check(self) -> None:
        non_blank("text", self.text)


class _FromFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    context: tuple[str, ...] = ()
    """What stands over a rule in its file, outermost first: "# Heading", or a lead-in."""
    number: int | None = None
    """Its number in a numbered list."""
    skill: str | None = None
    """The name of the skill that it is."""


class Lesson(_FromFile, frozen=True):
    id: str
    text: str

    @property
    def in_context(self) -> str:
        """The text after its headings and lead-in, without which a rule may say the opposite."""
        return " › ".join([*(line.removeprefix("# ") for line in self.context), self.text])


class Related(Lesson, frozen=True):
    relation: Relation


class Remembered(Lesson, frozen=True):
    duplicate: bool
    """True if the project already had this advice. `id` and `text` are then the existing ones."""
    related: list[Related]


class StoredLesson(Lesson, frozen=True, kw_only=True):
    agent: str
    at: datetime
    family: str | None
    tags: list[str]
    scope: dict[str, Scalar]
    any_task: bool
    incumbent: bool
    pinned: bool
    archived: bool
    awaits_approval: bool
    proposed: list[str] = []
    """Reach that awaits approval: `incumbent`, `any_task`, `examples`, `prevents`, `tag:NAME`."""
    metadata: dict[str, Any]
    parent: str | None
    """The lesson that it revises."""
    contradicts: list[str]
    """Lessons in force that seem to say the opposite. Each pair waits for review."""
    prevents: int | None = None
    """The kind of failure that it is written against."""


class ListedLesson(StoredLesson, frozen=True, kw_only=True, omit_defaults=False):
    action: Action | None = None
    """The decision on the model that was named, if one was."""
    score: float | None = None
    """How well it matches `q`, if there was one."""


class Wording(Struct, frozen=True):
    """One time that an agent wrote the lesson down."""

    id: str
    """What evidence for this wording is stored against, and what a `split` takes."""
    seq: int
    at: datetime
    text: str
    agent: str
    model: str | None
    metadata: dict[str, Any]


class LessonDetail(StoredLesson, frozen=True, kw_only=True):
    superseded_by: str | None
    examples: list[str]
    """Tasks that it is meant for."""
    wordings: list[Wording]
    decisions: list[Decision]
    """One for each model and metric with evidence."""


class SkillFiles(Request, kw_only=True):
    """A skill's folder. Each file is named by its path there, with forward slashes."""

    name: Name
    files: dict[str, str] = {}
    binaries: dict[str, bytes] = {}
    """Those that are not UTF-8 text."""

    def check(self) -> None:
        for path in (*self.files, *self.binaries):
            if re.search(r"[\\:\0]", path) or {"", ".", ".."} & set(path.split("/")):
                raise ValueError(f"{path[:200]!r} is not a path inside the skill's folder")


class LessonQuery(Request, kw_only=True):
    names = ("family", "metric")
    model_names = ("model",)

    q: LongText | None = None
    model: Name | None = None
    metric: ShortName | None = None
    family: ShortName | None = None
    tag: Name | None = None
    where: Where = []
    all_scopes: bool = False
    """Ignore scopes. Otherwise a search finds a scoped lesson only if `where` matches it."""
    min_score: Annotated[float, Meta(ge=-1, le=1)] | None = None
    include_avoided: bool = False
    """Let a search find archived lessons, and those to avoid on `model`."""
    limit: PageSize = 100
    after: Id | None = None

    def check(self) -> None:
        parse_where(self.where)


NewLessons = NewLesson | Annotated[list[NewLesson], Meta(max_length=MAX_BATCH)]

REMEMBER: Operation[NewLessons, Remembered | list[Remembered]] = Operation(
    "remember",
    "POST",
    "/lessons",
    NewLessons,
    Remembered | list[Remembered],
    "Keep a lesson, or an array of them",
)
REVISE: Operation[Revision, Remembered] = Operation(
    "revise",
    "POST",
    "/lessons/{id}/revisions",
    Revision,
    Remembered,
    "Keep a new version of a lesson, with none of its evidence",
)
GET_SKILL: Operation[Request, SkillFiles] = Operation(
    "get_skill", "GET", "/lessons/{id}/files", Request, SkillFiles, "The files of a skill"
)
LIST_LESSONS: Operation[LessonQuery, Page[ListedLesson]] = Operation(
    "list_lessons", "GET", "/lessons", LessonQuery, Page[ListedLesson], "List or search lessons"
)
GET_LESSON: Operation[Request, LessonDetail] = Operation(
    "get_lesson",
    "GET",
    "/lessons/{id}",
    Request,
    LessonDetail,
    "A lesson, its wordings, and its decision on each model",
)
