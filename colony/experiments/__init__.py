"""Arms by seeds: registered first, then run, then graded."""

import os
from pathlib import Path

from tqdm import tqdm

from colony.experiments.analysis import Findings, analyse
from colony.experiments.jobs import Job, jobs_of, repeatable_queues
from colony.experiments.plan import Plan, Registration, find_plan, read_plan, register
from colony.experiments.sharing import PoolSummary
from colony.experiments.workers import on_cluster, on_processes
from colony.folder import MEMORY, REPORT, SUMMARY, held, write_json, write_text
from colony.lessons import FAMILY
from colony.report.summary import Summary
from colony.running import checked_task
from colony.settings import Settings
from lessonledger import AccessError, LedgerError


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
    plan, sha256 = (plan, plan.sha256) if isinstance(plan, Plan) else read_plan(find_plan(plan))
    for arm in plan.arms:
        checked_task(Settings.of(plan.settings_of(arm)))
    if scheduler and any(map(plan.shares, plan.arms)) and "://" not in (memory or ""):
        raise ValueError("Colonies on a cluster cannot share a file: give `memory` as a URL")
    folder = Path(out).absolute()
    with held(folder):
        registration = register(folder, plan, sha256)
        jobs = jobs_of(registration, folder, memory or str(folder / MEMORY), project)
        _check_memories(jobs, named_project=project is not None)
        waiting = [job for job in jobs if job.result() is None]
        left_out = _run(waiting, workers, scheduler, progress)
        findings = _findings(registration, jobs, left_out)
        write_json(folder / SUMMARY, findings)
        _write_report(folder, findings)
    return findings


def _one_of_each_sharing_arm(jobs: list[Job]) -> list[Job]:
    return list({job.arm: job for job in jobs if job.shares}.values())


def _check_memories(jobs: list[Job], *, named_project: bool) -> None:
    """Refuses a memory that is away, or is not the one that the finished colonies used.

    A colony would go on regardless, and that would spoil the comparison.
    """
    for job in _one_of_each_sharing_arm(jobs):
        try:
            with job.memory() as memory:
                held_here = {lesson.text for lesson in memory.lessons(family=FAMILY)}
        except AccessError as error:
            hint = "" if named_project else " Name a project that the token covers, with --project."
            raise AccessError(f"{error.detail.rstrip('.')}.{hint}") from None
        finished = (each.result() for each in jobs if each.arm == job.arm)
        written = {lesson.text for summary in finished if summary for lesson in summary.lessons}
        if written and written.isdisjoint(held_here):
            raise ValueError(
                f"The colonies in {job.folder.parents[1]} shared another memory or project. "
                "Give the same one again, or choose another folder with --out"
            )


def _run(jobs: list[Job], workers: int | None, scheduler: str | None, progress: bool) -> list[str]:
    """Says which colonies did not finish, and why."""
    if scheduler:
        results = on_cluster(Job.run, [[job] for job in jobs], scheduler)
    else:
        results = on_processes(Job.run, repeatable_queues(jobs), workers)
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
            pools[job.arm] = PoolSummary.read(job, list(results[twin].values()) if twin else [])
        except LedgerError as error:
            troubles.append(f"The memory's decisions for {job.arm} are missing: {error}")
    return analyse(registration, results, pools, troubles)


def _write_report(folder: Path, findings: Findings) -> None:
    from colony.report import charts, page  # workers need no matplotlib

    metric = findings.plan.metric
    rows = {
        arm.name: (arm.values, mean.value, mean.low, mean.high)
        for arm in findings.arms
        if (mean := arm.means.get(metric))
    }
    chart = charts.colonies_chart(rows) if rows else ""
    html = page.render("experiment.html", findings=findings, plan=findings.plan, chart=chart)
    write_text(folder / REPORT, html)
