"""Which lessons an episode tests. All are settled before any coin is flipped."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from lessonledger.wire.episodes import NewEpisode
from memory_service.evidence.gate import promise
from memory_service.views import scopes
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from .playbook import in_reach
from .prompts import Budget

_SPARE_CHARACTERS = 4_000
_WINDOW_PER_PLACE = 3


def rotated(lessons: Sequence[str], turn: int, stride: float) -> list[str]:
    """Start at another lesson each turn.

    An irrational stride cannot fall into step with a repeating pattern of tasks, nor with another
    rotation whose stride is the root of another prime.
    """
    start = int(turn * stride % 1 * len(lessons))
    return [*lessons[start:], *lessons[:start]]


class Selection:
    """Proven lessons come first, but a third of the places go to undecided ones, in rotation."""

    def __init__(
        self, decider: Decider, request: NewEpisode, standing: dict[str, LessonRecord]
    ) -> None:
        self._decider = decider
        self._request = request
        self._standing = standing
        self._budget = Budget(standing.values(), request.max_chars, _SPARE_CHARACTERS)
        self._turn = decider.views.episodes.stream(request.model, request.metric).opened
        self._former = decider.rulings.former.get((decider.model, request.metric), {})
        self._chosen: dict[str, LessonRecord] = {}

    def among(
        self, shortlist: Sequence[str] | None, nearest: Sequence[str] = ()
    ) -> list[LessonRecord]:
        """Choose from a shortlist, or from all lessons. The `nearest` skip the rotation."""
        limit = self._request.limit
        if shortlist is None:
            promising, shortlist = self._strongest(), self._window()
        else:
            promising = self._strongest_of(shortlist)
        # Summed over three turns, this is a third of any limit, even of 1.
        reserved = (limit + self._turn % 3) // 3
        leaders = [lesson for lesson in promising if self._leads(lesson)]
        self._fill(leaders, limit - reserved)

        passed_over: dict[str, list[LessonRecord]] = {"act": [], "inert": [], "avoid": []}
        for lesson in chain(self._eligible(nearest), self._rotation(shortlist)):
            action = self._decider.judge(lesson).action
            if action == "trial":
                self._fill([lesson], limit)
            else:
                passed_over[action].append(lesson)
            if len(self._chosen) == limit:
                break
        self._fill([*leaders, *passed_over["act"], *passed_over["inert"]], limit)
        return sorted(self._chosen.values(), key=lambda lesson: lesson.seq)

    def _leads(self, lesson: LessonRecord) -> bool:
        """Is it proven, or was it proven before a retest that has too little evidence so far?"""
        action = self._decider.judge(lesson).action
        retesting = action == "trial" and not self._decider.case(lesson).pool.own.sums.has_enough
        return action == "act" or (retesting and self._former.get(lesson.id) == "act")

    def _fill(self, lessons: Iterable[LessonRecord], places: int) -> None:
        for lesson in lessons:
            if len(self._chosen) >= places:
                return
            if lesson.id in self._chosen or self._has_rival(lesson):
                continue
            if lesson.id in self._standing or self._budget.admit(lesson):
                self._chosen[lesson.id] = lesson

    def _has_rival(self, lesson: LessonRecord) -> bool:
        """Given together, near copies would mask each other and opposites would cancel."""
        if self._request.lessons is not None:
            return False
        rulings = self._decider.rulings
        pinned = (other for other in self._standing.values() if other.id in rulings.pinned)
        return any(
            rulings.are_rivals(lesson, other) for other in chain(self._chosen.values(), pinned)
        )

    def _eligible(self, wordings: Iterable[str]) -> Iterator[LessonRecord]:
        request, pinned = self._request, self._decider.rulings.pinned
        lessons = in_reach(self._decider, wordings, request.conditions, request.family)
        return (lesson for lesson in lessons if lesson.id not in pinned)

    def _strongest(self) -> list[LessonRecord]:
        """Of all the project's lessons, the few with the best evidence."""
        decider, limit = self._decider, self._request.limit
        pages = decider.views.pools.promising(decider.model, decider.metric.name, limit + 1)
        now = (lesson for page in pages for lesson in self._eligible(page))
        before_retest = (id for id, action in self._former.items() if action == "act")
        return [*islice(now, limit), *self._eligible(before_retest)]

    def _strongest_of(self, shortlist: Sequence[str]) -> list[LessonRecord]:
        def rank(lesson: LessonRecord) -> float:
            pool = self._decider.case(lesson).pool
            return promise(pool, in_family=lesson.family is not None) or -math.inf

        return sorted(self._eligible(shortlist), key=rank, reverse=True)

    def _window(self) -> list[str]:
        """This turn's share of all the project's lessons."""
        views, request = self._decider.views, self._request
        labels = scopes.labels_within(request.conditions, views.summary.scope_shapes)
        size = _WINDOW_PER_PLACE * max(request.limit, 10)
        return views.lessons.window(self._turn, size, labels, request.family)

    def _rotation(self, shortlist: Sequence[str]) -> Iterator[LessonRecord]:
        turned = iter(rotated(shortlist, self._turn, stride=math.sqrt(2)))
        while chunk := list(islice(turned, self._request.limit)):
            yield from self._eligible(chunk)
