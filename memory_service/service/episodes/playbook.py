"""What to follow now on a model, with no experiment."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import structs

from lessonledger.wire.common import Scalar
from lessonledger.wire.episodes import GET_PLAYBOOK, Playbook, PlaybookQuery
from lessonledger.wire.standing import GET_STANDING, Standing, StandingLesson, StandingQuery
from memory_service.evidence import contests, policy
from memory_service.ledger.facts import seq_of
from memory_service.views import scopes
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from ..decisions.situation import ANYWHERE, Situation, read_task
from ..dispatch import handles
from ..project import Project
from .prompts import HEADING, Budget, block
from .rivals import Group


@handles(GET_PLAYBOOK, "read")
def get_playbook(project: Project, query: PlaybookQuery) -> Playbook:
    task = read_task(project, query)
    with project.reading() as views:
        decider = Decider(views, query.model, query.metric, strict=query.strict)
        situation = Situation.asked(views, query, task)
        standing = standing_lessons(decider, situation)
        proven = [r for r in _proven(decider, situation, query.family) if r.id not in standing]
        outdone = _outdone(decider, [*standing.values(), *proven], situation)
        kept = [lesson for lesson in standing.values() if lesson.id not in outdone]
        budget = Budget(kept, query.max_chars, math.inf)
        proven = [lesson for lesson in proven if lesson.id not in outdone and budget.admit(lesson)]
        return Playbook(*block([*kept, *sorted(proven, key=lambda r: r.seq)]))


def _proven(decider: Decider, situation: Situation, family: str | None) -> Iterator[LessonRecord]:
    """Strongest first. For a task or a topic, a proof on average must be believed there too."""
    for page in decider.views.pools.promising(decider.model, decider.metric.name, 256):
        lessons = [
            lesson
            for lesson in in_reach(decider, page, situation.conditions, family)
            if (situation.nearness is None or lesson.any_task or lesson.id in situation.nearness)
            and decider.judge_in(lesson, situation.segments(lesson)).action == "act"
            and not decider.doubts(lesson, situation)
        ]
        if situation.topic is not None:
            prospects = decider.prospects(lessons, situation)
            chances = policy.believe(prospects, numeric=decider.is_numeric, kernel=situation.kernel)
            lessons = [each for each, chance in zip(lessons, chances, strict=True) if chance >= 0.5]
        yield from lessons


@handles(GET_STANDING, "read")
def get_standing(project: Project, query: StandingQuery) -> Standing:
    """With no model named there is no evidence, so only what is archived is left out."""
    with project.reading() as views:
        decider = Decider(views, query.model or "", query.metric)
        rulings, head = decider.rulings, views.log.head
        incumbents = [record.id for record in views.lessons.all_incumbents()]
        roots = map(rulings.root, [*rulings.pinned, *incumbents])
        kept = (id for id in roots if id in rulings.pinned or id not in rulings.archived)
        records = sorted(in_reach(decider, kept, None, None), key=lambda r: (r.place, r.seq))
        avoided = {r.id for r in records if _is_avoided(decider, r, ANYWHERE)}
        outdone = _outdone(decider, [r for r in records if r.id not in avoided], ANYWHERE)
        lessons = [
            StandingLesson(
                **structs.asdict(r.as_lesson()),
                scope=r.scope,
                line=_line(r),
                avoid=r.id in avoided,
            )
            for r in records
            if r.id not in outdone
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


def standing_lessons(decider: Decider, situation: Situation) -> dict[str, LessonRecord]:
    """The pinned lessons in scope, then the incumbents that are not to be avoided or outdone."""
    views, conditions = decider.views, situation.conditions
    labels = scopes.labels_within(conditions, views.summary.scope_shapes)
    incumbents = (record.id for record in views.lessons.incumbents(labels))
    lessons = in_reach(decider, [*decider.rulings.pinned, *incumbents], conditions, None)
    kept = [lesson for lesson in lessons if not _is_avoided(decider, lesson, situation)]
    outdone = _outdone(decider, kept, situation)
    return {lesson.id: lesson for lesson in kept if lesson.id not in outdone}


def _is_avoided(decider: Decider, lesson: LessonRecord, situation: Situation) -> bool:
    """One that harmed the model before a retest has to be proven to come back."""
    action = decider.judge_in(lesson, situation.segments(lesson)).action
    return action == "avoid" or (action != "act" and decider.former.get(lesson.id) == "avoid")


def _outdone(decider: Decider, lessons: Sequence[LessonRecord], situation: Situation) -> set[str]:
    """Of versions of one lesson, or of two that contradict each other, all but one.

    A pinned one wins, then a version that is clearly the better, then a proven one, then the
    narrower scope. After that the newer of two opposites wins, and the older of two versions.
    """
    rulings, everyone = decider.rulings, Group(decider.rulings, lessons)

    def precedence(lesson: LessonRecord) -> tuple[bool, bool, bool, int, int, int]:
        is_proven = decider.judge_in(lesson, situation.segments(lesson)).action == "act"
        first = seq_of(lesson.lineage or lesson.id)
        versions = filter(lesson.is_version_of, everyone.near(lesson))
        form, *others = (decider.case(each).pool.form for each in (lesson, *versions))
        holds_up = not contests.has_lost(form, others)
        return (
            lesson.id in rulings.pinned,
            holds_up,
            is_proven,
            len(lesson.scope),
            first,
            -lesson.seq,
        )

    winners, losers = Group(rulings), set[str]()
    for lesson in sorted(filter(everyone.near, lessons), key=precedence, reverse=True):
        where = {**lesson.scope, **situation.conditions}
        rivals = (each for each in winners.near(lesson) if scopes.holds(each.scope, where))
        if lesson.id not in rulings.pinned and any(
            rulings.exclude_each_other(lesson, rival) for rival in rivals
        ):
            losers.add(lesson.id)
        else:
            winners.add(lesson)
    return losers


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
