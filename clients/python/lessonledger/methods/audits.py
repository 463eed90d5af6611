"""Auditing lessons on a fixed set of tasks, and reading audits back."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from ..caller import Caller, LessonLike, all_pages, subject
from ..errors import InvalidInputError
from ..prompts import as_prompt
from ..steps import Call, Steps, call, given, method
from ..wire.audits import GET_AUDIT, LIST_AUDITS, LIST_PAIRS, Audit, AuditSummary, RecordedPair
from ..wire.common import Goal
from ..wire.lessons import LIST_LESSONS, REMEMBER

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Executor

    from ..audits.auditor import Progress
    from ..audits.functions import RunTask, Submit

_JOBS_ON_AN_EXECUTOR = 16


class AuditOptions(TypedDict, total=False):
    lessons: Iterable[LessonLike] | None
    """By default, all those that are in force or undecided. A new text is remembered."""
    against: Iterable[LessonLike] | None
    """Only compare `lessons`, as a whole, with these."""
    budget: int
    """The most runs, 1,500 by default."""
    jobs: int | None
    """How many run at once: 1 by default, or 16 on an executor."""
    executor: "Executor | None"
    model: str | None
    metric: str | None
    goal: Goal | None
    guardrails: Mapping[str, Goal]
    prune: bool
    """Also propose cutting the lessons that are shown to give no benefit."""
    folder: str | os.PathLike[str] | None
    """Where to keep a journal, from which the same call goes on after a kill."""
    name: str
    check_setup: bool
    patience: float
    seed: int | None
    progress: "Callable[[Progress], None] | None"


class AuditMethods(Caller):
    @method
    def audits(self) -> Steps[list[AuditSummary]]:
        """The project's audits, oldest first."""
        return all_pages(LIST_AUDITS, None, None)

    @method
    def audit_result(self, audit: str) -> Steps[Audit]:
        """An audit by its id, with the verdicts that the ledger gives now."""
        return call(GET_AUDIT, audit)

    @method
    def audit_pairs(self, audit: str) -> Steps[list[RecordedPair]]:
        """The pairs of runs behind an audit's verdicts."""
        return all_pages(LIST_PAIRS, None, None, audit=audit)

    @contextmanager
    def _auditing(
        self,
        tasks: Iterable[Any],
        run: "RunTask",
        loop: "AbstractEventLoop | None",
        **options: Unpack[AuditOptions],
    ) -> "Iterator[Steps[Audit]]":
        from ..audits.functions import workers

        if unknown := options.keys() - AuditOptions.__optional_keys__:
            raise TypeError(f"audit() has no option {min(unknown)!r}")
        executor, jobs = options.get("executor"), options.get("jobs")
        jobs = (_JOBS_ON_AN_EXECUTOR if executor else 1) if jobs is None else jobs
        with workers(run, max(jobs, 1), executor, loop) as submit:
            steps = self._audit(tasks, submit, {**options, "jobs": jobs})
            try:
                yield steps
            finally:
                steps.close()  # which cancels the runs in flight

    def _audit(
        self, tasks: Iterable[Any], submit: "Submit", options: dict[str, Any]
    ) -> Steps[Audit]:
        from ..audits.auditor import Plan, open_audit
        from ..audits.journal import Journal
        from ..audits.tasks import read_tasks

        take, tasks = options.pop, read_tasks(tasks)
        model, metric = self._model(take("model", None)), take("metric", None) or "success"
        progress = take("progress", None)
        journal = Journal(Path(folder) if (folder := take("folder", None)) else None)
        lessons, against = take("lessons", None), take("against", None)
        if lessons is None:
            lessons = journal.first_lessons() or (yield from _in_force(model, metric))
        new, old = _named(lessons, "lessons"), _named(against or (), "against")
        rules = new + [each for each in old if each not in new]
        if not rules:
            raise InvalidInputError("There are no lessons to audit")
        request = {"agent": self.agent, "model": model, "metric": metric, "rules": rules}
        request |= {name: take(name, None) for name in ("goal", "guardrails", "name")}
        if against is not None:
            request["against"] = "the other lessons"
            options["versions"] = tuple([rules.index(each) for each in x] for x in (new, old))
        take("executor", None)
        plan = Plan(tasks=tasks, request=given(request), journal=journal, **options)
        texts = [each | {"model": model} for each in rules if "text" in each]
        if texts and not journal.read():
            yield Call(REMEMBER, self._items(texts))
        auditor = yield from open_audit(plan)
        opened = auditor.opened

        def start(job: Any) -> Any:
            prompt = as_prompt(opened.rules[place] for place in job.given)
            return submit(opened.metric, job.task.given, prompt, f"{opened.id}/{job.name}")

        audit = yield from auditor.run(start, progress)
        if audit.problem:
            hint = "Check `run`, or pass check_setup=False to go on regardless."
            warnings.warn(f"The audit stopped early. {audit.problem} {hint}", stacklevel=1)
        return audit


def _in_force(model: str, metric: str | None) -> Steps[Sequence[str]]:
    return [
        each.id
        for each in (yield from all_pages(LIST_LESSONS, None, None, model=model, metric=metric))
        if each.action in ("act", "trial") or (each.action == "inert" and each.incumbent)
        if not (each.awaits_approval or each.scope)
    ]


def _named(lessons: Iterable[LessonLike], option: str) -> list[dict[str, Any]]:
    if isinstance(lessons, str):
        raise InvalidInputError(f"`{option}` is a list of lessons, not one text")
    named: list[dict[str, Any]] = []
    for each in map(subject, lessons):
        if each not in named:
            named.append(each)
    return named
