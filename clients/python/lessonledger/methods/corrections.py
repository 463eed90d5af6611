"""Reading the log, and correcting it by adding to it."""

from typing import Any

from ..caller import Caller, LessonLike, Moment, all_pages, lesson_id, moment
from ..steps import Steps, call, method
from ..wire.common import Receipt
from ..wire.corrections import CORRECT
from ..wire.events import LIST_EVENTS, LIST_PROJECTS, VERIFY, Event, Verification

NO_REASON = "No reason given."


class CorrectionMethods(Caller):
    @method
    def correct(self, /, kind: str, reason: str = NO_REASON, **fields: Any) -> Steps[Receipt]:
        """Any correction, with the fields of `POST /corrections`; its `key`, too."""
        return self._correct(kind, reason, **fields)

    @method
    def retract(self, event: int | Receipt, reason: str = NO_REASON) -> Steps[Receipt]:
        """Stop counting a trial, verdict, episode, outcome or correction. It stays in the log."""
        return self._correct("retract", reason, seq=getattr(event, "seq", event))

    @method
    def merge(
        self, lesson: LessonLike, into: LessonLike, reason: str = NO_REASON
    ) -> Steps[Receipt]:
        """Say that two lessons are the same advice, which pools their evidence."""
        return self._correct("merge", reason, lesson=lesson, into=into)

    @method
    def split(self, wording: str, reason: str = NO_REASON) -> Steps[Receipt]:
        """Make a merged wording, named by its id, a lesson again, with its own evidence."""
        return self._correct("split", reason, lesson=wording)

    @method
    def alias(self, model: str, into: str, reason: str = NO_REASON) -> Steps[Receipt]:
        """Say that `model` is another name for the model `into`."""
        return self._correct("alias", reason, model=model, into=into)

    @method
    def pin(self, lesson: LessonLike, reason: str = NO_REASON) -> Steps[Receipt]:
        """Always act on a lesson, and never withhold it."""
        return self._correct("pin", reason, lesson=lesson)

    @method
    def archive(
        self, lesson: LessonLike, reason: str = NO_REASON, *, by: LessonLike | None = None
    ) -> Steps[Receipt]:
        """Stop using a lesson, perhaps because it is superseded `by` another."""
        return self._correct("archive", reason, lesson=lesson, by=by)

    @method
    def restore(self, lesson: LessonLike, reason: str = NO_REASON) -> Steps[Receipt]:
        """Use an archived lesson again."""
        return self._correct("restore", reason, lesson=lesson)

    @method
    def retest(
        self,
        lesson: LessonLike | None = None,
        reason: str = NO_REASON,
        *,
        model: str | None = None,
        follows: str | None = None,
    ) -> Steps[Receipt]:
        """Start the evidence on this model afresh, or from where the model it `follows` got to."""
        return self._correct(
            "retest", reason, lesson=lesson, model=self._model(model), follows=follows
        )

    @method
    def quarantine(self, suspect: str, reason: str = NO_REASON) -> Steps[Receipt]:
        """Set aside all that an agent has written. One retraction brings it back."""
        return self._correct("quarantine", reason, suspect=suspect)

    @method
    def set_aside(
        self, since: Moment, until: Moment, reason: str = NO_REASON, *, model: str | None = None
    ) -> Steps[Receipt]:
        """Stop counting the episodes that began in a span of time, on one model or on all."""
        span = {"since": moment(since), "until": moment(until)}
        return self._correct("set_aside", reason, model=model, **span)

    @method
    def set_holdout(self, share: float, reason: str = NO_REASON) -> Steps[Receipt]:
        """From now on give this share of the project's episodes no lessons. 0 ends it."""
        return self._correct("holdout", reason, share=share)

    @method
    def require_approval(self, reason: str = NO_REASON) -> Steps[Receipt]:
        """From now on, a new lesson is kept but not used until it is approved."""
        return self._correct("require_approval", reason)

    @method
    def approve(self, lesson: LessonLike, reason: str = NO_REASON) -> Steps[Receipt]:
        """Let a lesson that awaits approval be used, and grant what is `proposed` for it."""
        return self._correct("approve", reason, lesson=lesson)

    @method
    def events(
        self, *, after: int = 0, lesson: LessonLike | None = None, limit: int | None = None
    ) -> Steps[list[Event]]:
        """The log, in order."""
        about = None if lesson is None else (yield from lesson_id(lesson))
        return (yield from all_pages(LIST_EVENTS, limit, after, lesson=about))

    @method
    def verify(self) -> Steps[Verification]:
        """Check the hash chain. `problem` is None if it is whole."""
        return call(VERIFY)

    @method
    def projects(self) -> Steps[list[str]]:
        """The names of all the projects in this store."""
        return (yield from call(LIST_PROJECTS)).items

    def _correct(self, kind: str, reason: str, **fields: Any) -> Steps[Receipt]:
        for name in () if kind == "alias" else ("lesson", "into", "other", "by"):
            if fields.get(name) is not None:
                fields[name] = yield from lesson_id(fields[name])
        fields = {"agent": self.agent, **fields}
        return (yield from call(CORRECT, kind=kind, reason=reason, **fields))
