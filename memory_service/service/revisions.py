"""A new version of a lesson, and the retiring of one that is out of date."""

from lessonledger.errors import AccessError, InvalidInputError
from lessonledger.wire.lessons import MOST_EXAMPLES, REVISE, NewLesson, Remembered, Revision
from memory_service.ledger import facts
from memory_service.ledger.facts import Prose
from memory_service.ledger.log import Event
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from . import lookup
from .dispatch import handles
from .project import Project
from .tokens import Token
from .writing import append


@handles(REVISE, "write")
def revise(project: Project, request: Revision, id: str) -> Remembered:
    def work(views: Views) -> Remembered:
        event = views.log.already_written(request, id)
        event = event or write_revision(Editor(views, request.agent, project.holder), request, id)
        assert isinstance(event.fact, facts.LessonWritten)
        record = views.lessons[event.fact.lesson]
        return Remembered(
            record.id, record.text, record.seq != event.seq, [], context=record.context
        )

    return project.write(work)


def write_revision(
    editor: "Editor", request: Revision, id: str, aimed: NewLesson | None = None
) -> Event:
    """It has no vector yet, so the next search makes one and notes what it resembles.

    One that a model `aimed` at a failure takes that target and those examples, and is never an
    incumbent, which would be followed untested.
    """
    views = editor.views
    parent = lookup.root_by_id(views, id)
    known = views.lessons.same(request.text, parent.scope, parent.context)
    if parent.skill:
        raise InvalidInputError(f"{parent.id} is a skill; edit its folder, and import that again")
    if known is parent:
        raise InvalidInputError(f"`text` is what {parent.id} already says")
    if known and views.rulings.root(known.id) == parent.id:
        editor.split(known, parent)
    wording = known.id if known else facts.lesson_id(views.log.head.seq + 1)
    fact = facts.LessonWritten(
        agent=request.agent,
        lesson=views.rulings.root(wording),
        wording=wording,
        model=request.model,
        family=parent.family,
        tags=[tag for tag in parent.tags if tag not in parent.headings],
        scope=parent.scope,
        any_task=parent.any_task,
        incumbent=parent.incumbent and aimed is None,
        parent=parent.id,
        prevents=aimed.prevents if aimed and isinstance(aimed.prevents, int) else parent.prevents,
    )
    examples = views.lessons.examples(views.rulings.wordings(parent.id), views.rulings.retracted)
    if aimed is not None:
        examples = list(dict.fromkeys([*aimed.examples, *examples]))[:MOST_EXAMPLES]
    prose = Prose(text=request.text, context=list(parent.context), examples=examples)
    event = append(views, fact, prose, request, id)
    editor.restore(views.lessons[fact.lesson], "It was proposed again.")
    if request.replace:
        editor.retire(parent, fact.lesson, "A revision replaces it.")
    return event


class Editor:
    """Changes lessons that are in force. That is for an admin, or for a token of their author."""

    def __init__(self, views: Views, agent: str, holder: Token | None) -> None:
        self.views = views
        self.agent = agent
        self._holder = holder

    def has_say_over(self, lesson: LessonRecord) -> bool:
        holder, rulings = self._holder, self.views.rulings
        if holder is None or holder.right == "admin":
            return True
        is_guarded = lesson.id in rulings.pinned or rulings.approval_required is not None
        return holder.agent == lesson.agent and not is_guarded

    def require_say_over(self, lesson: LessonRecord) -> None:
        if not self.has_say_over(lesson):
            raise AccessError(
                f"This changes or archives {lesson.id}, which needs a token with the right admin"
            )

    def retire(self, lesson: LessonRecord, by: str | None, why: str) -> None:
        """A pin passes to the successor, since a pinned lesson is given even when archived."""
        pin = self.views.rulings.pinned.get(lesson.id)
        if pin is not None:
            self._rule(lesson, facts.Retracted(agent=self.agent, target=pin), why)
            if by and by not in self.views.rulings.pinned:
                self._rule(lesson, facts.Pinned(agent=self.agent, lesson=by), why)
        if lesson.id not in self.views.rulings.archived:
            fact = facts.Archived(agent=self.agent, lesson=lesson.id, by=by, outdated=True)
            self._rule(lesson, fact, why)

    def is_retired(self, lesson: LessonRecord) -> bool:
        """Whether it is archived only for being out of date, and not by a person's judgement."""
        seq = self.views.rulings.archived.get(lesson.id)
        fact = None if seq is None else self.views.log[seq].fact
        return isinstance(fact, facts.Archived) and fact.outdated

    def restore(self, lesson: LessonRecord, why: str) -> None:
        if self.is_retired(lesson):
            self._rule(lesson, facts.Restored(agent=self.agent, lesson=lesson.id), why)

    def split(self, wording: LessonRecord, lesson: LessonRecord) -> None:
        fact = facts.SplitOff(agent=self.agent, lesson=wording.id)
        self._rule(lesson, fact, "It is a revision, and not a repeat.")

    def _rule(self, lesson: LessonRecord, fact: facts.Ruling, why: str) -> None:
        self.require_say_over(lesson)
        append(self.views, fact, Prose(reason=why))
