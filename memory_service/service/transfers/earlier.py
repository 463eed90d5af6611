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
from .tasks import SAME_RESULTS, Tasks, overlap

TASKS = "tasks"
"""Where in a trial's metadata its tasks are kept."""

Subject = tuple[str, str, str]
"""A lesson, a model and a metric."""


class _Run(NamedTuple):
    seq: int
    agent: str
    tasks: Tasks


class Recognised:
    """What earlier imports say of the items whose keys are new. One file's are never compared."""

    def __init__(self, views: Views, request: Import, items: list[int]) -> None:
        self.repeats: set[int] = set()
        self.outgrown: dict[int, str] = {}
        """The events that a longer run replaces, each with its agent."""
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
                    run = _Run(event.seq, fact.agent, Tasks.parse(tasks))
                    self._runs[subject].setdefault(fact.dataset, []).append(run)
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
        datasets = runs if trial.dataset is None else (trial.dataset, None)
        return sorted(
            run
            for dataset in datasets
            for run in runs.get(dataset, ())
            if trial.agent == run.agent or IMPORT_AGENT in (trial.agent, run.agent)
        )

    def _compare_run(self, item: int, new: Tasks, earlier: list[_Run]) -> None:
        overlaps = [(run, overlap(run.tasks, new)) for run in earlier]
        agent, size = self._request.trials[item].agent, len(new.outcomes)
        if within := [run.seq for run, each in overlaps if each.agreeing == size]:
            self.repeats.add(item)
            self.remarks.append(Remark(item, f"these tasks are already part of event {within[0]}."))
            return
        room = size
        for (seq, author, old), (shared, agreeing, doubtful) in overlaps:
            if agreeing == len(old.outcomes) <= room and author == agent:
                room -= agreeing
                self.outgrown[seq] = agent
                remark = (
                    f"the run has grown to {size:,} tasks from the {agreeing:,} of event {seq}, "
                    "and replaces it, so each task counts once."
                )
                self.remarks.append(Remark(item, remark))
            elif doubtful or (shared and agreeing >= SAME_RESULTS * shared):
                raise ConflictError(
                    f"these tasks seem to repeat results in event {seq}, but are not plainly more "
                    f"of that run. If this file replaces it, retract event {seq} first. If it is "
                    "a separate run, put both in one file, the earlier first"
                ).at(item, "trials")
            elif shared:
                remark = (
                    f"event {seq} has {shared:,} of these tasks, {shared - agreeing:,} of them "
                    "with other results, so this is a separate run. If it is a correction, "
                    f"retract event {seq}."
                )
                self.remarks.append(Remark(item, remark))
