"""The pooled report, from the question to the answer."""

from itertools import groupby

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import parse_moment, parse_where
from lessonledger.wire.reports import POOL_EVIDENCE, Report, ReportQuery
from memory_service.views.evidence.columns import Records
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views
from memory_service.views.rulings import Rulings

from .. import lookup
from ..decisions.decider import Decider
from ..dispatch import handles
from ..project import Project
from .gathering import Gathered
from .groups import group_of
from .receivers import Receiver, receiver_table

_INTERVALS = {
    "any_time": ["action", "any_time", "e_benefit", "e_harm", "discovery"],
    "fixed_sample": [
        *("size_weighted", "mantel_haenszel", "cmh_p", "common_effect", "random_effects"),
        *("clustered", "episodes", "breakdown", "forest", "split", "cells", "differences"),
    ],
}


@handles(POOL_EVIDENCE, "read")
def pool_evidence(project: Project, query: ReportQuery) -> Report:
    with project.reading() as views:
        return report_on(views, query)


def report_on(views: Views, query: ReportQuery, records: Records | None = None) -> Report:
    """A caller that has already read the records in question may pass them."""
    log = views.log
    until = log.head.seq if query.as_of is None else views.seq_at(parse_moment(query.as_of))
    evidence = views.evidence_as_of(None if until == log.head.seq else until)
    lesson = _lesson(views, evidence.rulings, query)
    if records is None:
        records = Records(evidence.reader, _lessons(views, evidence.rulings, query, lesson), until)
    gathered = Gathered(records, evidence.rulings, query)
    where = parse_where(query.where)
    receivers = [
        Receiver(Decider(views, model, metric, until=until, evidence=evidence), body, where)
        for (model, metric), body in gathered.bodies().items()
    ]
    return Report(
        groups=[group_of(receiver, gathered, query) for receiver in receivers],
        receivers=[
            receiver_table(list(same_metric))
            for _, same_metric in groupby(receivers, lambda receiver: receiver.decider.metric.name)
        ],
        project=log.project,
        lesson=lesson.as_lesson() if lesson else None,
        family=query.family,
        where=query.where,
        by=query.by,
        seq=until,
        intervals=_INTERVALS,
    )


def _lesson(views: Views, rulings: Rulings, query: ReportQuery) -> LessonRecord | None:
    if query.lesson is not None:
        wording = lookup.by_id(views, query.lesson)
    elif query.text is None:
        return None
    elif known := lookup.by_text(views, query.text, parse_where(query.where)):
        wording = known
    else:
        raise NotFoundError(f"`text` is not the wording of any lesson of {views.log.project!r}")
    return views.lessons[rulings.root(wording.id)]


def _lessons(
    views: Views, rulings: Rulings, query: ReportQuery, lesson: LessonRecord | None
) -> set[str] | None:
    """A merged wording is in the family of the lesson that it was merged into."""
    if lesson is not None:
        return {lesson.id}
    if query.family is None:
        return None
    if not (members := views.lessons.of_family(query.family)):
        raise NotFoundError(f"`family` {query.family!r} has no lessons in {views.log.project!r}")
    return {member.id for member in members if member.id not in rulings.merged_into}
