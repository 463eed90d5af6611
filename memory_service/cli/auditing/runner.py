"""One run: a checkout, the variant in it, the agent's command, and then the check."""

import json
import os
import shutil
import subprocess
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from lessonledger import InvalidInputError, SetupError
from lessonledger.audits.auditor import Job
from lessonledger.audits.functions import checked_scores
from lessonledger.audits.journal import Attempt
from lessonledger.audits.tasks import Task

from ..running import checkout, child, delivery
from . import checkouts, janitor
from .checkouts import Checkouts
from .subjects import Subject

OUTPUT, ERRORS, CHECK = KEPT = "output.txt", "errors.txt", "check.txt"
SECONDS = "seconds"
"""The one metric that needs no reporting: how long the agent took."""

_TRY_LATER = 75  # EX_TEMPFAIL
_NOT_RUN = (126, 127)
_FALSE_STARTS = 3
_TASKS_CHECKED_UNAIDED = 3
_LONG_AGO = 10**9


@dataclass(frozen=True)
class Recipe:
    command: Sequence[str]
    check: str | None
    timeout: float
    metrics: Sequence[str]
    """The audit's own metric, and then its guardrails."""
    lower_is_better: bool = False

    def check_of(self, task: Task) -> str | None:
        return task.given.get("check") or self.check

    @property
    def wants_text(self) -> bool:
        """Whether the command takes the rules as text, and so need not open their file."""
        words = " ".join(self.command).replace(child.LESSONS_FILE, "")
        return "{lessons}" in words or child.LESSONS in words


