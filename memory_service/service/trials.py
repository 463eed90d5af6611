"""Recording comparisons that agents ran themselves, and their opinions."""

from functools import partial

from msgspec.structs import astuple

from lessonledger.wire import trials as wire
from lessonledger.wire.common import Receipt, parse_time
from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.metrics import Kind
from lessonledger.wire.trials import (
    RECORD_TRIALS,
    RECORD_VERDICT,
    NewTrial,
    NewTrials,
    NewVerdict,
    TrialReceipt,
)
from memory_service.ledger.facts import Arm, Paired, Prose, TrialRun, VerdictGiven, lesson_id
from memory_service.ledger.log import NO_PROSE, Event
from memory_service.views.project import Views

from . import lookup
from .dispatch import handles
from .matching.remember import write_lesson
from .metrics import use_metric
from .project import Project
from .writing import append, as_list, write_each


@handles(RECORD_TRIALS, "write")
def record_trials(project: Project, request: NewTrials) -> TrialReceipt | list[TrialReceipt]:
    return project.write(lambda views: write_trials(views, request))


def write_trials(
    views: Views, request: NewTrials, metadata: dict[str, str] | None = None
) -> TrialReceipt | list[TrialReceipt]:
    trials = as_list(request)
    views.lessons.load({trial.lesson for trial in trials if trial.lesson})
    views.lessons.load_texts({trial.text for trial in trials if trial.text})
    return write_each(views, request, partial(_write_trial, metadata=metadata or {}), _receipt)


@handles(RECORD_VERDICT, "write")
def record_verdict(project: Project, request: NewVerdict) -> Receipt:
    def work(views: Views) -> Event:
        return views.log.already_written(request) or _write_verdict(views, request)

    return Receipt(project.write(work).seq)


def _write_trial(views: Views, trial: NewTrial, metadata: dict[str, str]) -> Event:
    lesson, wording = _subject(views, trial, trial.family)
    kind: Kind = "numeric" if trial.is_numeric else "yes_no"
    use_metric(views, trial.metric, trial.agent, goal=trial.goal, kind=kind)
    fact = TrialRun(
        agent=trial.agent,
        lesson=lesson,
        wording=wording,
        model=trial.model,
        metric=trial.metric,
        treated=_arm(trial.treated),
        control=_arm(trial.control),
        paired=Paired(*astuple(trial.paired)) if trial.paired else None,
        conditions=trial.conditions,
        verdict=trial.verdict,
        dataset=trial.dataset,
        shared_control=trial.shared_control,
        planned_share=trial.planned_share,
        ran_at=trial.at and parse_time("at", trial.at).isoformat(),
    )
    has_prose = trial.note or metadata
    prose = Prose(note=trial.note or None, metadata=metadata) if has_prose else NO_PROSE
    views.put_off(event := views.log.append(fact, prose, trial))
    return event


def _arm(arm: wire.Arm | None) -> Arm | None:
    return Arm(count=arm.count, mean=arm.mean, sd=arm.sd, total=arm.total) if arm else None


def _receipt(views: Views, event: Event) -> TrialReceipt:
    trial, reader = event.fact, views.pools.reader
    assert isinstance(trial, TrialRun)
    is_rerun = trial.dataset and reader.first_run(reader.statement(event.seq, trial))
    return TrialReceipt(event.seq, trial.lesson, not is_rerun)


def _write_verdict(views: Views, verdict: NewVerdict) -> Event:
    lesson, wording = _subject(views, verdict, None)
    fact = VerdictGiven(
        agent=verdict.agent,
        lesson=lesson,
        wording=wording,
        model=verdict.model,
        verdict=verdict.verdict,
        conditions=verdict.conditions,
    )
    return append(views, fact, Prose(note=verdict.note), verdict)


def _subject(
    views: Views, request: NewTrial | NewVerdict, family: str | None
) -> tuple[str, str | None]:
    """The lesson, and the wording tested if that is another. A new text is remembered here."""
    if request.text is None:
        wording = lookup.by_id(views, request.lesson or "").id
    elif known := lookup.by_text(views, request.text, request.conditions):
        wording = known.id
    else:
        new = NewLesson(text=request.text, agent=request.agent, model=request.model, family=family)
        wording = lesson_id(write_lesson(views, new).seq)
    lesson = views.rulings.root(wording)
    return lesson, None if wording == lesson else wording
