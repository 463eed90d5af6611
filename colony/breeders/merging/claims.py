"""Inherited claims are lessons: the memory gives or withholds each, and learns what it is worth."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Final

from msgspec import Struct

from colony.journal import Entries
from colony.lessons.episodes import Episodes
from colony.lessons.link import Link
from colony.lessons.teacher import Fate
from colony.parts import Child

FAMILY: Final = "inherited-claims"
#: Whether the child ran, and scored no less than its weaker parent.
METRIC: Final = "keeps_up"
#: Keeps claims out of the episodes that test lessons about crashes.
_SCOPE: Final = {"lessons": "inherited"}


class Draw(Struct, frozen=True):
    """The claims that one child inherited, as lessons."""

    inherited: list[str]
    given: dict[str, str]
    """The text of each, by id."""


class Claims:
    def __init__(self, link: Link) -> None:
        self._link, self._memory = link, link.memory
        self._episodes = Episodes(link, METRIC, "increase", prefix="claims/")

    def sift(self, number: int, claims: Sequence[str]) -> tuple[str, ...]:
        """The claims that this child is to be told. It gets none if the memory is away."""
        draw = self._episodes.open(number, Draw, partial(self._draw, claims)) if claims else None
        return tuple(draw.given.values()) if draw else ()

    def settle(self, child: Child, parents: Sequence[Child]) -> None:
        self._episodes.close(child, _keeps_up(child, parents))

    def finish(self) -> None:
        self._episodes.abandon()
        ask = partial(self._memory.decisions, family=FAMILY, metric=METRIC)
        if decisions := self._link.attempt("claims/fates", lambda _: ask()):
            self._link.journal.update("claims/fates", [Fate.of(each) for each in decisions])

    def _draw(self, claims: Sequence[str], key: str) -> Draw:
        fields = {"family": FAMILY, "scope": _SCOPE, "any_task": True}
        kept = self._memory.remember_all(
            {"text": claim, "key": f"{key}/{place}", **fields} for place, claim in enumerate(claims)
        )
        ids = list(dict.fromkeys(each.id for each in kept))
        conditions = self._link.run.settings.conditions | _SCOPE
        episode = self._memory.episode(
            unit=key, metric=METRIC, goal="increase", lessons=ids, conditions=conditions, key=key
        )
        return Draw(ids, {lesson.id: lesson.text for lesson in episode.lessons})


def _keeps_up(child: Child, parents: Sequence[Child]) -> bool:
    if child.status != "scored":
        return child.status == "clone"
    comparable = [each.score for each in parents if each.evaluation.board == child.evaluation.board]
    return child.score >= min(comparable, default=child.score)


def draws_in(journal: Entries) -> list[Draw]:
    optional: Any = Draw | None
    return [draw for draw in journal.under("claims/episode", optional) if draw]
