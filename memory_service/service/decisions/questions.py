"""Asking about one lesson, a page of them, or all of them together."""

from itertools import islice

from msgspec import structs

from lessonledger.wire.common import Page, parse_moment, parse_where
from lessonledger.wire.decisions import (
    DECIDE,
    LIST_DECISIONS,
    MEASURE_GAIN,
    Decision,
    DecisionQuery,
    Question,
    SlicedQuery,
)
from memory_service.views.decisions import WHOLE
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .. import lookup
from ..dispatch import handles
from ..paging import lessons_after, page_of
from ..project import Project
from .decider import Decider
from .situation import Situation, read_task


@handles(DECIDE, "read")
def decide(project: Project, question: Question) -> Decision:
    task = read_task(project, question)
    with project.reading() as views:
        decider, where = _decider(views, question), parse_where(question.where)
        situation = Situation.asked(views, question, task)
        if question.text is None:
            wording = lookup.by_id(views, question.lesson or "")
        elif known := lookup.by_text(views, question.text, where, decider.until):
            wording = known
        else:
            return decider.decide(LessonRecord(id="", text=question.text))
        return decider.decide(views.lessons[decider.rulings.root(wording.id)], situation)


@handles(MEASURE_GAIN, "read")
def measure_gain(project: Project, query: SlicedQuery) -> Decision:
    with project.reading() as views:
        gain = _decider(views, query).decide(WHOLE, Situation(parse_where(query.where)))
        if gain.evidence.episodes:
            return gain
        return structs.replace(gain, reason=f"{gain.reason} Only episodes with a `holdout` count.")


@handles(LIST_DECISIONS, "read")
def list_decisions(project: Project, query: DecisionQuery) -> Page[Decision]:
    with project.reading() as views:
        decider = Decider(views, query.model, query.metric, strict=query.strict)

        def wanted(page: list[LessonRecord]) -> list[LessonRecord]:
            views.pools.load(lesson.id for lesson in page)
            return [each for each in page if query.action in (None, decider.judge(each).action)]

        pages = map(wanted, lessons_after(views, query.after, query.family))
        lessons = islice((lesson for page in pages for lesson in page), query.limit + 1)
        return page_of([decider.decide(each) for each in lessons], query.limit, lambda d: d.lesson)


def _decider(views: Views, query: SlicedQuery | Question) -> Decider:
    until = None if query.as_of is None else views.seq_at(parse_moment(query.as_of))
    return Decider(views, query.model, query.metric, strict=query.strict, until=until)
