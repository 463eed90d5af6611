"""The command's flow: find its folder, check the set-up, run the audit, and write the reports."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click
import msgspec
import portalocker
from msgspec import structs
from platformdirs import user_state_path

from lessonledger import ConflictError, InvalidInputError, Memory, NotFoundError, SetupError
from lessonledger.audits.auditor import Auditor, Job, Plan, open_audit
from lessonledger.audits.journal import Journal, Run, Side
from lessonledger.audits.tasks import Task, digest
from lessonledger.wire.audits import Audit
from lessonledger.wire.common import Goal
from memory_service.ledger.masking import masked
from memory_service.web.documents import audits

from ..running import leaks
from ..running.rule_files import rule_files
from . import runner, terminal
from .checkouts import Checkouts
from .janitor import scratch_folder
from .runner import Recipe, Runner
from .subjects import NEW, OLD, Subject

_RESULT = "report.json"
"""Written last, so that an audit without one is taken up again."""


@dataclass(frozen=True, kw_only=True)
class Session:
    memory: Memory
    subject: Subject
    name: str
    against: str | None
    tasks: Sequence[Task]
    recipe: Recipe
    goal: Goal | None
    guardrails: dict[str, Goal]
    budget: int
    jobs: int
    prune: bool
    check_setup: bool
    seed: int | None
    hidden: Sequence[Path]
    linked: Sequence[Path]

    @contextmanager
    def folder(self, home: Path | None, store: str, *, fresh: bool) -> Iterator[Path]:
        """The folder of this command's unfinished audit, or else a new one."""
        memory, recipe = self.memory, self.recipe
        same = digest(
            (store, memory.project, memory.agent, memory.model, Path.cwd(), self.name),
            (self.subject.contents, self.subject.parts, self.subject.document, self.against),
            ([task.given for task in self.tasks], tuple(recipe.command), recipe.check),
            (recipe.metrics, self.goal, self.guardrails),
        )
        home = home or user_state_path("lessonledger", appauthor=False) / "audits"
        series = home.resolve() / f"{self.subject.path.resolve().stem.lstrip('.')[:40]}-{same[:8]}"
        series.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(portalocker.Lock(series / "lock", timeout=0))
            except portalocker.LockException:
                raise ConflictError(f"This audit is already running, in {series}") from None
            numbers = [int(each.name) for each in series.iterdir() if each.name.isdecimal()]
            last = max(numbers, default=0)
            is_over = not last or fresh or (series / str(last) / _RESULT).exists()
            (folder := series / str(last + is_over)).mkdir(exist_ok=True)
            yield folder

    def run(self, folder: Path) -> tuple[Audit, str]:
        """Returns the audit and its diff, once `report.html` and `report.md` are in the folder."""
        with _signals_as_exits(), scratch_folder() as scratch:
            hidden = [*self.hidden, folder.parent.parent]
            copies = Checkouts(Path.cwd().resolve(), scratch, hidden, self.linked)
            with closing(
                Runner(self.subject, copies, scratch, folder / "runs", self.jobs)
            ) as agent:
                audit = self._audit(agent, self._open(agent, Journal(folder)), folder)
        # The ledger may know a rule in other words, and these reports are about this file.
        parts = zip(audit.rules, self.subject.parts, strict=True)
        audit = structs.replace(audit, rules=[structs.replace(r, text=p.text) for r, p in parts])
        cut = [place for place, rule in enumerate(audit.rules) if rule.cut]
        diff = (audit.document if self.against else self.subject.proposal(cut)) or ""
        self.write_reports(folder, audit, diff)
        return audit, diff

    def write_reports(
        self, folder: Path, audit: Audit, diff: str, more: Sequence[str] = ()
    ) -> None:
        """`more` are findings that the audit itself does not hold."""
        diff, more = masked(diff), list(map(masked, more))
        runs = {each.side: each for each in Journal(folder).read() if isinstance(each, Run)}
        pairs = self.memory.audit_pairs(audit.id)
        page = audits.as_html(audit, diff, pairs, partial(_output, runs, folder), more)
        (folder / "report.html").write_text(page, encoding="utf-8")
        (folder / "report.md").write_text(audits.as_markdown(audit, diff, more), encoding="utf-8")

    def finish(self, folder: Path, audit: Audit) -> None:
        (folder / _RESULT).write_bytes(msgspec.json.encode(audit))

    def _open(self, agent: Runner, journal: Journal) -> Auditor:
        memory, parts = self.memory, self.subject.parts
        agent.prepare(self.recipe, self.tasks)
        ids = self._as_before(self._remember(), journal.first_lessons())
        whole = NEW if self.against else list(range(len(parts)))
        self._refuse_leaks(agent, ids, whole)
        places = (part._asdict() | {"tokens": part.tokens} for part in parts)
        rules = [
            {"lesson": id} | {name: place[name] for name in ("line", "last_line", "tokens", "keep")}
            for id, place in zip(ids, places, strict=True)
        ]
        request = {"agent": memory.agent, "model": memory.model, "metric": self.recipe.metrics[0]}
        is_new = self.check_setup and not journal.read() and self.recipe.metrics[0] == "success"
        plan = Plan(
            tasks=self.tasks,
            request=request
            | {"goal": self.goal, "guardrails": self.guardrails, "rules": rules}
            | {"name": self.name, "against": self.against, "document": self.subject.document},
            budget=self.budget,
            jobs=self.jobs,
            versions=(NEW, OLD) if self.against else None,
            prune=self.prune,
            check_setup=self.check_setup,
            passes_unaided=is_new and agent.passes_unaided(self.recipe, self.tasks, whole),
            seed=self.seed,
            journal=journal,
        )
        return memory._run(open_audit(plan))

    def _remember(self) -> list[str]:
        """Imports the rules untracked, since auditing a branch must not change the playbook."""
        files = self.subject.as_lessons(self.memory.agent)
        untracked = [structs.replace(file, tracked=False) for file in files]
        lessons = self.memory.import_items(files=untracked).lessons if files else []
        if None in lessons:
            text = self.subject.parts[lessons.index(None)].text
            raise ConflictError(f"The rule {text!r:.80} was redacted from the ledger. Remove it")
        return [each.id for each in lessons if each]

    def _as_before(self, ids: list[str], earlier: list[str]) -> list[str]:
        """Keeps the ids that a resumed audit began with, though some may have been merged since."""
        with suppress(NotFoundError):
            pairs = zip(earlier, ids, strict=False)
            if all(old == new or self.memory.lesson(old).id == new for old, new in pairs):
                return earlier or ids
        raise ConflictError("This audit began on a ledger that is gone. Add --fresh to start again")

    def _refuse_leaks(self, agent: Runner, ids: Sequence[str], whole: Sequence[int]) -> None:
        """Refuses rules that the agent could also read elsewhere in its checkout."""
        pinned = {each.id for each in self.memory.lessons() if each.pinned} if ids else set()
        parts = enumerate(self.subject.parts)
        open_ = {str(place) for place, part in parts if not (part.keep or ids[place] in pinned)}
        if ids and not open_:
            raise InvalidInputError(f"Every rule of {self.name} is pinned or marked to keep")
        tested = {k: v for k, v in self.subject.sentences().items() if k.split(":")[0] in open_}
        with agent.workplace(Job("unaided", self.tasks[0], whole)) as place:
            files = rule_files(place.folder, place.rule_files[:1]) if tested else ()
            others = (each for each in files if not each[0].resolve().is_relative_to(place.rules))
            try:
                leaks.refuse(leaks.find_leaks(tested, others), tested, place.folder)
            except ConflictError as error:
                hint = "Or leave such a file out of the audit's checkouts, with --hide FILE."
                raise ConflictError(f"{error.detail}\n{hint}") from None

    def _audit(self, agent: Runner, auditor: Auditor, folder: Path) -> Audit:
        if done := len(auditor.runs):
            click.echo(f"Going on from {done:,} runs. --fresh would start again.", err=True)
        lower_is_better = auditor.opened.goal == "decrease"
        recipe = replace(self.recipe, lower_is_better=lower_is_better)
        with closing(terminal.Display(self.subject.parts, self.budget, done)) as display:
            try:
                audit = self.memory._run(auditor.run(partial(agent.start, recipe), display))
                if audit.problem:
                    raise SetupError(audit.problem)
            except SetupError as error:
                Journal(folder).forget()
                raise SetupError(
                    f"{error.detail}\nThe runs' output is in {folder / 'runs'}. A checkout lacks "
                    "what git ignores, unless --link names it. If the set-up is right, add "
                    "--no-setup-checks."
                ) from None
        return audit


def _output(runs: dict[Side, Run], folder: Path, pair: int, side: int) -> audits.Output | None:
    if (run := runs.get((pair, side))) is None or run.attempt.output is None:
        return None
    kept = folder / "runs" / run.attempt.output
    said = run.attempt.error or "\n".join(
        filter(None, (runner.tail(kept / n) for n in runner.KEPT))
    )
    return audits.Output(f"runs/{run.attempt.output}", masked(said))


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Turns signals into exits, so that runs and checkouts are cleaned up first."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    heeded = [each for each in numbers if signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, lambda n, _: sys.exit(128 + n)) for each in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
