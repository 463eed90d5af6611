"""Recognising evidence that was imported before in another shape, so that it counts once.

A key finds an item only if it is unchanged. A file may have gained a column or more tasks since,
so it is also compared with what earlier imports brought for its lessons.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lessonledger.errors import ConflictError
from lessonledger.wire.common import parse_time
from lessonledger.wire.transfers import IMPORT_AGENT, IMPORT_KEY, Import, Remark
from lessonledger.wire.trials import NewTrial
from memory_service.evidence.reasons import counted
from memory_service.ledger.facts import TrialRun
from memory_service.views.mentions import keyed_events
from memory_service.views.project import Views

from .. import lookup
from .rows import Columns, Row, repeated_rows
from .tasks import SAME_RESULTS, Overlap, Tasks, overlap, tasks_run_again

TASKS = "tasks"
"""Where in a trial's metadata its tasks are kept."""

_MADE_UP = "tasks:"
"""Begins the dataset of a run that named none."""

_FEW_TASKS_AGAIN = 0.1
"""A run with no more than this share of its tasks in earlier runs is still a new one."""

Subject = tuple[str, str, str]
"""A lesson, a model and a metric."""


class _Run(NamedTuple):
    seq: int
    agent: str
    dataset: str | None
    size: int
    tasks: Tasks


