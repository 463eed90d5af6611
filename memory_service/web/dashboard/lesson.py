"""A lesson's page. Its charts reread a long history, so they are fetched separately."""

from typing import Any

from lessonledger.errors import InvalidInputError, NotFoundError
from lessonledger.wire.common import parse_moment
from lessonledger.wire.decisions import Decision
from lessonledger.wire.reports import ReportQuery
from memory_service.evidence.pool import Z_TO_LOOK
from memory_service.ledger.facts import EpisodeOpened, Quarantined
from memory_service.ledger.log import as_datetime
from memory_service.service import lookup
from memory_service.service.decisions.decider import Decider
from memory_service.service.failures import listing
from memory_service.service.reports import beliefs, lesson_history, lesson_list, report_on
from memory_service.service.reports.timeline import timeline
from memory_service.views import overview, scopes
from memory_service.views.evidence.columns import Records
from memory_service.views.lessons import GIST, LessonRecord
from memory_service.views.project import Views

from ..charts.axis import Axis
from ..charts.history import History
from ..documents.outline import INTERVALS
from ..figures import when
from .choice import choose, units_on
from .lists import matches
from .request_context import RequestContext

_WORDINGS = 20
_VERDICTS = 20
_TRIALS = 24
_PLACES = 8
_FEW_EPISODES = 10
_SHORT_HISTORY = 100


class _Subject:
    """A lesson at the moment asked about, and the model and metric chosen for its charts."""

    def __init__(self, views: Views, id: str, context: RequestContext) -> None:
        wording, query = lookup.by_id(views, id), context.query
        self.views, self.query, self.until = views, query, views.log.head.seq
        self.as_of = None
        with context.forgiving():
            if query.as_of is not None:
                self.as_of = self.until = _moment(views, wording, query.as_of)
        evidence = self.evidence = views.evidence_as_of(self.until)
        self.rulings = evidence.rulings
        now = views.lessons[self.rulings.root(id)]
        self.record = lesson_history.as_it_was(views, self.rulings, now, self.until)
        self.pools = evidence.pools_of(self.record.id)
        asked = beliefs.on(choose(views, query).decider)
        is_missing = self.rulings.model(asked[0]) not in {model for model, _ in self.pools}
        shown = [*self.pools, *[asked] * (is_missing and bool(query.model or not self.pools))]
        self.deciders = [
            Decider(views, *on, until=self.until, evidence=evidence) for on in sorted(shown)
        ]
        self.chosen = max(self.deciders, key=self._fit)

    def _fit(self, decider: Decider) -> tuple[object, ...]:
        model, metric, pool = decider.model, decider.metric, decider.case(self.record).pool
        asked = (
            model == self.rulings.model(self.query.model or ""),
            metric.name == self.query.metric,
        )
        return *asked, not metric.guardrail, pool.helps or pool.harms, pool.own.sums.weight

    @property
    def has_short_history(self) -> bool:
        pieces = sum(pool.trials + pool.episodes for pool in self.pools.values())
        return self.record.family is None and pieces <= _SHORT_HISTORY

    def shown(self) -> dict[str, Any]:
        model, metric = beliefs.on(self.chosen)
        params = {"model": model, "metric": metric, "as_of": self.as_of}
        return {"lesson": self.record, "params": params, "intervals": INTERVALS}


def _moment(views: Views, wording: LessonRecord, as_of: str) -> int:
    try:
        until = views.seq_at(parse_moment(as_of))
    except ValueError as error:
        raise InvalidInputError(str(error)) from None
    if until < wording.seq:
        first = when(as_datetime(wording.at))
        raise NotFoundError(
            f"{wording.id} was not known yet: it came with event {wording.seq}, on {first}"
        )
    return until


def lesson(context: RequestContext, id: str) -> str:
    with context.project.reading() as views:
        subject, start = _Subject(views, id, context), context.query.cursor
        record, rulings = subject.record, subject.rulings
        writings = lesson_history.writings(views, rulings, record.id, subject.until)
        related = {rulings.root(other): relation for other, relation in record.related.items()}
        related.pop(record.id, None)
        views.lessons.load(related)
        archival = rulings.archived.get(record.id)
        return context.render(
            "lesson.html",
            **subject.shown(),
            rulings=rulings,
            # Retracting a quarantine would bring back far more than this lesson.
            quarantined=archival and isinstance(views.log[archival].fact, Quarantined),
            moment=views.log[subject.until],
            cards=_cards(subject),
            places=_places(subject),
            place=lambda leaning: beliefs.in_words(subject.chosen, leaning.segment),
            units=units_on(subject.chosen),
            passed_over=_is_passed_over(subject),
            writings=lesson_history.events_at(views, writings[start : start + _WORDINGS]),
            times_written=len(writings),
            later=start + _WORDINGS if len(writings) > start + _WORDINGS else None,
            parent=record.parent and views.lessons[record.parent],
            related=[(views.lessons[other], relation) for other, relation in related.items()],
            evidence=_evidence(subject) if subject.has_short_history else None,
        )


