"""Changes of mind. Each is an event in the log, and can itself be retracted."""

from typing import Annotated, ClassVar

from msgspec import Meta

from .common import Id, Name, Note, Operation, Receipt, Seq, ShortName, Write, parse_moment


class BaseCorrection(Write, kw_only=True, tag_field="kind", tag=str.lower):
    names: ClassVar[tuple[str, ...]] = ("agent",)

    agent: Name
    reason: Annotated[Note, Meta(min_length=1)]


class Retract(BaseCorrection, kw_only=True):
    """Stop counting an event. It stays in the log."""

    seq: Seq


class Merge(BaseCorrection, kw_only=True):
    """Pool one lesson's evidence with another's."""

    lesson: Id
    into: Id


class Split(BaseCorrection, kw_only=True):
    """Make a merged wording a lesson of its own again."""

    lesson: Id


class Distinct(BaseCorrection, kw_only=True):
    """Rule that two lessons that look alike are different advice."""

    lesson: Id
    other: Id


class Alias(BaseCorrection, kw_only=True):
    """Say that `model` is another name for the model `into`."""

    model_names = ("model", "into")

    model: Name
    into: Name


class Pin(BaseCorrection, kw_only=True):
    """Always act on a lesson, and never withhold it."""

    lesson: Id


class Archive(BaseCorrection, kw_only=True):
    """Stop using a lesson, perhaps in favour of another."""

    lesson: Id
    by: Id | None = None


class Restore(BaseCorrection, kw_only=True):
    """Use an archived lesson again, however often it was archived."""

    lesson: Id


class Retest(BaseCorrection, kw_only=True):
    """Start the evidence afresh for a lesson or a model; or let a new model follow an old one."""

    model_names = ("model", "follows")

    lesson: Id | None = None
    model: Name | None = None
    follows: Name | None = None

    def check(self) -> None:
        if self.lesson is None and self.model is None:
            raise ValueError("Give `lesson`, `model` or both")
        if self.follows is not None and self.model in (None, self.follows):
            raise ValueError("`follows` needs a different `model` to do the following")


class Quarantine(BaseCorrection, kw_only=True):
    """Set aside all that the agent `suspect` has written: lessons, evidence and corrections."""

    names = ("agent", "suspect")

    suspect: Name


class SetAside(BaseCorrection, kw_only=True, tag="set_aside"):
    """Stop counting the episodes that began in a span of time, such as a bad deploy."""

    model_names = ("model",)

    since: ShortName
    until: ShortName
    """Each is a time or an event's `seq`, and is included. A bare date includes its whole day."""
    model: Name | None = None

    def check(self) -> None:
        parse_moment(self.since, "since")
        parse_moment(self.until, "until")


class Holdout(BaseCorrection, kw_only=True):
    """From now on give a share of episodes no lessons, to measure the gain. 0 ends it."""

    share: Annotated[float, Meta(ge=0, le=1)]


class RequireApproval(BaseCorrection, kw_only=True, tag="require_approval"):
    """From now on, a new lesson is kept but not used until it is approved."""


class Approve(BaseCorrection, kw_only=True):
    """Let a lesson that awaits approval be used."""

    lesson: Id


Correction = (
    Retract
    | Merge
    | Split
    | Distinct
    | Alias
    | Pin
    | Archive
    | Restore
    | Retest
    | Quarantine
    | SetAside
    | Holdout
    | RequireApproval
    | Approve
)

CORRECT: Operation[Correction, Receipt] = Operation(
    "correct", "POST", "/corrections", Correction, Receipt, "Correct the record by adding to it"
)
