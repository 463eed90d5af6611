"""A colony that believes only what it has proved alone, in one small trial a lesson."""

from collections import Counter, deque
from dataclasses import dataclass, field
from functools import partial
from math import comb
from random import Random
from typing import Final

from msgspec import Struct

from colony.lessons import METRIC
from colony.lessons.teacher import Teacher, briefing
from colony.parts import Briefing, Child
from lessonledger import Lesson
from lessonledger.wire.observations import Observed
from lessonledger.wire.trials import Verdict

#: So many crashes of one kind start a trial, or retire the lesson that was meant to stop them.
PATIENCE: Final = 5


class Trial(Struct, frozen=True):
    number: int
    """The child with which it ended."""
    lesson: Lesson
    size: int
    treated_crashes: int
    control_crashes: int
    canonised: bool
    pool: str | None
    """What the memory said to do, once it had this trial too."""

    @property
    def disputed(self) -> bool:
        """Whether the memory would have decided otherwise."""
        return self.pool is not None and self.canonised != (self.pool == "act")


@dataclass
class _Hypothesis:
    signature: str
    lesson: Lesson
    places: list[bool]
    """For each child still needed, whether it gets the lesson."""
    subjects: dict[int, bool] = field(default_factory=dict)
    """The same for each child that is being bred, by its number."""
    crashes: Counter[bool] = field(default_factory=Counter)


class Science:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher, self._link = teacher, teacher.link
        self._settings = teacher.link.run.settings
        self._crashes = Counter[str]()
        self._waiting: deque[_Hypothesis] = deque()
        self._canon: dict[str, Lesson] = {}
        self._standings: dict[Lesson, str] = {}

    def brief(self, number: int) -> Briefing:
        lessons = list(self._canon.values())
        if self._waiting and (tested := self._waiting[0]).places:
            tested.subjects[number] = treated = tested.places.pop()
            lessons += [tested.lesson] if treated else []
        return briefing(lessons)

    def settle(self, child: Child) -> None:
        if self._waiting and child.number in self._waiting[0].subjects:
            self._count(self._waiting[0], child)
        if not (learned := self._teacher.learn_from(child, self._due)):
            return
        signature = learned.signature
        law = self._canon.get(signature)
        if law is None or law.id in child.lessons:  # a law is not blamed unless it was given
            self._crashes[signature] += 1
        if learned.lesson and learned.lesson not in self._canon.values():
            places = [True, False] * self._settings.trial_size
            Random(f"{self._settings.seed} trial {child.number}").shuffle(places)
            self._waiting.append(_Hypothesis(signature, learned.lesson, places))
            self._standings.setdefault(learned.lesson, "untested")
        elif law and self._crashes[signature] >= PATIENCE:
            self._retire(signature, child.number)

    def finish(self) -> None:
        self._teacher.record_fates(self._standings)

    def _due(self, seen: Observed) -> bool:
        covered = [*self._canon, *(each.signature for each in self._waiting)]
        return self._crashes[seen.signature] + 1 >= PATIENCE and seen.signature not in covered

    def _count(self, tested: _Hypothesis, child: Child) -> None:
        treated = tested.subjects.pop(child.number)
        if child.status == "unborn":
            tested.places.insert(0, treated)
        tested.crashes[treated] += child.status == "crashed"
        if not tested.places and not tested.subjects:
            self._conclude(self._waiting.popleft(), child.number)

    def _conclude(self, tested: _Hypothesis, number: int) -> None:
        link, lesson, size = self._link, tested.lesson, self._settings.trial_size
        treated, control = tested.crashes[True], tested.crashes[False]
        helped = convinces(self._settings.trial_rule, treated, control, size)
        verdict: Verdict = "helped" if helped else "hurt" if treated > control else "no_effect"
        record = partial(
            link.memory.record_trial,
            lesson.text,
            treated=(treated, size),
            control=(control, size),
            metric=METRIC,
            goal="decrease",
            conditions=self._settings.conditions,
            verdict=verdict,
        )
        link.send(f"recorded/{number}", lambda key: record(key=key))

        def with_pools_view() -> Trial:
            pool = link.attempt("ask", lambda _: link.memory.should_act(lesson.text, metric=METRIC))
            action = None if pool is None else pool.action
            return Trial(number, lesson, size, treated, control, helped, action)

        link.journal.once(f"trial/{number}", Trial, with_pools_view)
        self._standings[lesson] = "canonised" if helped else "rejected"
        self._crashes[tested.signature] = 0
        if helped:
            self._canon[tested.signature] = lesson

    def _retire(self, signature: str, number: int) -> None:
        lesson = self._canon.pop(signature)
        self._standings[lesson] = "retired"
        self._crashes[signature] = 0
        note = f"Retired: its failure came back {PATIENCE} times."
        record = partial(self._link.memory.record_verdict, lesson.text, "no_effect", note=note)
        self._link.send(f"retired/{number}", lambda key: record(key=key))


def convinces(rule: str, treated: int, control: int, size: int) -> bool:
    """Any `fewer` crashes, or `significant`ly fewer by Fisher's one-sided test at 5%."""
    if rule == "fewer":
        return treated < control
    crashes = treated + control
    as_lopsided = sum(comb(size, k) * comb(size, crashes - k) for k in range(treated + 1))
    return 20 * as_lopsided < comb(2 * size, crashes)
