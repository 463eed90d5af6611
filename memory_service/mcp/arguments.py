"""What the tools have in common."""

from typing import Annotated, ClassVar, Literal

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


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    """A tool's fields are its arguments."""

    read_only: ClassVar[bool] = False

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
        """A lesson can make an agent pleased with itself and no better, so the two never mix."""
        prefix = SELF_GRADED if self.graded_by == "self" else ""
        return self.metric if self.metric.startswith(prefix) else prefix + self.metric

    @property
    def stored_goal(self) -> Goal | None:
        is_success = self.metric.removeprefix(SELF_GRADED) == "success"
        return self.goal or ("increase" if is_success else None)
