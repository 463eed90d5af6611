"""A lesson's page. What takes rereading a long history is on a page of its own, fetched into it."""

from typing import Any

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import parse_moment
from lessonledger.wire.decisions import Decision
from lessonledger.wire.reports import ReportQuery
from memory_service.ledger.facts import Quarantined
from memory_service.ledger.log import as_datetime
from memory_service.service import lookup
from memory_service.service.decisions.decider import Decider
from memory_service.service.reports import report_on, testimony
from memory_service.service.reports.timeline import timeline
from memory_service.views.evidence.columns import Records
from memory_service.views.project import Views

from ..charts.axis import Axis
from ..charts.history import History
from ..documents.outline import INTERVALS
from .choice import units_on
from .visit import PageQuery, Visit

_WORDINGS = 20
_VERDICTS = 20
_TRIALS = 24
_SHORT_HISTORY = 100


class _Subject:
    """A lesson at the moment asked about, and the model and metric chosen for its charts."""

    def __init__(self, views: Views, id: str, query: PageQuery) -> None:
        log, wording = views.log, lookup.by_id(views, id)
        self.views, self.query = views, query
        self.until = views.seq_at(parse_moment(query.as_of)) if query.as_of else log.head.seq
        if self.until < wording.seq:
            first = as_datetime(wording.at).isoformat(timespec="seconds")
            raise NotFoundError(
                f"{id} was not known yet: it came with event {wording.seq}, at {first}"
            )
        evidence = self.evidence = views.evidence_as_of(self.until)
        self.rulings = evidence.rulings
        self.record = views.lessons[self.rulings.root(id)]
        self.pools = evidence.pools_of(self.record.id)
        self.deciders = [
            Decider(views, *on, until=self.until, evidence=evidence) for on in sorted(self.pools)
        ]
        self.chosen = max(self.deciders, key=self._fit, default=None)

    def _fit(self, decider: Decider) -> tuple[object, ...]:
        model, metric = decider.model, decider.metric
        pool = self.pools[model, metric.name]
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
        on = self.chosen
        params = {
            "model": on and on.model,
            "metric": on and on.metric.name,
            "as_of": self.query.as_of,
        }
        return {"lesson": self.record, "params": params, "intervals": INTERVALS}


def lesson(visit: Visit, id: str) -> str:
    with visit.project.reading() as views:
        subject, start = _Subject(views, id, visit.query), visit.query.cursor
        record, rulings = subject.record, subject.rulings
        writings = testimony.writings(views, rulings, record.id, subject.until)
        related = {rulings.root(other): relation for other, relation in record.related.items()}
        related.pop(record.id, None)
        views.lessons.load(related)
        archival = rulings.archived.get(record.id)
        return visit.render(
            "lesson.html",
            **subject.shown(),
            rulings=rulings,
            # Retracting a quarantine would bring back far more than this lesson.
            quarantined=archival and isinstance(views.log[archival].fact, Quarantined),
            moment=views.log[subject.until],
            decisions=_decisions(subject),
            writings=testimony.events_at(views, writings[start : start + _WORDINGS]),
            times_written=len(writings),
            later=start + _WORDINGS if len(writings) > start + _WORDINGS else None,
            related=[(views.lessons[other], relation) for other, relation in related.items()],
            evidence=_evidence(subject) if subject.has_short_history else None,
        )


def _decisions(subject: _Subject) -> list[tuple[Decision, Axis]]:
    """The decisions on one metric share an axis."""
    decisions = [decider.decide(subject.record) for decider in subject.deciders]
    units = {decider.metric.name: units_on(decider) for decider in subject.deciders}
    axes = {
        metric: Axis(units[metric], (each.effect for each in decisions if each.metric == metric))
        for metric in units
    }
    return [(decision, axes[decision.metric]) for decision in decisions]


def evidence(visit: Visit, id: str) -> str:
    with visit.project.reading() as views:
        subject = _Subject(views, id, visit.query)
        return visit.render("evidence.html", **subject.shown(), evidence=_evidence(subject))


def _evidence(subject: _Subject) -> dict[str, Any]:
    views, id, start = subject.views, subject.record.id, subject.query.verdicts
    records = Records(subject.evidence.reader, {id}, subject.until)
    verdicts, tally = testimony.verdicts(records)
    found: dict[str, Any] = {
        "verdicts": testimony.events_at(views, verdicts[start : start + _VERDICTS]),
        "tally": tally,
        "older": start + _VERDICTS if len(verdicts) > start + _VERDICTS else None,
        "group": None,
    }
    if (decider := subject.chosen) is None:
        return found
    model, metric = decider.model, decider.metric.name
    asked = ReportQuery(lesson=id, metric=metric, as_of=str(subject.until), limit=_TRIALS)
    report = report_on(views, asked, records)
    return found | {
        "group": next((group for group in report.groups if group.model == model), None),
        "receivers": report.receivers,
        "history": History(timeline(views, id, (model, metric), subject.until), units_on(decider)),
    }