class Runner:
    def __init__(
        self, subject: Subject, copies: Checkouts, scratch: Path, outputs: Path, jobs: int
    ) -> None:
        self._subject, self._copies, self._scratch, self._outputs = (
            subject,
            copies,
            scratch,
            outputs,
        )
        self._folder = Path.cwd().resolve().relative_to(copies.root)
        self._commits: dict[str, str] = {}
        # Through a link, such as CLAUDE.md to AGENTS.md, the variant takes the target's place.
        path = subject.path.absolute()
        inside = (each for each in (path.resolve(), path.parent.resolve() / path.name))
        found = next((each for each in inside if each.is_relative_to(copies.root)), None)
        self._name = found and found.relative_to(copies.root)
        if self._name == Path():
            raise InvalidInputError("Start the audit from a folder above the skills")
        if self._name:
            copies.exclude(self._name)
        self._sees_reads = _sees_reads(scratch)
        self._threads = ThreadPoolExecutor(jobs, "audit")
        self._false_starts: int | None = 0
        self._metrics_seen: set[str] = set()
        self._is_closed = False

    def prepare(self, recipe: Recipe, tasks: Sequence[Task]) -> None:
        """Refuses what could not run, before any budget is spent."""
        child.fill(recipe.command, dict.fromkeys(("task", "task_id", "lessons"), ""))
        for check in filter(None, dict.fromkeys(map(recipe.check_of, tasks))):
            child.fill(["sh", "-c", check], dict.fromkeys(("task", "task_id"), ""))
            delivery.refuse_blind_check(check, recipe.command)
        for ref in filter(None, dict.fromkeys(task.given.get("ref") for task in tasks)):
            if self._copies.repository is None:
                raise InvalidInputError(f"A task has the `ref` {ref!r}, but this is no repository")
            self._commits[ref] = checkouts.commit_of(self._copies.root, ref)

    def passes_unaided(self, recipe: Recipe, tasks: Sequence[Task], given: Sequence[int]) -> bool:
        """Whether the check passes on a few tasks with no agent at all."""
        for task in tasks[:: max(1, len(tasks) // _TASKS_CHECKED_UNAIDED)][:_TASKS_CHECKED_UNAIDED]:
            if (check := recipe.check_of(task)) is None:
                return False
            with self.workplace(Job("unaided", task, given)) as place:
                (place.kept / OUTPUT).touch()
                if place.call(check, CHECK, CHECK, recipe.timeout) != 0:
                    return False
        return True

    def start(self, recipe: Recipe, job: Job) -> "Future[Attempt]":
        return self._threads.submit(self._attempt, recipe, job)

    def close(self) -> None:
        self._is_closed = True
        stopping = threading.Thread(target=partial(self._threads.shutdown, cancel_futures=True))
        stopping.start()
        while stopping.is_alive():
            janitor.end_processes(self._scratch, _descendants())
            stopping.join(0.05)

    @contextmanager
    def workplace(self, job: Job) -> Iterator["Workplace"]:
        commit, names = self._commits.get(job.task.given.get("ref")), filter(None, [self._name])
        with self._copies.fresh(commit, list(names)) as root:
            (own := root.with_name(f"{root.name}.run")).mkdir()
            (folder := root / self._folder).mkdir(parents=True, exist_ok=True)
            rules = root / self._name if self._name else own / self._subject.path.name
            if not rules.parent.resolve().is_relative_to(root.parent):
                raise InvalidInputError(f"{self._subject.path} lies in a linked folder")
            checkouts.remove(kept := self._outputs / job.name)
            kept.mkdir(parents=True)
            place = Workplace(
                job.task, folder, own, kept, rules, self._subject.put(job.given, rules)
            )
            try:
                yield place
            finally:
                place.end_processes()

    def _attempt(self, recipe: Recipe, job: Job) -> Attempt:
        check = recipe.check_of(job.task)
        with self.workplace(job) as place:
            command = self._command(recipe, place)
            watched = place.rule_files if self._sees_reads and not recipe.wants_text else []
            for file in watched:
                os.utime(file, (_LONG_AGO, file.stat().st_mtime))
            began, clock = time.time(), time.monotonic()
            try:
                status = place.call(command, OUTPUT, ERRORS, recipe.timeout)
            except OSError as error:
                if self._false_starts is None:
                    return Attempt(error=f"It could not start: {error.strerror}.", away=True)
                hint = " Put `sh -c` before a line of shell." if " " in command[0] else ""
                raise SetupError(f"Cannot run {command[0]!r}: {error.strerror}.{hint}") from None
            seconds = time.monotonic() - clock
            read = any(map(_was_read, watched)) if watched else None
            if status is None:
                error_ = f"It ran out of time, at {recipe.timeout:g} s."
                scores = {SECONDS: seconds} if SECONDS in recipe.metrics[1:] else {}
                return Attempt(scores, error_, False, read, seconds, job.name)
            if status == _TRY_LATER or self._is_closed:
                return Attempt({}, place.ending(status, ERRORS), True, read, seconds, job.name)
            is_false_start = delivery.never_started(
                command, status, seconds, checked=check is not None
            ) and not checkout.changed_since(place.folder, began, *place.rule_files)
            if is_false_start:
                self._count_false_start(problem := place.ending(status, ERRORS))
                return Attempt({}, problem, False, None, seconds, job.name)
            self._false_starts = None
            scores, problem = self._judge(recipe, place, status, seconds)
        return Attempt(scores, problem or None, False, read, seconds, job.name)

    def _command(self, recipe: Recipe, place: "Workplace") -> list[str]:
        values = {
            "task": place.task.text,
            "task_id": place.task.id,
            "task_file": str(place.task_file),
            "lessons_file": str(place.rules),
        }
        if recipe.wants_text:
            texts = (file.read_text("utf-8-sig", "replace") for file in place.rule_files)
            values["lessons"] = place.environment[child.LESSONS] = "\n".join(texts)
        program, *arguments = child.fill(recipe.command, values)
        # Such as .venv/bin/python, which git ignores.
        if os.sep in program and not (place.folder / program).exists() and Path(program).exists():
            program = str(Path(program).absolute())
        return [program, *arguments]

    def _count_false_start(self, problem: str) -> None:
        if self._false_starts is not None:
            self._false_starts += 1
            if self._false_starts >= _FALSE_STARTS:
                raise SetupError(f"The command does not start. {problem}")

    def _judge(
        self, recipe: Recipe, place: "Workplace", status: int, seconds: float
    ) -> tuple[dict[str, float], str]:
        """The scores, and what went wrong if the run did not merely fail."""
        metric, verdict, problem = recipe.metrics[0], status, ""
        if (check := recipe.check_of(place.task)) is not None:
            checked = place.call(check, CHECK, CHECK, recipe.timeout)
            verdict = 1 if checked is None else checked
            if checked is None:
                problem = f"The check ran out of time, at {recipe.timeout:g} s."
            elif checked in _NOT_RUN:
                problem = f"The check could not run. {place.ending(checked, CHECK)}"
            elif checked and status:
                problem = place.ending(status, ERRORS)
        try:
            scores = place.scores()
        except ValueError as error:
            return {}, f"The scores cannot be read: {error}."
        if metric == "success":
            scores.pop(metric, None)  # that is for the exit status to say, and not for the agent
        if SECONDS in recipe.metrics and not (metric == SECONDS and verdict):
            scores.setdefault(SECONDS, seconds)
        self._metrics_seen |= scores.keys()
        if metric in scores or verdict:
            return scores, problem
        if metric in self._metrics_seen:
            return scores, f"It reported no {metric}."
        return scores | {metric: float(not recipe.lower_is_better)}, problem


class Workplace:
    """A run's checkout, its own files beside that, and the folder in which its output is kept."""

    def __init__(
        self, task: Task, folder: Path, own: Path, kept: Path, rules: Path, files: list[Path]
    ) -> None:
        self.task, self.folder, self.kept, self.rules = task, folder, kept, rules
        self.rule_files = files
        self.task_file, self._scores_file, self._own = own / "task.json", own / "scores.json", own
        self.task_file.write_text(json.dumps(task.given), encoding="utf-8")
        self._earlier, self._leaders = set(psutil.pids()), list[subprocess.Popen[bytes]]()
        self.environment = checkouts.environment() | {
            "PWD": str(folder),
            "LESSONLEDGER_TASK": task.text,
            "LESSONLEDGER_TASK_ID": task.id,
            "LESSONLEDGER_TASK_FILE": str(self.task_file),
            "LESSONLEDGER_SCORES_FILE": str(self._scores_file),
            "LESSONLEDGER_OUTPUT_FILE": str(kept / OUTPUT),
            child.LESSONS_FILE: str(rules),
            child.LESSONS: "",  # which also keeps `run --hook` from opening episodes in here
            janitor.MARK: str(own),
        }

    def call(self, command: Sequence[str] | str, out: str, errors: str, limit: float) -> int | None:
        """The exit status, or None if it ran out of time. A text is a line for the shell."""
        with (self.kept / out).open("ab") as stdout, (self.kept / errors).open("ab") as stderr:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=self.folder if self.folder.is_dir() else self._own,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        self._leaders.append(process)
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            self.end_processes()

        (timer := threading.Timer(limit, stop)).start()
        try:
            status = process.wait()
        finally:
            timer.cancel()
        return None if is_late.is_set() else status if status >= 0 else 128 - status

    def end_processes(self) -> None:
        pids = set(psutil.pids())
        # If the process has ended but its pid exists, the pid belongs to another program.
        ours = [p.pid for p in self._leaders if p.returncode is None or p.pid not in pids]
        janitor.end_processes(self._own, pids - self._earlier, ours)

    def scores(self) -> dict[str, float]:
        if not self._scores_file.is_file():
            return {}
        shutil.copyfile(self._scores_file, self.kept / self._scores_file.name)
        found = json.loads(self._scores_file.read_bytes())
        if not isinstance(found, Mapping):
            raise ValueError('they must be a JSON object, such as {"tokens": 1200}')
        return checked_scores({name: value for name, value in found.items() if value is not None})

    def ending(self, status: int, name: str) -> str:
        said = tail(self.kept / name) or tail(self.kept / OUTPUT)
        return f"It exited with {status}" + (f": {said}" if said else ".")


def tail(path: Path, size: int = 400) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - size))
        return "…" * bool(start) + file.read().decode(errors="replace").replace("\0", "").strip()


def _descendants() -> Collection[int]:
    return [each.pid for each in psutil.Process().children(recursive=True)]


def _sees_reads(folder: Path) -> bool:
    """Whether this file system records reads. Most do if the file's access time is old."""
    (probe := folder / "probe").write_text("x")
    os.utime(probe, (_LONG_AGO, time.time()))
    probe.read_text()
    return _was_read(probe)


def _was_read(file: Path) -> bool:
    return not file.exists() or file.stat().st_atime > _LONG_AGO + 1
