"""The four ways in which a colony can treat lessons. All go through the public client."""

from typing import Final, Protocol

from colony.parts import Briefing, Child

METRIC: Final = "crash"
FAMILY: Final = "crash-distiller"


class Arm(Protocol):
    def brief(self, number: int) -> Briefing:
        """The lessons for the child that is about to be bred."""

    def settle(self, child: Child) -> None:
        """Learn from how it went. Called for each child in order, and again on resuming."""

    def finish(self) -> None:
        """Leave the memory tidy, and note each lesson's fate in the journal."""


class NoLessons:
    def brief(self, number: int) -> Briefing:
        return Briefing()

    def settle(self, child: Child) -> None:
        pass

    def finish(self) -> None:
        pass
