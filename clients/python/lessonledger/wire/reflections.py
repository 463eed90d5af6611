"""Having an agent's own model write a lesson against a kind of failure."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from .common import (
    Conditions,
    LongText,
    Name,
    Operation,
    Seq,
    ShortName,
    Write,
    check_condition_keys,
    non_blank,
)
from .lessons import MOST_EXAMPLES, Remembered, check_metadata


class NewReflection(Write, kw_only=True):
    names = ("agent", "metric")
    model_names = ("model",)

    agent: Name
    model: Name
    metric: ShortName | None = None
    observation: Seq | None = None
    """Consider only the kind of this observation."""
    context: LongText = ""
    """Whatever else the model should know, such as the agent's instructions or its code."""


class Reflection(Struct, frozen=True, kw_only=True):
    id: int
    kind: int
    label: str
    prompt: str
    """The question to put to a model."""
    is_answered: bool
    """Only ever true for a request that repeats a `key`."""


class Assignment(Struct, frozen=True):
    reflection: Reflection | None
    """None if no kind of failure is due."""


class ReflectionAnswer(Write, kw_only=True):
    names = ("agent", "family")

    agent: Name
    reflection: Seq
    reply: LongText | None = None
    """The model's reply as it came. With none, the kind is released for another agent."""
    family: ShortName | None = None
    scope: Conditions = {}
    any_task: bool | None = None
    """By default, true if the failure turns up in all sorts of tasks."""
    examples: Annotated[list[LongText], Meta(max_length=MOST_EXAMPLES)] = []
    """Besides the tasks that the model was shown."""
    metadata: dict[str, Any] = {}

    def check(self) -> None:
        for example in self.examples:
            non_blank("examples", example)
        check_condition_keys("scope", self.scope)
        check_metadata(self.metadata)


class Reflected(Struct, frozen=True):
    lesson: Remembered | None
    """None if the model had no lesson, or another agent has written one meanwhile."""


BEGIN_REFLECTION: Operation[NewReflection, Assignment] = Operation(
    "begin_reflection",
    "POST",
    "/reflections",
    NewReflection,
    Assignment,
    "Become, for ten minutes, the one agent that reflects on a kind of failure",
)
END_REFLECTION: Operation[ReflectionAnswer, Reflected] = Operation(
    "end_reflection",
    "POST",
    "/reflections/answers",
    ReflectionAnswer,
    Reflected,
    "Keep the lesson or the revision that a model wrote in reply",
)