class Recognised:
    """What earlier imports say of the items whose keys are new. One file's are never compared."""

    def __init__(self, views: Views, request: Import, items: list[int]) -> None:
        self.repeats: set[int] = set()
        self.outgrown: dict[int, str] = {}
        """The events that a longer run replaces, each with its agent."""
        self.datasets = dict(_made_up_datasets(request, items))
        """For runs of named tasks that name no dataset: one that their reruns will share."""
        self.remarks: list[Remark] = []
        self._views = views
        self._request = request
        self._rows: list[Row] = []
        """Those that came with other columns than the request has."""
        self._runs: dict[Subject, dict[str | None, list[_Run]]] = defaultdict(dict)
        subjects = dict(self._subjects(items))
        rows = (self._row(*each) for each in subjects.items() if not self._tasks(each[0]))
        columns = frozenset(column for row in rows for column in row.cells)
        self._load({lesson for lesson, _, _ in subjects.values()}, columns)
        self._compare(subjects)

    def _subjects(self, items: list[int]) -> Iterator[tuple[int, Subject]]:
        """For the imported trials of lessons that the project knows."""
        views, trials = self._views, self._request.trials
        texts = {trials[item].text or "" for item in items}
        views.lessons.load_texts(texts)
        unknown = {text for text in texts if text and not views.lessons.with_text(text)}
        for item in items:
            trial = trials[item]
            if trial.text in unknown or not (trial.key or "").startswith(IMPORT_KEY):
                continue
            known = lookup.by_text(views, trial.text, trial.conditions) if trial.text else None
            yield item, self._subject(known.id if known else trial.lesson or "", trial)

    def _subject(self, wording: str, trial: NewTrial | TrialRun) -> Subject:
        rulings = self._views.rulings
        return rulings.root(wording), rulings.model(trial.model), trial.metric

    def _tasks(self, item: int) -> str | None:
        return self._request.tasks.get(self._request.trials[item].key or "")

    def _row(self, item: int, subject: Subject) -> Row:
        trial = self._request.trials[item]
        at = trial.at and parse_time("at", trial.at).isoformat()
        return Row.of(subject, trial, at, trial.note)

    def _load(self, lessons: set[str], columns: Columns) -> None:
        """The imported trials that still stand, but for those that the request has unchanged."""
        rulings, unchanged = self._views.rulings, {trial.key for trial in self._request.trials}
        wordings = [wording for lesson in lessons for wording in rulings.wordings(lesson)]
        for event in keyed_events(self._views.log, wordings, IMPORT_KEY, unchanged):
            if isinstance(fact := event.fact, TrialRun) and event.seq not in rulings.retracted:
                subject = self._subject(fact.wording or fact.lesson, fact)
                if tasks := event.prose.metadata.get(TASKS):
                    run = _Run(event.seq, fact.agent, fact.dataset, _size(fact), Tasks.parse(tasks))
                    self._runs[subject].setdefault(given_name(fact.dataset), []).append(run)
                    continue
                row = Row.of(subject, fact, fact.ran_at, event.prose.note)
                if row.cells.keys() != columns:
                    self._rows.append(row)

    def _compare(self, subjects: dict[int, Subject]) -> None:
        rows = {}
        for item, subject in subjects.items():
            if tasks := self._tasks(item):
                earlier = self._runs_like(self._request.trials[item], subject)
                self._compare_run(item, Tasks.parse(tasks), earlier)
            elif self._rows:
                rows[item] = self._row(item, subject)
        for items, columns in repeated_rows(rows, self._rows):
            self.repeats.update(items)
            remark = (
                f"{counted(len(items), 'trial')} from here on came in an earlier import, which "
                f"differs only in having or lacking: {', '.join(columns)}. Each counts once."
            )
            self.remarks.append(Remark(items[0], remark))

    def _runs_like(self, trial: NewTrial, subject: Subject) -> list[_Run]:
        """Those that name no other dataset and no other agent."""
        runs = self._runs[subject]
        datasets = runs if trial.dataset is None else (given_name(trial.dataset), None)
        return sorted(
            run
            for dataset in datasets
            for run in runs.get(dataset, ())
            if trial.agent == run.agent or IMPORT_AGENT in (trial.agent, run.agent)
        )

    def _compare_run(self, item: int, new: Tasks, earlier: list[_Run]) -> None:
        trial, rows = self._request.trials[item], len(new.outcomes)
        overlaps = [(run, overlap(run.tasks, new)) for run in earlier]
        for run in (run for run, each in overlaps if each.agreeing == rows):
            is_same_file = len(run.tasks.outcomes) == rows and run.agent == trial.agent
            if not is_same_file or run.size == _size(trial):
                self.repeats.add(item)
                self._remark(item, f"these tasks are already part of event {run.seq}.")
                return
        again = {run.seq: tasks_run_again(run.tasks, new) for run in earlier}
        is_rerun = sum(again.values()) > _FEW_TASKS_AGAIN * _size(trial)
        room, datasets = rows, list[str | None]()
        for run, each in overlaps:
            is_within = each.agreeing == len(run.tasks.outcomes) <= room
            # Replacing a run by one that is little longer would let luck be drawn again and again.
            was_pilot = again[run.seq] == run.size <= _size(trial) / 2
            if run.agent == trial.agent and (is_within or was_pilot):
                room -= each.agreeing
                self._replace(item, run)
                datasets.append(run.dataset)
            elif again[run.seq] and not (is_rerun or is_within or trial.dataset):
                shared = counted(again[run.seq], "task")
                self._remark(item, f"shares {shared} with event {run.seq}, too few to be a rerun.")
            elif is_within or not self._is_linked(trial, run, again[run.seq] > 0):
                self._keep_apart(item, run, each)
            elif again[run.seq]:
                datasets.insert(0, run.dataset)
                self._remark(
                    item,
                    f"event {run.seq} has {again[run.seq]:,} of these {_size(trial):,} tasks, so "
                    f"this is a rerun. If it is a correction, retract event {run.seq}. If these "
                    "are other tasks with the same names, name them with --dataset.",
                )
        if item in self.datasets:
            self.datasets[item] = next(filter(None, datasets), self.datasets[item])

    def _is_linked(self, trial: NewTrial, run: _Run, has_its_tasks: bool) -> bool:
        """Whether the two will have one dataset, so that only the first adds to a proof."""
        if trial.dataset is None:
            return has_its_tasks and run.dataset is not None
        return given_name(trial.dataset) == given_name(run.dataset)

    def _replace(self, item: int, run: _Run) -> None:
        size = _size(self._request.trials[item])
        self.outgrown[run.seq] = run.agent
        if size > run.size:
            change = f"the run has grown to {size:,} tasks from the {run.size:,} of event {run.seq}"
        else:
            change = f"this has {counted(size, 'task')} where event {run.seq} counted {run.size:,}"
        self._remark(item, f"{change}, and replaces it, so each task counts once.")

    def _keep_apart(self, item: int, run: _Run, found: Overlap) -> None:
        shared, agreeing, doubtful = found
        if doubtful or (shared and agreeing >= SAME_RESULTS * shared):
            raise ConflictError(
                f"these tasks seem to repeat results in event {run.seq}, but are not plainly more "
                f"of that run. If this file replaces it, retract event {run.seq} first. If it is "
                "a separate run, put both in one file, the earlier first"
            ).at(item, "trials")
        if shared:
            self._remark(
                item,
                f"event {run.seq} has {shared:,} of these tasks, {shared - agreeing:,} of them "
                "with other results, so this is a separate run. If it is a correction, "
                f"retract event {run.seq}.",
            )

    def _remark(self, item: int, text: str) -> None:
        self.remarks.append(Remark(item, text))


def _made_up_datasets(request: Import, items: list[int]) -> Iterator[tuple[int, str]]:
    for item in items:
        trial, key = request.trials[item], request.trials[item].key or ""
        if (
            trial.dataset is None
            and key in request.tasks
            and Tasks.parse(request.tasks[key]).naming
        ):
            yield item, _MADE_UP + key.removeprefix(IMPORT_KEY)


def _size(trial: NewTrial | TrialRun) -> int:
    """How many tasks a trial of per-task results has."""
    return trial.paired.tasks if trial.paired else trial.treated.total if trial.treated else 0


def given_name(dataset: str | None) -> str | None:
    """As the user's names compare. None for one that an import made up."""
    return None if dataset is None or dataset.startswith(_MADE_UP) else dataset.casefold()
