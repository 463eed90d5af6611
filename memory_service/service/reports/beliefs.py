"""Where lessons probably help or harm, with effects shrunken as far as the evidence warrants."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lessonledger.wire.common import Action
from memory_service.evidence import posterior, reasons
from memory_service.evidence.pool import Z_TO_LOOK
from memory_service.evidence.profile import Segment
from memory_service.evidence.segments import NEARNESS, TOPIC
from memory_service.views import overview
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider

_LIKELY = 0.8
_MOST_WEIGHED = 150
_PLACES_A_SIDE = 2

Place = tuple[LessonRecord, Segment | None]
"""A lesson in one segment of the tasks, or over all of them."""


class Believed(NamedTuple):
    helps: float
    harms: float
    effect: float
    """With the lesson minus without it, in the metric's units."""


class Leaning(NamedTuple):
    lesson: LessonRecord
    segment: Segment | None
    believed: Believed
    proof: Action | None
    """What is proven of this very segment, if anything."""
    z: float
    """Of the segment's own evidence."""

    @property
    def is_clear(self) -> bool:
        """A belief that is only carried over from other tasks is not shown as one about these."""
        is_telling = self.segment is None or self.z * (1 if self.helps else -1) >= Z_TO_LOOK
        return self.proof is not None or (is_telling and self.belief >= _LIKELY)

    @property
    def helps(self) -> bool:
        return self.proof == "act" if self.proof else self.believed.helps > self.believed.harms

    @property
    def belief(self) -> float:
        return self.believed.helps if self.helps else self.believed.harms

    @property
    def topic(self) -> int | None:
        return int(self.segment[1]) if self.segment and self.segment[0] == TOPIC else None


def on(decider: Decider) -> tuple[str, str]:
    return decider.model, decider.metric.name


def loaded(decider: Decider, wordings: Iterable[str]) -> list[LessonRecord]:
    ids = dict.fromkeys(map(decider.rulings.root, wordings))
    decider.views.lessons.load(ids)
    decider.evidence.load(ids)
    return [decider.views.lessons[id] for id in ids]


def believed_effects(decider: Decider, places: Sequence[Place]) -> list[Believed]:
    """Each as `should_act` has it, so that no answer depends on what else is on the page."""
    queries = [
        posterior.Query(decider.case(lesson).pool, [segment] if segment else (), family=number)
        for number, (lesson, segment) in enumerate(places)
    ]
    found, sign = [], -1 if decider.metric.goal == "decrease" else 1
    beliefs = posterior.believe(queries, numeric=decider.is_numeric)
    for query, helps, harms, benefit, harm in zip(queries, *beliefs, strict=True):
        sd = query.pool.own.sums.sd
        unit = sd / 2 if decider.is_numeric else min(sd * sd, 0.25)
        sides = (float(helps), float(harms)) if query.segments else posterior.on_average(query.pool)
        found.append(Believed(*sides, float(sign * unit * (benefit - harm))))
    return found


def leanings_in(decider: Decider, places: Sequence[Place]) -> list[Leaning]:
    return [
        Leaning(
            lesson,
            segment,
            believed,
            _proof(decider, lesson, segment),
            _z(decider, lesson, segment),
        )
        for (lesson, segment), believed in zip(
            places, believed_effects(decider, places), strict=True
        )
    ]


def in_play(decider: Decider) -> list[LessonRecord]:
    """The tested lessons that have most to show, less the archived ones."""
    ids = overview.telling(decider.views.log, on(decider), _MOST_WEIGHED)
    return loaded(decider, (id for id in ids if id not in decider.rulings.archived))


def strongest(decider: Decider, lessons: Sequence[LessonRecord]) -> list[Leaning]:
    """Where each is surest to help and to harm, if that adds to its decision. Surest first."""
    places = [place for lesson in lessons for place in _telling(decider, lesson)]
    found = [each for each in leanings_in(decider, places) if each.is_clear]
    # A place that people can name says more than "the tasks nearest to it".
    found.sort(
        key=lambda x: (not x.proof, x.segment is None or x.segment[0] == NEARNESS, -x.belief)
    )
    best: dict[tuple[str, bool], Leaning] = {}
    for each in found:
        if decider.judge(each.lesson).action != ("act" if each.helps else "avoid"):
            best.setdefault((each.lesson.id, each.helps), each)
    return sorted(best.values(), key=lambda each: -each.belief)


def by_topic(
    decider: Decider, lessons: Sequence[LessonRecord], topics: Sequence[int]
) -> list[list[Leaning | None]]:
    """A row for each lesson. None where no coin has tested it."""
    segments = [(TOPIC, str(topic)) for topic in topics]
    places = [(x, s) for x in lessons for s in segments if decider.case(x).pool.has_segment(s)]
    found = {(each.lesson.id, each.segment): each for each in leanings_in(decider, places)}
    return [[found.get((lesson.id, segment)) for segment in segments] for lesson in lessons]


def most_telling(decider: Decider, topics: Sequence[int], count: int) -> list[LessonRecord]:
    """The lessons with the clearest effect in any of these topics."""
    segments = [(TOPIC, str(topic)) for topic in topics]

    def clearest(lesson: LessonRecord) -> float:
        return max((abs(decider.case(lesson).pool.profile.z(s)) for s in segments), default=0)

    return sorted(filter(clearest, in_play(decider)), key=clearest, reverse=True)[:count]


def in_words(decider: Decider, segment: Segment | None) -> str:
    if segment is None:
        return "over all its tasks"
    name, label = segment
    words = decider.views.topics.label(int(label), decider.until) if name == TOPIC else label
    return reasons.place(segment, words)


def _telling(decider: Decider, lesson: LessonRecord) -> Iterator[Place]:
    pool = decider.case(lesson).pool
    if pool.own.sums.smaller_arm and not (pool.helps or pool.harms):
        yield lesson, None
    ranked = sorted((pool.profile.z(segment), segment) for segment in pool.all_segments())
    ends = {*ranked[:_PLACES_A_SIDE], *ranked[-_PLACES_A_SIDE:]}
    yield from ((lesson, segment) for z, segment in sorted(ends) if abs(z) >= Z_TO_LOOK)


def _z(decider: Decider, lesson: LessonRecord, segment: Segment | None) -> float:
    pool = decider.case(lesson).pool
    return pool.own.sums.z if segment is None else pool.profile.z(segment)


def _proof(decider: Decider, lesson: LessonRecord, segment: Segment | None) -> Action | None:
    judgement = decider.judge_in(lesson, [segment] if segment else [])
    return judgement.action if judgement.is_local and judgement.action != "trial" else None
