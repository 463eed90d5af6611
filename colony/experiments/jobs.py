"""An experiment's colonies: one for each arm and seed."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from colony.assembly import open_memory
from colony.errors import StopError
from colony.experiments.plan import Registration
from colony.folder import SUMMARY, read_versioned
from colony.report.summary import Summary
from colony.running import run_colony
from colony.settings import Settings
from lessonledger import LedgerError, Memory


@dataclass(frozen=True)
class Job:
    arm: str
    seed: int
    folder: Path
    settings: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.arm}, seed {self.seed}"

    @property
    def shares(self) -> bool:
        return "memory" in self.settings

    def run(self) -> Summary | str:
        """The colony's summary, or else its error as text, so that the other colonies go on."""
        try:
            return run_colony(self.folder, report=False, **self.settings)
        except (OSError, ValueError, LedgerError, StopError) as error:
            return str(error)

    def result(self) -> Summary | None:
        """The summary, or None if unfinished. A colony that has spent its budget is finished."""
        if not (path := self.folder / SUMMARY).exists():
            return None
        summary = read_versioned(path, Summary)
        return summary if summary.ended in ("finished", "budget") else None

    def memory(self) -> AbstractContextManager[Memory]:
        return open_memory(Settings.of(self.settings), "experiment", self.folder)


def jobs_of(
    registration: Registration, folder: Path, memory: str, project: str | None
) -> list[Job]:
    plan, jobs = registration.plan, []
    for seed in plan.seed_list:
        for arm in plan.arms:
            settings = plan.settings_of(arm) | {"seed": seed, "agent": f"{arm}-{seed}"}
            if plan.shares(arm):
                # In a used project, an earlier experiment's evidence would leak into this one.
                unused = f"{settings.get('project', arm)}-{registration.id}"
                settings |= {"memory": memory, "project": project or unused}
            jobs.append(Job(arm, seed, folder / arm / str(seed), settings))
    return jobs


def repeatable_queues(jobs: Iterable[Job]) -> list[list[Job]]:
    """Queues simulated colonies of one project in turn, so that timing cannot matter."""
    queues: dict[object, list[Job]] = {}
    for job in jobs:
        takes_turns = job.shares and Settings.of(job.settings).simulated
        queues.setdefault(job.settings["project"] if takes_turns else job.folder, []).append(job)
    return sorted(queues.values(), key=len, reverse=True)
