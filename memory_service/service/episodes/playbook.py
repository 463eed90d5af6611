"""What to follow now on a model, with no experiment."""

import math
from collections.abc import Iterable, Iterator, Mapping

from msgspec import structs

from lessonledger.wire.common import Scalar, parse_where
from lessonledger.wire.episodes import GET_PLAYBOOK, Playbook, PlaybookQuery
from lessonledger.wire.standing import GET_STANDING, Standing, StandingLesson, StandingQuery
from memory_service.views import scopes
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from ..dispatch import handles
from ..project import Project
from .prompts import HEADING, Budget, block


@handles(GET_PLAYBOOK, "read")
def get_playbook(project: Project, query: PlaybookQuery) -> Playbook:
    with project.reading() as views:
        decider = Decider(views, query.model, query.metric, strict=query.strict)
        conditions = parse_where(query.where)
        standing = standing_lessons(decider, conditions)
        budget = Budget(standing.values(), query.max_chars, math.inf)
        proven = [
            lesson
            for page in views.pools.promising(decider.model, decider.metric.name, 256)
            for lesson in in_reach(decider, page, conditions, query.family)
            if lesson.id not in standing
            and decider.judge(lesson).action == "act"
            and budget.admit(lesson)
        ]
        return Playbook(*block([*standing.values(), *sorted(proven, key=lambda r: r.seq)]))


@handles(GET_STANDING, "read")
def get_standing(project: Project, query: StandingQuery) -> Standing:
    """With no model named there is no evidence, so only what is archived is left out."""
    with project.reading() as views:
        decider = Decider(views, query.model or "", query.metric)
        rulings, head = decider.rulings, views.log.head
        incumbents = [record.id for record in views.lessons.all_incumbents()]
        roots = map(rulings.root, [*rulings.pinned, *incumbents])
        kept = (id for id in roots if id in rulings.pinned or id not in rulings.archived)
        lessons = [
            StandingLesson(
                **structs.asdict(r.as_lesson()),
                scope=r.scope,
                line=_line(r),
                avoid=decider.judge(r).action == "avoid",
            )
            for r in sorted(in_reach(decider, kept, None, None), key=lambda r: (r.place, r.seq))
        ]
        corrections = (rulings.pinned, rulings.archived, rulings.retracted)
        return Standing(
            lessons,
            HEADING,
            head.seq,
            head.hash,
            origin=views.log[1].hash if head.seq else None,
            corrected=max(max(each.values(), default=0) for each in corrections),
        )


def _line(lesson: LessonRecord) -> str:
    return block([lesson])[1].removeprefix(HEADING)


def standing_lessons(decider: Decider, conditions: Mapping[str, Scalar]) -> dict[str, LessonRecord]:
    """The pinned lessons in scope, then the incumbents that are not to be avoided."""
    views = decider.views
    labels = scopes.labels_within(conditions, views.summary.scope_shapes)
    incumbents = (record.id for record in views.lessons.incumbents(labels))
    lessons = in_reach(decider, [*decider.rulings.pinned, *incumbents], conditions, None)
    return {lesson.id: lesson for lesson in lessons if decider.judge(lesson).action != "avoid"}


def in_reach(
    decider: Decider,
    wordings: Iterable[str],
    conditions: Mapping[str, Scalar] | None,
    family: str | None,
) -> Iterator[LessonRecord]:
    """Those of these lessons that may be handed out here (None: anywhere), ready to be judged."""
    ids = dict.fromkeys(map(decider.rulings.root, wordings))
    lessons = decider.views.lessons
    lessons.load(ids)
    records = (
        r for id in ids if (r := lessons[id]).text and not decider.rulings.awaits_approval(r)
    )
    kept = [
        r
        for r in records
        if family in (None, r.family) and (conditions is None or scopes.holds(r.scope, conditions))
    ]
    decider.evidence.load(record.id for record in kept)
    return iter(kept)
