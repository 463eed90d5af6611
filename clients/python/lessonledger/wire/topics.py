"""The kinds of task that a project has met, found from the tasks' own text."""

from msgspec import Struct

from .common import Name, Operation, Page, Request, ShortName


class Topic(Struct, frozen=True, kw_only=True):
    id: int
    """It is never given to another topic."""
    label: str
    """The words that set its tasks apart."""
    examples: list[str]
    """The start of a few of its latest tasks."""
    episodes: int
    mean: float | None
    """The mean outcome of its latest 200 episodes, of those on the model and metric asked for."""


class TopicQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    model: Name | None = None
    metric: ShortName | None = None


LIST_TOPICS: Operation[TopicQuery, Page[Topic]] = Operation(
    "list_topics", "GET", "/topics", TopicQuery, Page[Topic], "The tasks' topics, commonest first"
)
