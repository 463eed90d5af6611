"""Arms by seeds: registered first, then run, then graded."""

import os
from pathlib import Path

from tqdm import tqdm

from colony.experiments.analysis import Findings, analyse
from colony.experiments.jobs import Job, jobs_of, repeatable_lanes
from colony.experiments.plan import Plan, Registration, find_plan, read_plan, register
from colony.experiments.sharing import Pool
from colony.experiments.workers import on_cluster, on_processes
from colony.folder import MEMORY, SUMMARY, held, write_json
from colony.lessons import METRIC
from colony.report.summary import Summary
from colony.running import checked_task
from colony.settings import Settings
from lessonledger import LedgerError


def run_experiment(
    plan: Plan | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    memory: str | None = None,
    project: str | None = None,
    progress: bool = False,
) -> Findings:
    """Start or resume an experiment. `plan` may be a file, or the name of a shipped plan.

    More than one worker means new processes, so a script must call this under
    `if __name__ == "__main__":`.
    """
    from colony.report.page import write_experiment_report  # workers need no matplotlib

    plan, sha256 = (plan, plan.sha256) if isinstance(plan, Plan) else read_plan(find_plan(plan))
    for arm in plan.arms:
        checked_task(Settings.of(plan.settings_of(arm)))
    if scheduler and any(map(plan.shares, plan.arms)) and "://" not in (memory or ""):
        raise ValueError("Colonies on a cluster cannot share a file: give `memory` as a URL")
    folder = Path(out).absolute()
    with held(folder):
        registration = register(folder, plan, sha256)
        jobs = jobs_of(registration, folder, memory or str(folder / MEMORY), project)
        waiting = [job for job in jobs if job.result() is None]
        _check_memories(waiting)
        left_out = _run(waiting, workers, scheduler, progress)
        findings = _findings(registration, jobs, left_out)
        write_json(folder / SUMMARY, findings)
        write_experiment_report(folder, findings)
    return findings


def _one_of_each_sharing_arm(jobs: list[Job]) -> list[Job]:
    return list({job.arm: job for job in jobs if job.shares}.values())


def _check_memories(jobs: list[Job]) -> None:
    """A colony goes on without a memory that is away, and that would spoil the comparison."""
    for job in _one_of_each_sharing_arm(jobs):
        with job.memory() as memory:
            memory.decisions(metric=METRIC)


def _run(jobs: list[Job], workers: int | None, scheduler: str | None, progress: bool) -> list[str]:
    """Says which colonies did not finish, and why."""
    if scheduler:
        results = on_cluster(Job.run, [[job] for job in jobs], scheduler)
    else:
        results = on_processes(Job.run, repeatable_lanes(jobs), workers)
    left_out = []
    hidden = None if progress else True
    for job, result in tqdm(results, total=len(jobs), unit="colony", disable=hidden, leave=False):
        if isinstance(result, Summary):
            # A cluster's worker may have kept the colony's folder on a disk of its own.
            job.folder.mkdir(parents=True, exist_ok=True)
            write_json(job.folder / SUMMARY, result)
        if job.result() is None:
            cause = result.reason if isinstance(result, Summary) else result
            left_out.append(f"{job}, is left out: {cause}")
    return sorted(left_out)


def _findings(registration: Registration, jobs: list[Job], troubles: list[str]) -> Findings:
    plan = registration.plan
    results: dict[str, dict[int, Summary]] = {arm: {} for arm in plan.arms}
    for job in jobs:
        if summary := job.result():
            results[job.arm][job.seed] = summary
            troubles += [f"{job}: {warning}" for warning in summary.warnings]
    pools = {}
    for job in _one_of_each_sharing_arm(jobs):
        twin = plan.twin_alone(job.arm)
        try:
            pools[job.arm] = Pool.read(job, list(results[twin].values()) if twin else [])
        except LedgerError as error:
            troubles.append(f"The memory's decisions for {job.arm} are missing: {error}")
    return analyse(registration, results, pools, troubles)
