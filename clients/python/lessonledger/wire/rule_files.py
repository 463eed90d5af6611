"""Rule files and skills, as an import takes them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .common import Name, Operation, Page, Request, non_blank
from .lessons import Lesson, SkillFiles, check_metadata

RuleText = Annotated[str, Meta(min_length=1, max_length=1_000_000)]
FilePath = Annotated[str, Meta(min_length=1, max_length=4_096)]
"""Absolute, with forward slashes."""


class NewRule(Request, kw_only=True):
    text: RuleText
    context: Annotated[
        list[Annotated[str, Meta(min_length=1, max_length=20_000)]], Meta(max_length=32)
    ] = []
    """What stands over it, outermost first: "# Heading", or a lead-in."""
    number: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    keep: bool = False
    """Pins the rule for as long as its file says so, as `<!-- keep -->` does. Needs an admin."""
    skill: SkillFiles | None = None
    metadata: dict[str, Any] = {}

    def check(self) -> None:
        non_blank("text", self.text)
        check_metadata(self.metadata)


class RuleFile(Request, kw_only=True):
    names = ("agent",)
    model_names = ("model",)

    path: FilePath
    rules: list[NewRule]
    agent: Name
    model: Name | None = None
    replaces: FilePath | None = None
    """The path that it was last imported from, if that cannot be told."""
    tracked: bool = True
    """If not, its rules only become lessons: none is an incumbent, and nothing is removed."""


Change = Literal["new", "moved", "edited", "joined", "restored", "removed"]
"""A rule is `joined` if release 0.1 imported it alone, and it is part of another."""


class RuleChange(Struct, frozen=True):
    kind: Change
    item: int | None
    """The rule's position among all of the request's, from 0. None for one that was removed."""
    was: Lesson | None = None


LIST_RULE_FILES: Operation[Request, Page[str]] = Operation(
    "list_rule_files",
    "GET",
    "/rule-files",
    Request,
    Page[str],
    "The paths of the imported files that still hold rules",
)
