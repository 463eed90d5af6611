"""An event of the log in a few words."""

from memory_service.evidence.reasons import counted
from memory_service.ledger import facts
from memory_service.ledger.facts import Arm
from memory_service.ledger.log import Event

from .figures import cut, number

_LONGEST_QUOTE = 300


def describe(event: Event) -> str:
    """What it says besides who wrote it and which lessons it names."""
    prose = event.prose
    text = None if isinstance(event.fact, facts.LessonWritten) else prose.text
    quote = prose.reason or prose.note or prose.task or text or prose.failure
    gist = (
        _evidence(event.fact)
        or _reflection(event.fact)
        or _audit(event.fact)
        or _ruling(event.fact)
    )
    return " · ".join(filter(None, (gist, quote and f"“{cut(quote, _LONGEST_QUOTE)}”")))


def can_be_retracted(event: Event) -> bool:
    return isinstance(event.fact, _RETRACTABLE) and not isinstance(event.fact, facts.MetricDeclared)


_RETRACTABLE = (
    facts.TrialRun
    | facts.VerdictGiven
    | facts.FailureSeen
    | facts.EpisodeOpened
    | facts.Closing
    | facts.Auditing
    | facts.Ruling
)


def _reflection(fact: facts.Fact) -> str | None:
    match fact:
        case facts.ReflectionBegun():
            return f"Was shown {counted(len(fact.shown), 'failure')} of kind {fact.failure}"
        case facts.ReflectionEnded(released=True):
            return f"Got no answer on failures of kind {fact.failure}"
        case facts.ReflectionEnded():
            return f"Wrote {'a' if fact.written else 'no'} lesson against kind {fact.failure}"
    return None


def _evidence(fact: facts.Fact) -> str | None:
    match fact:
        case facts.TrialRun(treated=Arm() as treated, control=Arm() as control):
            return f"{fact.metric}: {_arm(treated)} with it, {_arm(control)} without"
        case facts.TrialRun(paired=paired) if paired:
            gained, lost = round(paired.treated_only, 1), round(paired.control_only, 1)
            only = f"{gained:,} only with it, {lost:,} only without"
            return f"{fact.metric}: {only}, of {counted(paired.tasks, 'task')}"
        case facts.VerdictGiven():
            return fact.verdict.replace("_", " ").capitalize()
        case facts.EpisodeOpened(held_out=True):
            return "Held out"
        case facts.EpisodeOpened():
            given = sum(candidate.given for candidate in fact.candidates)
            return f"Given {given} of {counted(len(fact.candidates), 'lesson')} under test"
        case facts.OutcomeReported():
            also = "".join(f", {name} {value:g}" for name, value in fact.also.items())
            how = "failed" if fact.failed else f"came out {_value(fact.value)}"
            return f"{fact.episode} {how}{also}"
        case facts.EpisodeExpired():
            return f"{fact.episode} was not reported in time, and counts as {_value(fact.value)}"
        case facts.EpisodeDiscarded():
            return f"{fact.episode} counts for nothing"
    return None


def _audit(fact: facts.Fact) -> str | None:
    match fact:
        case facts.AuditOpened():
            what = "a new version" if fact.against else counted(len(fact.rules), "rule")
            return f"Began to test {what} on {counted(fact.tasks, 'task')}"
        case facts.PairRun():
            scores = (f"{name} {a:g} and {b:g}" for name, (a, b) in fact.outcomes.items())
            return f"Two runs of {facts.audit_id(fact.audit)}: {', '.join(scores)}"
        case facts.AuditEnded():
            return f"{facts.audit_id(fact.audit)} ended after {counted(fact.runs, 'run')}"
    return None


def _ruling(fact: facts.Fact) -> str | None:
    match fact:
        case facts.MetricDeclared():
            goal = f"the goal is to {fact.goal} it" if fact.goal else "no goal yet"
            return f"{fact.name}: {goal}{', as a guardrail' * fact.guardrail}"
        case facts.Retracted():
            return f"Event {fact.target:,} no longer counts"
        case facts.Aliased():
            return f"{fact.model} is another name for {fact.into}"
        case facts.Quarantined():
            written = counted(len(fact.lessons), "lesson"), counted(len(fact.events), "other event")
            return f"Set aside {' and '.join(written)} by {fact.suspect}"
        case facts.SpanSetAside():
            episodes = f"Episodes on {fact.model}" if fact.model else "Episodes"
            return f"{episodes} from event {fact.first:,} to {fact.last:,} no longer count"
        case facts.HoldoutSet():
            return f"{100 * fact.share:g}% of episodes get no lessons" if fact.share else "It ends"
        case facts.Redacted():
            return f"Erased text from {counted(len({*fact.events, *fact.labels}), 'event')}"
        case facts.FileImported():
            return f"The file now holds {counted(len(fact.wordings), 'rule')}"
        case facts.Retested():
            return f"Follows {fact.follows}" if fact.follows else "The evidence starts afresh"
    return None


def _arm(arm: Arm) -> str:
    if arm.count is not None:
        return f"{arm.count:,}/{arm.total:,}"
    return f"{number(arm.mean or 0)} (sd {number(arm.sd or 0)}, n {arm.total:,})"


def _value(value: float | None) -> str:
    return "a failure" if value is None else f"{value:g}"
