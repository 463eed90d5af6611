"""Correcting the record by adding to it.

A correction that already holds logs nothing, and answers with the event that made it hold. So a
program may pin its rules at every start, and one retraction still undoes the pin.
"""

from msgspec import structs

from lessonledger.errors import ConflictError, InvalidInputError, NotFoundError
from lessonledger.wire import corrections as wire
from lessonledger.wire.common import Receipt
from memory_service.ledger import facts
from memory_service.ledger.facts import FormerAction, Prose, Ruling
from memory_service.ledger.log import Event, Log
from memory_service.views import overview, scopes
from memory_service.views.decisions import Judge
from memory_service.views.mentions import WHOLE_MEMORY
from memory_service.views.project import Views

from . import lookup
from .dispatch import handles
from .project import Project
from .writing import append, write_correction


# For admins, since a correction overrules the evidence, or other agents.
@handles(wire.CORRECT, "admin")
def correct(project: Project, correction: wire.Correction) -> Receipt:
    suspect = _Suspect(correction) if isinstance(correction, wire.Quarantine) else None
    if suspect:  # this reads the whole log, so it is done before the lock is taken
        with project.reading() as views:
            suspect.follow(views.log)

    def work(views: Views) -> int:
        if event := views.log.already_written(correction):
            return event.seq
        ruling = suspect.quarantine(views.log) if suspect else _ruling(views, correction)
        if isinstance(ruling, int):
            return views.log.repeat(ruling, correction)
        return append(views, ruling, Prose(reason=correction.reason), correction).seq

    return Receipt(write_correction(project, work))


def _ruling(views: Views, correction: wire.Correction) -> Ruling | int:  # noqa: C901 - a flat table
    """The fact to log, or the event that already says it."""
    match correction:
        case wire.Retract():
            return _retract(views, correction)
        case wire.Merge():
            return _merge(views, correction)
        case wire.Split():
            return _split(views, correction)
        case wire.Distinct():
            return _distinct(views, correction)
        case wire.Alias():
            return _alias(views, correction)
        case wire.Pin():
            lesson = lookup.root_by_id(views, correction.lesson).id
            pin = facts.Pinned(agent=correction.agent, lesson=lesson)
            return views.rulings.pinned.get(lesson, pin)
        case wire.Archive():
            return _archive(views, correction)
        case wire.Restore():
            return _restore(views, correction)
        case wire.Holdout():
            return _holdout(views, correction)
        case wire.Retest():
            return _retest(views, correction)
        case wire.SetAside():
            return _set_aside(views, correction)
        case wire.RequireApproval():
            return views.rulings.approval_required or facts.ApprovalRequired(agent=correction.agent)
        case wire.Approve():
            record = lookup.root_by_id(views, correction.lesson)
            approval = facts.Approved(agent=correction.agent, lesson=record.id)
            return approval if record.proposed else views.rulings.approved.get(record.id, approval)
    raise AssertionError(correction)


def _retract(views: Views, request: wire.Retract) -> Ruling | int:
    seq, check = divmod(request.seq, 10**8)
    # Programs take an episode's `seq` from its id as `int(id[3:])`, which keeps the check digits.
    if views.log.get(seq) and views.log.episode_id(seq) == facts.episode_id(seq, check):
        request = structs.replace(request, seq=seq)
    if (target := views.log.get(request.seq)) is None:
        raise NotFoundError(f"`seq` {request.seq} is not an event of {views.log.project!r}")
    if isinstance(target.fact, facts.LessonWritten):
        raise InvalidInputError(
            f"`seq` {request.seq} is a lesson, kept for good; archive it instead"
        )
    if isinstance(target.fact, facts.LessonCompared):
        raise InvalidInputError(f"`seq` {request.seq} only relates lessons; rule on them instead")
    if isinstance(target.fact, facts.FileImported):
        raise InvalidInputError(
            f"`seq` {request.seq} lists a file's rules; import it again instead"
        )
    if isinstance(target.fact, facts.MetricDeclared):
        raise InvalidInputError(f"`seq` {request.seq} declares a metric; declare it again instead")
    if isinstance(target.fact, facts.Redacted):
        raise InvalidInputError(f"`seq` {request.seq} is a redaction, which cannot be undone")
    retraction = facts.Retracted(agent=request.agent, target=request.seq)
    return views.rulings.retracted.get(request.seq, retraction)


def _merge(views: Views, request: wire.Merge) -> Ruling:
    lesson = lookup.root_by_id(views, request.lesson)
    into = lookup.root_by_id(views, request.into, "into")
    if lesson is into:
        raise ConflictError(f"`lesson` and `into` are already one lesson, {into.id}")
    if scopes.label(lesson.scope) != scopes.label(into.scope):
        raise ConflictError("`lesson` and `into` have different scopes")
    if lesson.is_version_of(into):
        raise ConflictError("`lesson` and `into` are versions of one lesson; archive one instead")
    if event := views.rulings.pinned.get(lesson.id) or views.rulings.archived.get(lesson.id):
        raise ConflictError(
            f"`lesson` {lesson.id} was pinned or archived by event {event}; "
            "retract that, or merge the other way"
        )
    return facts.Merged(agent=request.agent, lesson=lesson.id, into=into.id)