def _cards(subject: _Subject) -> list[tuple[Decision, lesson_list.Line, Axis]]:
    """The decisions on one metric share an axis."""
    record, deciders = subject.record, subject.deciders
    decisions = [decider.decide(record) for decider in deciders]
    units = {decider.metric.name: units_on(decider) for decider in deciders}
    axes = {
        metric: Axis(units[metric], (each.effect for each in decisions if each.metric == metric))
        for metric in units
    }
    lines = [lesson_list.lines_of(decider, [record.id])[0] for decider in deciders]
    return [(each, line, axes[each.metric]) for each, line in zip(decisions, lines, strict=True)]


def _places(subject: _Subject) -> list[beliefs.Leaning]:
    """Where it is proven or likely to help or harm, surest first."""
    decider, record = subject.chosen, subject.record
    pool = decider.case(record).pool
    telling = [(record, s) for s in pool.all_segments() if abs(pool.profile.z(s)) >= Z_TO_LOOK]
    found = beliefs.leanings_in(decider, telling)
    clear = [each for each in found if each.is_clear]
    return sorted(clear, key=lambda each: (not each.proof, -each.belief))[:_PLACES]


def _is_passed_over(subject: _Subject) -> bool:
    """Whether episodes keep coming, and none has had it as a candidate."""
    views, record, rulings = subject.views, subject.record, subject.rulings
    is_ruled_on = record.id in rulings.pinned or record.id in rulings.archived
    if subject.pools or is_ruled_on or record.incumbent or rulings.awaits_approval(record):
        return False
    since = [each.seq for each in views.episodes.after(record.seq, _FEW_EPISODES)]
    is_named = overview.newest_mentions(views.log, [record.id], subject.until + 1, _FEW_EPISODES)
    return (
        len(since) == _FEW_EPISODES
        and since[-1] <= subject.until
        and not any(isinstance(views.log[seq].fact, EpisodeOpened) for seq in is_named)
    )


def add(context: RequestContext) -> str:
    with context.project.reading() as views:
        kind = context.query.failure
        failure = kind and listing.label(views, kind, views.log.head.seq)
        return context.render("add.html", choice=choose(views, context.query), failure=failure)


def reword(context: RequestContext, id: str) -> str:
    with context.project.reading() as views:
        return context.render("reword.html", lesson=lookup.root_by_id(views, id))


def merge(context: RequestContext, id: str) -> str:
    """The lessons that it could join: those most like it, or those that a search finds."""
    with context.project.reading() as views:
        record = lookup.root_by_id(views, id)
    found = matches(context.project, context.query.q or record.text[:GIST] or record.id)
    with context.project.reading() as views:
        choice, scope = choose(views, context.query), scopes.label(record.scope)
        others = [
            each.id
            for each in beliefs.loaded(choice.decider, found)
            if each.id != record.id and scopes.label(each.scope) == scope
        ]
        own, *lines = lesson_list.lines_of(choice.decider, [record.id, *others[:_WORDINGS]])
        return context.render("merge.html", choice=choice, own=own, lines=lines)


def evidence(context: RequestContext, id: str) -> str:
    with context.project.reading() as views:
        subject = _Subject(views, id, context)
        return context.render("evidence.html", **subject.shown(), evidence=_evidence(subject))


def _evidence(subject: _Subject) -> dict[str, Any]:
    views, id, start = subject.views, subject.record.id, subject.query.verdicts
    records = Records(subject.evidence.reader, {id}, subject.until)
    verdicts, tally = lesson_history.verdicts(records)
    found: dict[str, Any] = {
        "verdicts": lesson_history.events_at(views, verdicts[start : start + _VERDICTS]),
        "tally": tally,
        "older": start + _VERDICTS if len(verdicts) > start + _VERDICTS else None,
        "group": None,
    }
    decider = subject.chosen
    model, metric = beliefs.on(decider)
    if (model, metric) not in subject.pools:
        return found
    asked = ReportQuery(lesson=id, metric=metric, as_of=str(subject.until), limit=_TRIALS)
    report = report_on(views, asked, records)
    return found | {
        "group": next((group for group in report.groups if group.model == model), None),
        "receivers": report.receivers,
        "history": History(timeline(views, id, (model, metric), subject.until), units_on(decider)),
    }
