"""Arms by seeds: registered first, then run, then graded."""

import os
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from tqdm import tqdm

from colony.assembly import open_memory
from colony.errors import StopError
from colony.experiments.analysis import Findings, Pool, Registration, analyse
from colony.experiments.plan import Plan, find_plan, read_plan
from colony.experiments.workers import on_cluster, on_processes
from colony.folder import (
    FORMAT,
    MEMORY,
    REPORT,
    SUMMARY,
    held,
    read_versioned,
    refuse_overwriting,
    write_json,
)
from colony.lessons import FAMILY, METRIC
from colony.lessons.teacher import Fate
from colony.report.summary import Summary
from colony.running import checked_task, run_colony
from colony.settings import Settings
from lessonledger import LedgerError

REGISTRATION: Final = "registration.json"


@dataclass(frozen=True)
class _Job:
    arm: str
    seed: int
    folder: Path
    settings: dict[str, Any]


def run_experiment(
    plan_name: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    memory: str | None = None,
    progress: bool = False,
) -> Findings:
    """Start or resume an experiment.

    More than one worker means new processes, so a script must call this under
    `if __name__ == "__main__":`.
    """
    plan, sha256 = read_plan(find_plan(Path(plan_name)))
    return run_plan(
        plan, sha256, out, workers=workers, scheduler=scheduler, memory=memory, progress=progress
    )


def run_plan(
    plan: Plan,
    sha256: str,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    memory: str | None = None,
    progress: bool = False,
) -> Findings:
    from colony.report.page import write_experiment_report  # workers need no matplotlib

    for arm in plan.arms:
        checked_task(Settings.of(plan.settings_of(arm)))
    if scheduler and any(map(plan.shares, plan.arms)) and "://" not in (memory or ""):
        raise ValueError("Colonies on a cluster cannot share a file: give `memory` as a URL")
    folder = Path(out).absolute()
    with held(folder):
        registration = _register(folder, plan, sha256)
        jobs = _jobs(registration, folder, memory or str(folder / MEMORY))
        waiting = [job for job in jobs if _finished(job) is None]
        results = (
            on_cluster(_run, waiting, scheduler)
            if scheduler
            else on_processes(_run, waiting, workers)
        )
        shown = None if progress else True
        troubles = []
        for job, result in tqdm(results, total=len(waiting), unit="colony", disable=shown):
            if isinstance(result, Summary):
                # A cluster's worker may have kept the colony's folder on a disk of its own.
                job.folder.mkdir(parents=True, exist_ok=True)
                write_json(job.folder / SUMMARY, result)
            if _finished(job) is None:
                cause = result.reason if isinstance(result, Summary) else result
                troubles.append(f"{job.arm}, seed {job.seed}, is left out: {cause}")
        findings = _findings(registration, jobs, sorted(troubles))
        write_json(folder / SUMMARY, findings)
        write_experiment_report(folder, findings)
    return findings


def _register(folder: Path, plan: Plan, sha256: str) -> Registration:
    path = folder / REGISTRATION
    if not path.exists():
        refuse_overwriting(folder, SUMMARY, REPORT)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        write_json(path, Registration(FORMAT, secrets.token_hex(4), sha256, now, plan))
    registration = read_versioned(path, Registration)
    if registration.sha256 != sha256:
        raise ValueError(
            f"{folder} was registered with another plan, on {registration.at}. "
            "A changed plan is a new experiment: choose another folder"
        )
    return registration


def _jobs(registration: Registration, folder: Path, memory: str) -> list[_Job]:
    plan, jobs = registration.plan, []
    for seed in plan.seed_list:
        for arm in plan.arms:
            settings = plan.settings_of(arm) | {"seed": seed, "agent": f"{arm}-{seed}"}
            if plan.shares(arm):
                # A project of its own, or an earlier experiment's evidence would leak into this.
                project = f"{settings.get('project', arm)}-{registration.id}"
                settings |= {"memory": memory, "project": project}
            jobs.append(_Job(arm, seed, folder / arm / str(seed), settings))
    return jobs


def _run(job: _Job) -> tuple[_Job, Summary | str]:
    """One colony's trouble must not cost the others their results."""
    try:
        return job, run_colony(job.folder, report=False, **job.settings)
    except (OSError, ValueError, LedgerError, StopError) as error:
        return job, str(error)


def _finished(job: _Job) -> Summary | None:
    """A budget is part of the plan, so a colony that has spent it is finished too."""
    if not (path := job.folder / SUMMARY).exists():
        return None
    summary = read_versioned(path, Summary)
    return summary if summary.ended in ("finished", "budget") else None


def _findings(registration: Registration, jobs: list[_Job], troubles: list[str]) -> Findings:
    plan = registration.plan
    results: dict[str, dict[int, Summary]] = {arm: {} for arm in plan.arms}
    for job in jobs:
        if summary := _finished(job):
            results[job.arm][job.seed] = summary
            troubles += [f"{job.arm}, seed {job.seed}: {each}" for each in summary.warnings]
    pools = {}
    for arm, job in {job.arm: job for job in jobs if plan.shares(job.arm)}.items():
        try:
            if pool := _pool(job):
                pools[arm] = pool
        except LedgerError as error:
            troubles.append(f"The memory's decisions for {arm} are missing: {error}")
    return analyse(registration, results, pools, troubles)


def _pool(job: _Job) -> Pool | None:
    with open_memory(Settings.of(job.settings), "experiment", job.folder) as memory:
        lessons = [Fate.of(each) for each in memory.decisions(family=FAMILY, metric=METRIC)]
        groups = memory.report(family=FAMILY, model=memory.model, metric=METRIC).groups
    return Pool(lessons, groups[0].action, groups[0].reason) if groups else None
