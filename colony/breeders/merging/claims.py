"""Inherited claims are lessons: the memory gives or withholds each, and learns what it is worth."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Final

from msgspec import Struct

from colony.journal import Entries
from colony.lessons.link import Link
from colony.lessons.teacher import Fate
from colony.parts import Child
from lessonledger import ConflictError

FAMILY: Final = "inherited-claims"
#: Whether the child ran, and scored no less than its weaker parent.
METRIC: Final = "keeps_up"
#: Keeps claims out of the episodes that test lessons about crashes.
_SCOPE: Final = {"lessons": "inherited"}
_FOR_EVER: Final = 1e9


class Draw(Struct, frozen=True):
    """The claims that one child inherited, as lessons."""

    inherited: list[str]
    given: dict[str, str]
    """The text of each, by id."""


class Claims:
    def __init__(self, link: Link) -> None:
        self._link, self._memory, self._settings = link, link.memory, link.run.settings
        self._open: set[int] = set()
        if self._settings.memory is None:
            declare = partial(self._memory.declare_metric, METRIC, "increase", window=_FOR_EVER)
            link.send("claims/metric", lambda key: declare(key=key))

    def sift(self, number: int, claims: Sequence[str]) -> tuple[str, ...]:
        """Those that this child is to be told. None of them, if the memory is away."""
        if not claims:
            return ()
        draw = self._link.ask(f"draw/{number}", Draw, partial(self._draw, claims))
        if draw is None:
            return ()
        self._open.add(number)
        return tuple(draw.given.values())

    def settle(self, child: Child, parents: Sequence[Child]) -> None:
        if child.number in self._open:
            report = partial(self._report, child, _keeps_up(child, parents))
            self._link.send(f"claims/outcome/{child.number}", report)
            self._open.remove(child.number)

    def finish(self) -> None:
        link = self._link
        link.try_again_now()
        # In a shared memory an open episode holds up other colonies, and then counts as a failure.
        for number in sorted(self._open) if self._settings.memory else ():
            link.attempt(f"claims/discard/{number}", partial(self._discard, number))
        ask = partial(self._memory.decisions, family=FAMILY, metric=METRIC)
        fates = [Fate.of(each) for each in link.attempt("claims/fates", lambda _: ask()) or []]
        if fates and fates != link.journal.get("claims/fates", list[Fate]):
            link.journal.add("claims/fates", fates)

    def _draw(self, claims: Sequence[str], key: str) -> Draw:
        fields = {"family": FAMILY, "scope": _SCOPE, "any_task": True}
        kept = self._memory.remember_all(
            {"text": claim, "key": f"{key}/{place}", **fields} for place, claim in enumerate(claims)
        )
        ids = list(dict.fromkeys(each.id for each in kept))
        conditions = self._settings.conditions | _SCOPE
        episode = self._memory.episode(
            unit=key, metric=METRIC, goal="increase", lessons=ids, conditions=conditions, key=key
        )
        return Draw(ids, {lesson.id: lesson.text for lesson in episode.lessons})

    def _report(self, child: Child, kept_up: bool, key: str) -> None:
        if child.status == "unborn":
            self._discard(child.number, key)
            return
        with suppress(ConflictError):  # it was discarded when the run was stopped
            self._memory.report_outcome(kept_up, unit=self._unit(child.number), key=key)

    def _discard(self, number: int, _key: str) -> None:
        self._memory.discard_episode("No child was born.", unit=self._unit(number))

    def _unit(self, number: int) -> str:
        return self._link.key(f"draw/{number}")


def _keeps_up(child: Child, parents: Sequence[Child]) -> bool:
    if child.status != "scored":
        return child.status == "clone"
    comparable = [each.score for each in parents if each.evaluation.board == child.evaluation.board]
    return child.score >= min(comparable, default=child.score)


def draws_in(journal: Entries) -> list[Draw]:
    optional: Any = Draw | None
    return [draw for draw in journal.under("draw", optional) if draw]