def _split(views: Views, request: wire.Split) -> Ruling:
    wording = lookup.by_id(views, request.lesson).id
    if wording not in views.rulings.merged_into:
        others = ", ".join(views.rulings.wordings(wording)[1:10])
        hint = f"; name one of the wordings merged into it: {others}" if others else ""
        raise ConflictError(f"`lesson` {wording} is not merged into another{hint}")
    return facts.SplitOff(agent=request.agent, lesson=wording)


def _distinct(views: Views, request: wire.Distinct) -> Ruling:
    lesson = lookup.root_by_id(views, request.lesson).id
    other = lookup.root_by_id(views, request.other, "other").id
    if lesson == other:
        raise ConflictError(f"`lesson` and `other` are one lesson, {lesson}; split them instead")
    return facts.RuledDistinct(agent=request.agent, lesson=lesson, other=other)


def _alias(views: Views, request: wire.Alias) -> Ruling:
    if views.rulings.model(request.model) == views.rulings.model(request.into):
        raise ConflictError("`model` and `into` already name one model")
    return facts.Aliased(agent=request.agent, model=request.model, into=request.into)


def _archive(views: Views, request: wire.Archive) -> Ruling | int:
    lesson = lookup.root_by_id(views, request.lesson).id
    by = request.by and lookup.root_by_id(views, request.by, "by").id
    if by == lesson:
        raise InvalidInputError("`by` is the lesson itself")
    if by is None and lesson in views.rulings.archived:
        return views.rulings.archived[lesson]
    return facts.Archived(agent=request.agent, lesson=lesson, by=by)


def _restore(views: Views, request: wire.Restore) -> Ruling:
    lesson = lookup.root_by_id(views, request.lesson).id
    if lesson not in views.rulings.archived:
        raise ConflictError(f"`lesson` {lesson} is not archived")
    return facts.Restored(agent=request.agent, lesson=lesson)


def _holdout(views: Views, request: wire.Holdout) -> Ruling | int:
    if request.share == views.rulings.holdout:
        log, rulings = views.log, views.rulings
        earlier = overview.newest_rulings(log, (), ["holdout"], range(log.head.seq + 1), 1)
        if earlier and earlier[0] not in rulings.retracted:
            return earlier[0]
    return facts.HoldoutSet(agent=request.agent, share=request.share)


def _set_aside(views: Views, request: wire.SetAside) -> Ruling | int:
    first, last = overview.span(views, request.since, request.until)
    began = views.episodes.after(first - 1, 1)
    if not began or began[0].seq > last:
        raise NotFoundError(f"No episode began from {request.since} to {request.until}")
    return facts.SpanSetAside(agent=request.agent, first=first, last=last, model=request.model)


class _Suspect:
    """All that an agent has written, as far as the log has been followed."""

    def __init__(self, request: wire.Quarantine) -> None:
        self._fact = facts.Quarantined(agent=request.agent, suspect=request.suspect)
        self._seq = 0

    def follow(self, log: Log) -> None:
        self._fact, self._seq = self._extended(log), log.head.seq

    def quarantine(self, log: Log) -> Ruling:
        if not (fact := self._extended(log)).events:
            raise NotFoundError(f"`suspect` {fact.suspect!r} has written nothing to set aside")
        return fact

    def _extended(self, log: Log) -> facts.Quarantined:
        permanent = facts.LessonCompared | facts.MetricDeclared | facts.Redacted
        fact = structs.replace(
            self._fact, events=[*self._fact.events], lessons=[*self._fact.lessons]
        )
        for event in map(Event.of, log.records(self._seq)):
            if event.fact.agent == fact.suspect and not isinstance(event.fact, permanent):
                fact.events.append(event.seq)
                own = facts.lesson_id(event.seq)
                if isinstance(event.fact, facts.LessonWritten) and event.fact.wording == own:
                    fact.lessons.append(own)
        return fact


def _retest(views: Views, request: wire.Retest) -> Ruling:
    rulings = views.rulings
    lesson = request.lesson and lookup.root_by_id(views, request.lesson).id
    named = request.follows or request.model
    source = named and rulings.model(named)
    if lesson:
        tested = [on for on in views.pools.pools_of(lesson) if source in (None, on[0])]
        actions = {
            on: {lesson: Judge(views.pools, *on).judge(views.lessons[lesson]).action}
            for on in tested
        }
    else:
        actions = {
            (source or "", name): views.decisions.actions(source or "", name)
            for name in rulings.metrics
        }
    former = sorted(
        (id, rulings.model(request.model or model), metric, action)
        for (model, metric), each in actions.items()
        for id, action in each.items()
        if id != WHOLE_MEMORY
    )
    if request.follows and not (former or lesson):
        raise NotFoundError(f"`follows` {request.follows!r} has no evidence to follow")
    return facts.Retested(
        agent=request.agent,
        lesson=lesson,
        model=request.model,
        follows=request.follows,
        former=[FormerAction(*each) for each in former],
    )
