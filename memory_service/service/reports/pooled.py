"""The pooled report, from the question to the answer."""

from itertools import groupby

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import parse_moment, parse_where
from lessonledger.wire.lessons import Lesson
from lessonledger.wire.reports import POOL_EVIDENCE, Report, ReportQuery
from memory_service.views.evidence import Evidence
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views
from memory_service.views.records import entries_of
from memory_service.views.rulings import Rulings

from .. import lookup
from ..deciding import Decider
from ..dispatch import handles
from ..project import Project
from .gathering import Gathered
from .groups import group_of
from .receivers import Column, receiver_table

_INTERVALS = {
    "any_time": ["action", "any_time", "e_benefit", "e_harm", "discovery"],
    "fixed_sample": [
        *("size_weighted", "mantel_haenszel", "cmh_p", "common_effect", "random_effects"),
        *("clustered", "episodes", "breakdown", "forest", "split", "cells", "differences"),
    ],
}


@handles(POOL_EVIDENCE)
def pool_evidence(project: Project, query: ReportQuery) -> Report:
    with project.reading() as views:
        return report_on(views, query)


def report_on(views: Views, query: ReportQuery) -> Report:
    log = views.log
    until = log.head.seq if query.as_of is None else log.seq_at(parse_moment(query.as_of))
    evidence = views.evidence_as_of(None if until == log.head.seq else until)
    lesson = _lesson(views, evidence.rulings, query)
    gathered = _gather(views, evidence, query, lesson, until)
    columns = [
        Column(Decider(views, model, metric, until=until, evidence=evidence), body)
        for (model, metric), body in sorted(gathered.bodies.items(), key=lambda i: i[0][::-1])
    ]
    return Report(
        groups=[group_of(column, gathered, query) for column in columns],
        receivers=[
            receiver_table(list(same_metric))
            for _, same_metric in groupby(columns, lambda column: column.decider.metric.name)
        ],
        project=log.project,
        lesson=Lesson(lesson.id, lesson.text) if lesson else None,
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


def _gather(
    views: Views, evidence: Evidence, query: ReportQuery, lesson: LessonRecord | None, until: int
) -> Gathered:
    rulings, wordings = evidence.rulings, None
    if lesson is not None:
        wordings = set(rulings.wordings(lesson.id))
    elif query.family is not None:
        wordings = family_wordings(views, rulings, query.family)
    entries = entries_of(views.log, wordings, rulings.retracted, until)
    if query.model is not None:
        names = set(rulings.model_names(rulings.model(query.model)))
        entries = (entry for entry in entries if entry.fact.model in names)
    if query.metric is not None:
        entries = (entry for entry in entries if entry.metric in (None, query.metric))
    return Gathered(rulings, entries, parse_where(query.where))


def family_wordings(views: Views, rulings: Rulings, family: str) -> set[str]:
    """A merged wording is in the family of the lesson that it was merged into."""
    if not (members := views.lessons.of_family(family)):
        raise NotFoundError(f"`family` {family!r} has no lessons in {views.log.project!r}")
    roots = (member.id for member in members if member.id not in rulings.merged_into)
    return {wording for root in roots for wording in rulings.wordings(root)}
