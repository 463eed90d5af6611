"""Adding a whole file in one transaction, leaving out what was added before."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lessonledger.errors import ConflictError, LedgerError
from lessonledger.wire.common import Write
from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.transfers import IMPORT, IMPORT_KEY, Import, Imported, Remark
from memory_service.ledger.log import Log
from memory_service.views.project import Views

from ..dispatch import handles
from ..matching.remember import remember
from ..metrics import use_metric
from ..project import Project
from ..trials import write_trials
from .rehearsal import Rehearsal
from .runs import TASKS, EarlierRuns, retract_outgrown

_CHUNK = 2_000
_POSITION = re.compile(r" - at `\$\[(\d+)\]`\Z")

Progress = Callable[[int], object]


@handles(IMPORT, waits_for_models=True)
def import_items(
    project: Project, request: Import, progress: Progress = lambda _: None
) -> Imported:
    project = Rehearsal.of(project) if request.dry_run else project
    if not request.lessons:
        return project.write(lambda views: _TrialImport(views, request).run(progress))
    imported = _import_lessons(project, request.lessons)
    progress(len(request.lessons))
    return imported


class _TrialImport:
    def __init__(self, views: Views, request: Import) -> None:
        self._views = views
        self._request = request
        self._earlier = EarlierRuns(views)
        self._result = Imported()

    def run(self, progress: Progress) -> Imported:
        trials, tasks, log = self._request.trials, self._request.tasks, self._views.log
        for start in range(0, len(trials), _CHUNK):
            chunk = trials[start : start + _CHUNK]
            log.load_keys(chunk)
            new = [item for item, _ in enumerate(chunk, start) if self._is_new(item)]
            self._write([item for item in new if trials[item].key not in tasks])
            self._write_runs({i: run for i in new if (run := tasks.get(trials[i].key or ""))})
            log.session.flush()
            progress(len(chunk))
        self._result.known = len(trials) - self._result.new
        return self._result

    def _is_new(self, item: int) -> bool:
        trial = self._request.trials[item]
        if not _is_known(self._views.log, trial):
            return True
        # The goal is no part of a key, and a contrary one must not pass in silence.
        if trial.goal is not None:
            with _naming("trials", [item]):
                use_metric(self._views, trial.metric, trial.agent, goal=trial.goal)
        return False

    def _write_runs(self, runs: dict[int, str]) -> None:
        outgrown, unseen = dict[int, str](), []
        for item, tasks in runs.items():
            trial = self._request.trials[item]
            with _naming("trials", [item]):
                overlap = self._earlier.overlap(trial, tasks)
            self._result.remarks += [Remark(item, remark) for remark in overlap.remarks]
            outgrown |= dict.fromkeys(overlap.outgrown, trial.agent)
            if overlap.within is None:
                unseen.append(item)
        retract_outgrown(self._views, outgrown)
        for item in unseen:
            self._write([item], {TASKS: runs[item]})

    def _write(self, items: list[int], metadata: dict[str, str] | None = None) -> None:
        trials = [self._request.trials[item] for item in items]
        with _naming("trials", items):
            receipts = write_trials(self._views, trials, metadata)
        assert isinstance(receipts, list)
        self._result.new += len(items)
        self._result.remarks += [
            Remark(item, f"does not count, as an earlier trial has its dataset, {trial.dataset!r}.")
            for item, trial, receipt in zip(items, trials, receipts, strict=True)
            if not receipt.counted
        ]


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
        position = _POSITION.search(error.detail)
        if position is None and (len(items) != 1 or error.status >= 500):
            raise
        item = items[int(position[1]) if position else 0]
        raise type(error)(f"{_POSITION.sub('', error.detail)} - at `$.{field}[{item}]`") from None
