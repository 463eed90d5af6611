"""One run, from its folder to its report."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from colony.assembly import assemble
from colony.errors import BudgetSpentError, StopError
from colony.exams import Examiner
from colony.folder import JOURNAL, SUMMARY, held, plan_run, save_run, write_json
from colony.journal import Entries
from colony.loop import Colony
from colony.models.metered import check_budget_can_be_kept
from colony.parts import Child, Task
from colony.report.history import Ending, History, children_in
from colony.report.summary import Summary, summarise
from colony.settings import Settings
from colony.tasks import load_task
from lessonledger.wire.common import checked_project


def run_colony(
    out: str | os.PathLike[str], *, progress: bool = False, report: bool = True, **settings: Any
) -> Summary:
    """Start or resume the run in `out`. Keywords are fields of `Settings`.

    A run that has to stop early still returns: see the summary's `ended` and `reason`.
    """
    folder = Path(out)
    with ExitStack() as cleanup:
        task = checked_task(plan_run(folder, settings).settings)
        cleanup.enter_context(held(folder))
        run = plan_run(folder, settings)  # again, now that no other process can change it
        save_run(folder, run)
        colony = assemble(run, task, folder, cleanup)
        ending = _evolve(colony, run.settings.generations, progress)
        try:
            _examine(colony, folder)
        except StopError as error:  # an exam may call the model
            ending = _stopped(ending, error) if ending.how == "finished" else ending
        colony.journal.update("ending", ending)
        return publish(folder, report=report)


def checked_task(settings: Settings) -> Task:
    """Refuse bad settings before a folder is tied to them."""
    checked_project(settings.project)
    check_budget_can_be_kept(settings)
    return load_task(settings)


def publish(folder: Path, *, report: bool = True) -> Summary:
    """Write the summary and the report, from the journal alone."""
    history = History(folder)
    summary = summarise(history)
    write_json(folder / SUMMARY, summary)
    if report:
        from colony.report.page import write_report

        write_report(folder, history, summary)
    return summary


def _evolve(colony: Colony, generations: int, progress: bool) -> Ending:
    litter = colony.breeder.litter
    bred = sum(child.number > 0 for child in children_in(colony.journal))
    generations = max(generations, bred // litter)  # a run can be extended, but never cut back
    children = colony.evolve(generations)
    if progress:
        children = _with_progress(children, colony, generations * litter)
    ending = Ending("finished", "", litter, colony.task.language, colony.task.trait_names)
    try:
        with closing(colony):
            _exhaust(children)
    except StopError as error:
        return _stopped(ending, error)
    return ending


def _stopped(ending: Ending, error: StopError) -> Ending:
    how = "budget" if isinstance(error, BudgetSpentError) else "error"
    return replace(ending, how=how, reason=str(error))


def _exhaust(children: Iterator[Child]) -> None:
    """Stops with an error if no call gave code, which a short run would not otherwise notice."""
    born, failure = False, None
    for child in children:
        born |= child.status != "unborn"
        failure = child.note
    if not born and failure is not None:
        raise StopError(f"no call gave any code: {failure}")


def _with_progress(children: Iterator[Child], colony: Colony, total: int) -> Iterator[Child]:
    from tqdm import tqdm

    crashes = 0
    with tqdm(children, total=total, unit="child", disable=None, leave=False) as bar:
        for child in bar:
            crashes += child.status == "crashed"
            members = colony.population.members
            best = max(each.score for each in members)
            status = f"best {best:.4g}, {len(members)} kept, {crashes / child.number:.0%} crashed"
            bar.set_postfix_str(status, refresh=False)
            yield child


def _examine(colony: Colony, folder: Path) -> None:
    if not isinstance(colony.task, Examiner):
        return
    scored = [each for each in children_in(Entries(folder / JOURNAL)) if each.status == "scored"]
    if (key := f"exam/{len(scored)}") in colony.journal or not any(c.number for c in scored):
        return
    if exam := colony.task.examine(scored, colony.population.members, folder):
        colony.journal.add(key, exam)
