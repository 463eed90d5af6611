"""What the tools have in common."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
from msgspec import Meta, Struct

from lessonledger import AsyncMemory
from lessonledger.wire.common import Conditions, Goal, LessonText, Name, ShortName
from lessonledger.wire.metrics import SELF_GRADED

LessonName = Annotated[LessonText, Meta(description="A lesson's id, such as les_12, or its text.")]
Receiver = Annotated[
    Name | None,
    Meta(description="The exact id of the model that you are. Leave out unless an error asks."),
]
AskedMetric = Annotated[
    ShortName | None, Meta(description="Leave out for the project's main metric.")
]
Grader = Annotated[
    Literal["self", "check"],
    Meta(
        description="`check` only if something other than you decides how a task went: tests, a "
        "grader, the user. `self` if it is your own judgement, which is kept under its own metric."
    ),
]


def _is_valid(value: object, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False
    return True


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    """A tool's fields are its arguments."""

    read_only: ClassVar[bool] = False

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Parses a call. Models often put numbers and lists in quotes, and send null for none."""
        fields, given = {each.name: each for each in msgspec.structs.fields(cls)}, dict(arguments)
        for name in given.keys() & fields.keys():
            if isinstance(value := given[name], str) and not _is_valid(value, fields[name].type):
                with suppress(msgspec.DecodeError, RecursionError):
                    given[name] = msgspec.json.decode(value)
            if given[name] in (None, "") and not fields[name].required:
                del given[name]
        return msgspec.convert(given, cls, strict=False)

    async def call(self, memory: AsyncMemory) -> object:
        raise NotImplementedError


class Measurement(Tool, kw_only=True):
    graded_by: Grader = "self"
    metric: Annotated[ShortName, Meta(description="What is measured.")] = "success"
    goal: Annotated[
        Goal | None, Meta(description="Which way is good. Needed for a new metric.")
    ] = None
    conditions: Annotated[
        Conditions, Meta(description='Where it happens, such as {"language": "go"}.')
    ] = {}
    model: Receiver = None

    @property
    def stored_metric(self) -> str:
        """Self-graded outcomes get their own metric, since a lesson may only flatter the agent."""
        prefix = SELF_GRADED if self.graded_by == "self" else ""
        return self.metric if self.metric.startswith(prefix) else prefix + self.metric

    @property
    def stored_goal(self) -> Goal | None:
        is_success = self.metric.removeprefix(SELF_GRADED) == "success"
        return self.goal or ("increase" if is_success else None)
