"""Colonies that share a memory, beside the same colonies alone: the plan, and what they learned."""

from collections.abc import Sequence
from typing import Any, Final
from urllib.parse import urlencode

from msgspec import Struct

from colony.experiments.jobs import Job
from colony.experiments.plan import Plan, storable_settings
from colony.lessons import FAMILY, METRIC
from colony.lessons.teacher import Fate
from colony.report.summary import Summary
from colony.settings import Budget, without_password

#: The question is about crashes, which a short run and the smoke test are enough to count.
QUICK: Final = {"generations": 60, "maps": 0}


def pooling_plan(colonies: int, *, control: bool = True, **chosen: Any) -> Plan:
    """The plan of `colony pool`. Other keywords are fields of `Settings`. A budget covers all."""
    first = storable_settings(QUICK | chosen).seed
    arms: dict[str, dict[str, Any]] = {"alone": {}} if control else {}
    arms["together"] = {"share": True}
    settings = {name: value for name, value in (QUICK | chosen).items() if name != "seed"}
    settings["budget"] = Budget.parse(chosen.get("budget")).share(colonies * len(arms))
    return Plan(
        title=f"{colonies} colonies, one memory",
        question="What did they learn together that none could alone?",
        seeds=list(range(first, first + colonies)),
        metric="crash_rate",
        analysis="paired",
        settings=settings,
        arms=arms,
    )


class PooledLesson(Struct, frozen=True):
    fate: Fate
    had_alone: int
    """How many of the colonies with a memory each wrote a lesson in the same words."""
    agreed_alone: int
    """How many of those reached the same decision."""


class PoolSummary(Struct, frozen=True):
    """What a shared memory says at the end, on one arm's model."""

    memory: str
    project: str
    model: str
    lessons: list[PooledLesson]
    family_reason: str
    decided_alone: list[int]
    """For each colony with a memory of its own, how many lessons it decided. Empty if none ran."""

    @classmethod
    def read(cls, job: Job, alone: Sequence[Summary]) -> "PoolSummary":
        with job.memory() as memory:
            fates = [Fate.of(each) for each in memory.decisions(family=FAMILY, metric=METRIC)]
            groups = []
            if fates:  # a family with no lessons has no report
                groups = memory.report(family=FAMILY, model=memory.model, metric=METRIC).groups
        lessons = []
        for fate in sorted(fates, key=lambda each: (not each.decided, each.effect[0] or 0)):
            same = [own for colony in alone for own in colony.lessons if own.text == fate.text]
            agreed = sum(fate.decided and own.action == fate.action for own in same)
            lessons.append(PooledLesson(fate, len(same), agreed))
        return cls(
            str(without_password(job.settings["memory"])),
            job.settings["project"],
            str(memory.model),
            lessons,
            groups[0].reason if groups else "The memory has no evidence from these colonies.",
            [sum(own.decided for own in colony.lessons) for colony in alone],
        )

    @property
    def dashboard(self) -> str | None:
        if not self.memory.startswith(("http://", "https://")):
            return None
        query = urlencode({"model": self.model, "metric": METRIC})
        return f"{self.memory.rstrip('/')}/projects/{self.project}?{query}"

    @property
    def acts(self) -> bool:
        return any(each.fate.action == "act" for each in self.lessons)

    def __str__(self) -> str:
        if not self.lessons:
            return "wrote no lessons, which takes more generations"
        fates = [each.fate for each in self.lessons if each.fate.decided]
        bases = [each.basis for each in fates if each.action == "act"]
        counts = {
            "proven to help": sum(basis not in ("target", "family") for basis in bases),
            "followed because they prevent their crash": bases.count("target"),
            "followed because their family is proven": bases.count("family"),
            "to avoid": sum(each.action == "avoid" for each in fates),
            "of no use": sum(each.action == "inert" for each in fates),
        }
        parts = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        return f"decided {len(fates)} of {len(self.lessons)} lessons" + (parts and f": {parts}")
