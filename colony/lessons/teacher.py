"""What the arms share: turning crashes into lessons, and saying what became of them."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

from msgspec import Struct

from colony.errors import NoReplyError
from colony.lessons import FAMILY, METRIC
from colony.lessons.link import Link
from colony.models.metered import MeteredModel
from colony.parts import Briefing, Child, Task
from colony.prompts import Prompt
from lessonledger import Decision, Learned, Lesson
from lessonledger.wire.observations import Observed

#: An effect's estimate, then the ends of its interval.
Effect = tuple[float | None, float | None, float | None]
NO_EFFECT_KNOWN: Effect = (None, None, None)


class Fate(Struct, frozen=True):
    """A lesson as this colony treats it, beside what the pooled evidence says."""

    id: str
    text: str
    standing: str | None
    """None where the colony leaves that to the memory."""
    action: str | None = None
    basis: str | None = None
    reason: str = "The memory was away."
    effect: Effect = NO_EFFECT_KNOWN

    @property
    def decided(self) -> bool:
        return self.action not in (None, "trial")

    @classmethod
    def of(cls, decision: Decision, standing: str | None = None) -> "Fate":
        effect = decision.effect
        return cls(
            str(decision.lesson),
            decision.text,
            standing,
            decision.action,
            decision.basis,
            decision.reason,
            (effect.estimate, effect.low, effect.high),
        )


class Teacher:
    def __init__(self, link: Link, task: Task, model: MeteredModel) -> None:
        self.link, self._task, self._model = link, task, model

    def reflect(self, child: Child) -> None:
        """The memory says whether a lesson is due, and asks one colony of all that share it."""
        link, step = self.link, f"learned/{child.number}"
        if child.status != "crashed" or step in link.journal:
            return
        reflect = partial(
            link.memory.reflect,
            partial(self._answer, child),
            limit=1,
            context=_context(child),
            metric=METRIC,
            family=FAMILY,
            any_task=True,
        )
        lessons = None
        with suppress(NoReplyError):  # the memory asks again after a later crash
            lessons = link.attempt(step, lambda key: reflect(key=key))
        link.journal.add(step, [each.id for each in lessons or ()])

    def learn_from(self, child: Child, due: Callable[[Observed], bool]) -> Learned | None:
        """Writes a lesson from a crash, for the arms with their own rule for when one is `due`."""
        if (error := failure_of(child)) is None:
            return None

        def advise(question: str) -> str:
            with suppress(NoReplyError):
                return self._answer(child, question)
            return ""

        def work(key: str) -> Learned:
            return self.link.memory.learn(
                error,
                advise,
                context=_context(child),
                family=FAMILY,
                any_task=True,
                due=due,
                key=key,
            )

        return self.link.ask(f"learned/{child.number}", Learned, work)

    def record_fates(self, standings: Mapping[Lesson, str] | None = None) -> None:
        """Journals what became of the lessons in `standings`, or else of all that were offered."""
        link = self.link
        link.try_again_now()
        decisions = link.attempt("fates", lambda _: link.memory.decisions(metric=METRIC)) or []
        if standings is None:
            fates = [Fate.of(decision) for decision in decisions]
        else:
            known = {decision.lesson: decision for decision in decisions}
            fates = [
                Fate.of(known[each.id], standing)
                if each.id in known
                else Fate(each.id, each.text, standing)
                for each, standing in standings.items()
            ]
        if fates:
            link.journal.update("fates", fates)

    def _answer(self, child: Child, question: str) -> str:
        request = Prompt("distil", self._task.brief, question)
        return self._model.ask(f"distil/{child.number}", request)


def failure_of(child: Child) -> str | None:
    if child.evaluation.error is None:
        return None
    return child.evaluation.error.replace("\0", " ").strip()[:10_000] or "An empty error"


def _context(child: Child) -> str:
    return f"The agent writes programs. The latest one that failed:\n{child.candidate.source}"


def briefing(lessons: Iterable[Lesson]) -> Briefing:
    """Makes a briefing, for the arms that choose lessons themselves."""
    texts = {lesson.id: lesson.text for lesson in lessons}
    return Briefing(tuple(texts), "\n".join(f"- {text}" for text in texts.values()))
