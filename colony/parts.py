"""The three parts that the loop joins, and what passes between them."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, Literal, Protocol, runtime_checkable

from msgspec import Struct


class Mind(Struct, frozen=True, omit_defaults=True):
    """What a bot carries beside its program, when breeding is by merging. Text is Markdown."""

    habits: tuple[str, ...] = ()
    """Its part of the system prompt."""
    origin: Literal["synthesis", "key sentences", "copy", "nothing"] = "nothing"
    inheritance: str = ""
    claims: tuple[str, ...] = ()
    working: str = ""
    long_term: str = ""
    report: str = ""
    ancestry: tuple[tuple[str, float], ...] = ()
    """Each parent, with its score."""


class Candidate(Struct, frozen=True, omit_defaults=True):
    """All that a task needs to score a program, now or years later."""

    source: str
    tools: dict[str, str] = {}
    """The source of each inherited helper that it uses, by name."""
    mind: Mind | None = None

    @property
    def words(self) -> tuple[str, ...]:
        """Equal for programs that differ only in white space."""
        return tuple(self.source.split())


class Evaluation(Struct, frozen=True, omit_defaults=True):
    """A `score`, where more is better, or else the `error` that the candidate died of."""

    score: float = 0.0
    error: str | None = None
    traits: tuple[float, float] = (0.0, 0.0)
    """Its behaviour, each from 0 to 1, which gives it a cell in the archive."""
    wins: int = 0
    draws: int = 0
    losses: int = 0
    tool_calls: dict[str, int] = {}
    details: dict[str, Any] = {}
    """Whatever else the task wants to keep in the journal, as JSON."""
    board: str = ""
    """Scores are comparable only within one board."""


Status = Literal["scored", "crashed", "clone", "unborn"]


class Child(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A `clone` has a parent's code. An `unborn` child is a model call that gave no code."""

    name: str
    number: int
    """From 1, in order of birth. Seeds have 0."""
    status: Status
    parents: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    """The ids of the lessons in its prompt."""
    candidate: Candidate = Candidate("")
    evaluation: Evaluation = Evaluation()
    note: str = ""
    """Why it is unborn."""

    @property
    def score(self) -> float:
        return self.evaluation.score


class Briefing(Struct, frozen=True):
    """The lessons for one child: their ids, and their text as a block for a prompt."""

    lessons: tuple[str, ...] = ()
    prompt: str = ""


class Order(Struct, frozen=True):
    """What is settled about a child before the model is asked."""

    number: int
    parents: Sequence[Child]
    briefing: Briefing


class Task(Protocol):
    """Says what is wanted, and judges candidates."""

    brief: str
    """The problem, as the model is told it."""
    language: str
    trait_names: tuple[str, str]

    def seeds(self) -> Mapping[str, Candidate]:
        """The programs from which breeding starts, by name."""

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        """Must end, and raise only CrashError, whatever the candidate does. Threads share it."""


class Population(Protocol):
    """Whom to keep, and whom to pick. Its state follows from the children that it was offered."""

    @property
    def members(self) -> Sequence[Child]: ...

    def pick(self, count: int, rng: Random) -> Sequence[Child]:
        """Up to `count` different parents."""

    def admit(self, child: Child) -> bool:
        """Offer a scored child. True if it is kept."""


class Breeder(Protocol):
    """Makes a child, by asking the model."""

    parent_count: int
    litter: int
    """How many children make one generation."""

    def prepare(self, orders: Sequence[Order]) -> None:
        """Work that must be done in order. Called before each batch, and again on resuming."""
        return

    def breed(self, order: Order) -> Candidate:
        """Changes no state: threads call it at once, and a resumed run skips it."""

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        """Learn from a child. Called for each one in order, and again when a run resumes."""

    def finish(self) -> None:
        """Called when a run stops, for whatever reason."""
        return


@runtime_checkable
class Workshop(Protocol):
    """A task whose candidates can share tools, through the library."""

    def check_tool(self, name: str, tools: Mapping[str, str], example: str) -> str | None:
        """What is wrong with the tool `name`, when called as in `example`; None if nothing."""
