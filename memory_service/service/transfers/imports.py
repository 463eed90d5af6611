"""Adding a whole file in one transaction, leaving out what was added before."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, TypeVar

from msgspec.structs import replace

from lessonledger.errors import ConflictError, LedgerError
from lessonledger.wire.common import Write
from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.rule_files import RuleChange
from lessonledger.wire.transfers import IMPORT, IMPORT_KEY, Import, Imported, Remark
from lessonledger.wire.trials import NewTrial
from memory_service.ledger.facts import Prose, Retracted
from memory_service.ledger.log import Log
from memory_service.views.project import Views

from ..dispatch import handles
from ..matching.meaning import Meaning
from ..matching.remember import remember
from ..metrics import use_metric
from ..project import Project
from ..revisions import Editor
from ..rule_files.syncing import import_files
from ..trials import write_trials
from .earlier import TASKS, Recognised, given_name

_CHUNK = 2_000
_ORIGIN = ("source", "id")
_WHY_RETIRED = "The memory has expired, or belongs to one owner."
_WHY_RETRACTED = Prose(reason="The same run was imported again, and replaces this.")

T = TypeVar("T")
Progress = Callable[[int], object]


@handles(IMPORT, "write", waits_for_models=True)
def import_items(
    project: Project, request: Import, progress: Progress = lambda _: None
) -> Imported:
    project = _DryRun.of(project) if request.dry_run else project
    if request.files:
        imported = import_files(project, request)
        progress(len(imported.lessons))
        return imported
    if not (request.lessons or request.outdated):
        return project.write(lambda views: _import_trials(views, request, progress))
    changes = _retire_outdated(project, request) if request.outdated else []
    imported = _import_lessons(project, request.lessons)
    imported.changes = changes
    progress(len(request.lessons))
    return imported


def _import_trials(views: Views, request: Import, progress: Progress) -> Imported:
    trials = request.trials
    new = list(_with_new_keys(views.log, trials))
    earlier = Recognised(views, request, new)
    trials = trials.copy()
    for item, dataset in earlier.datasets.items():
        trials[item] = replace(trials[item], dataset=dataset)
    new = [item for item in new if item not in earlier.repeats]
    _check_goals(views, trials, skipping=set(new))
    for count, (seq, agent) in enumerate(earlier.outgrown.items(), start=1):
        event = views.log.append(Retracted(agent=agent, target=seq), _WHY_RETRACTED)
        views.apply(event, retracts_next=count < len(earlier.outgrown))
    imported = Imported(new=len(new), known=len(trials) - len(new), remarks=earlier.remarks)
    progress(imported.known)
    for start in range(0, len(new), _CHUNK):
        chunk = new[start : start + _CHUNK]
        for tasks, items in groupby(chunk, lambda item: request.tasks.get(trials[item].key or "")):
            imported.remarks += _write(views, trials, list(items), tasks)
        views.log.session.flush()
        progress(len(chunk))
    return imported


def _with_new_keys(log: Log, trials: list[NewTrial]) -> Iterator[int]:
    for start in range(0, len(trials), _CHUNK):
        chunk = trials[start : start + _CHUNK]
        log.load_keys(chunk)
        yield from (item for item, trial in enumerate(chunk, start) if not _is_known(log, trial))


def _check_goals(views: Views, trials: list[NewTrial], skipping: set[int]) -> None:
    """The goal is no part of a key, and a contrary one must not pass in silence."""
    for item, trial in enumerate(trials):
        if trial.goal is not None and item not in skipping:
            try:
                use_metric(views, trial.metric, trial.agent, goal=trial.goal)
            except LedgerError as error:
                raise error.at(item, "trials") from None


def _write(
    views: Views, trials: list[NewTrial], items: list[int], tasks: str | None
) -> list[Remark]:
    with _naming("trials", items):
        metadata = {TASKS: tasks} if tasks else None
        receipts = write_trials(views, [trials[item] for item in items], metadata)
    assert isinstance(receipts, list)
    uncounted = (item for item, each in zip(items, receipts, strict=True) if not each.counted)
    return [Remark(item, _why_uncounted(trials[item].dataset)) for item in uncounted]


def _why_uncounted(dataset: str | None) -> str:
    shared = f"dataset, {dataset!r}" if given_name(dataset) else "tasks"
    return f"does not count, as an earlier trial has its {shared}. It can still withdraw a proof."


def _retire_outdated(project: Project, request: Import) -> list[RuleChange]:
    def work(views: Views) -> list[RuleChange]:
        rulings, lessons, changes = views.rulings, views.lessons, []
        lessons.load_texts(each.text for each in (*request.lessons, *request.outdated))
        same = (lessons.same(each.text, each.scope) for each in request.lessons)
        kept = {rulings.root(record.id) for record in same if record}
        for old in request.outdated:
            record = lessons.same(old.text, old.scope)
            if record and all(record.metadata.get(k) == old.metadata.get(k) for k in _ORIGIN):
                lesson = lessons[rulings.root(record.id)]
                if lesson.id not in kept and lesson.id not in views.rulings.archived:
                    Editor(views, old.agent, project.holder).retire(lesson, None, _WHY_RETIRED)
                    changes.append(RuleChange("removed", None, lesson.as_lesson()))
        return changes

    return project.write(work)


def _import_lessons(project: Project, lessons: list[NewLesson]) -> Imported:
    """Known lessons are sent again too: that adds nothing, and tells what each became."""
    with project.database.reading() as session:
        log = Log(session, project.name)
        log.load_keys(lessons)
        known = [_is_known(log, lesson) for lesson in lessons]
        items = [i for i, lesson in enumerate(lessons) if not known[i] or _is_retry(log, lesson)]
    with _naming("lessons", items):
        answers = remember(project, [lessons[item] for item in items])
    assert isinstance(answers, list)
    became, new = dict(zip(items, answers, strict=True)), known.count(False)
    return Imported(
        new=new, known=len(lessons) - new, lessons=[became.get(i) for i in range(len(lessons))]
    )


def _is_known(log: Log, item: Write) -> bool:
    """An import's key is enough: a re-save may spell one item in two ways."""
    return log.has_key(item) if (item.key or "").startswith(IMPORT_KEY) else _is_retry(log, item)


def _is_retry(log: Log, item: Write) -> bool:
    try:
        return log.already_written(item) is not None
    except ConflictError:
        return False


@contextmanager
def _naming(field: str, items: Sequence[int]) -> Iterator[None]:
    """Make an error about one of these items name its place in the whole request."""
    try:
        yield
    except LedgerError as error:
        if error.item is None:
            raise
        raise error.at(items[error.item], field) from None


class _UndoneError(Exception):
    def __init__(self, result: Any) -> None:
        self.result = result


@dataclasses.dataclass(frozen=True)
class _DryRun(Project):
    """A project that makes the real writes, and rolls each back before it commits."""

    @classmethod
    def of(cls, project: Project) -> "_DryRun":
        # With indexes of its own, so that the shared ones never run ahead of the store.
        meaning = Meaning(project.settings.encoder)
        return cls(**vars(dataclasses.replace(project, meaning=meaning)))

    def write(self, work: Callable[[Views], T]) -> T:
        def undone(views: Views) -> T:
            raise _UndoneError(work(views))

        try:
            return super().write(undone)
        except _UndoneError as undo:
            result: T = undo.result
            return result
