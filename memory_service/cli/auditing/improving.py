"""`audit --improve`: audit, reflect on the failing runs, test the new rules, and confirm them.

A third of the tasks are kept from the model and from the test of its rules. A rule that only
restates the answers to the tasks that were shown does nothing there, and is not added.
"""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
from msgspec import Struct

from lessonledger import InvalidInputError, Memory
from lessonledger.audits.journal import Journal, Pair, Run
from lessonledger.audits.tasks import Task, digest
from lessonledger.caller import ends
from lessonledger.wire.audits import Audit, Comparison
from lessonledger.wire.common import Action

from . import runner
from .session import Session
from .subjects import Rewrite, RuleDocument

_FEWEST_TASKS, _SMALLEST_BUDGET = 12, 40
_SHARE_TO_AUDIT, _SHARE_OF_REST_TO_TEST = 0.45, 0.6
_CALLS = 8
_RUNS_A_TASK = 2
_LONGEST_TASK = 100_000
_Z_TO_CONFIRM = 1.64
_HEADING = "## Lessons from failures"


class ProposedRule(Struct):
    text: str
    action: Action
    reason: str


class Improvement(Struct):
    proposal: str
    """The whole file, with its cuts and any rules that were confirmed."""
    rules: list[ProposedRule] = []
    held_out: Comparison | None = None
    """The file with the proven rules against the file without, on tasks kept from the model."""
    confirmed: bool = False
    runs: int = 0

    def in_words(self) -> list[str]:
        if not self.rules:
            return ["No new rule was written. No failure was common, or the model saw no cure."]
        lines = [f"New rules, tested in {self.runs:,} more runs:"]
        lines += [f"{each.action}: {each.text} {each.reason}" for each in self.rules]
        if (found := self.held_out) is None:
            return [*lines, "None is proven, so none is added."]
        verdict = "They are added." if self.confirmed else "That is too little, so none is added."
        return [
            *lines,
            f"Of {found.tasks} tasks that the model never saw, the proven rules helped "
            f"{len(found.helped)} and harmed {len(found.harmed)}. {verdict}",
        ]


def run(
    session: Session, folder: Path, llm: Callable[[str], str]
) -> tuple[Audit, str, Improvement]:
    """Returns the first audit, and the diff from the file to the whole proposal."""
    if len(session.tasks) < _FEWEST_TASKS or session.budget < _SMALLEST_BUDGET:
        raise InvalidInputError(
            f"--improve needs {_FEWEST_TASKS} tasks or more, since it holds some out, and a "
            f"budget of {_SMALLEST_BUDGET} or more"
        )
    if not (saved := folder / "new-rules.json").exists():
        llm("Reply with the word OK.")  # a wrong key or name shows now, and not in the morning
    audit, _ = replace(session, budget=int(session.budget * _SHARE_TO_AUDIT)).run(folder)
    subject = session.subject
    pruned = subject.files([n for n, rule in enumerate(audit.rules) if not rule.cut])[""]
    held_out, seen = split(session.tasks)

    if not saved.exists():
        runs = list(_results(session, audit, folder, seen))
        saved.write_bytes(msgspec.json.encode(_reflect(runs, llm, pruned)))
    written = msgspec.json.decode(saved.read_bytes(), type=list[str])
    later = replace(session, check_setup=False, prune=False, budget=session.budget - audit.runs)
    later = replace(later, hidden=[*session.hidden, folder.parent.parent])
    found = Improvement(_as_text(pruned))
    if written:
        _test(later, folder, found, pruned, written, seen, held_out)

    proposal = found.proposal.encode(errors="surrogateescape")
    diff = Rewrite(subject.path, subject.contents[""], proposal).document or ""
    session.write_reports(folder, audit, diff, found.in_words())
    return audit, diff, found


def split(tasks: Sequence[Task]) -> tuple[list[Task], list[Task]]:
    """The held-out tasks, and the rest. They are split by their text, whatever the seed."""
    ordered = sorted(tasks, key=lambda task: digest(task.text))
    return ordered[: len(tasks) // 3], ordered[len(tasks) // 3 :]


def _results(
    session: Session, audit: Audit, folder: Path, seen: Sequence[Task]
) -> Iterator[tuple[str, str | None]]:
    """Tasks, each with what went wrong or None. Failures that the proposal mends are left out."""
    entries, metric = Journal(folder).read(), session.recipe.metrics[0]
    pairs = {each.number: each for each in entries if isinstance(each, Pair)}
    runs = {each.side: each.attempt for each in entries if isinstance(each, Run)}
    sign = -1 if audit.goal == "decrease" else 1
    scores = {side: sign * run.scores.get(metric, -sign * math.inf) for side, run in runs.items()}
    usual, best = statistics.median_low(scores.values()), max(scores.values())
    worst = -math.inf if audit.kind == "numeric" else min(sign, 0)
    proven = {n for n, rule in enumerate(audit.rules) if rule.action == "act"}
    cut = {n for n, rule in enumerate(audit.rules) if rule.cut}
    allowed, told = {task.digest for task in seen}, Counter[tuple[str, bool]]()
    for side, attempt in runs.items():
        task, given = session.tasks[pairs[side[0]].task], {*pairs[side[0]].given[side[1]]}
        if task.digest not in allowed or not proven <= given or cut & given:
            continue
        has_failed = scores[side] <= worst or (scores[side] <= usual and scores[side] < best)
        told[task.digest, has_failed] += 1
        if told[task.digest, has_failed] <= _RUNS_A_TASK:
            kept = folder / "runs" / (attempt.output or "")
            tails = (runner.tail(kept / name, 1_500) for name in reversed(runner.KEPT))
            yield (
                task.text,
                (attempt.error or next(filter(None, tails), "")) if has_failed else None,
            )


def _reflect(
    runs: Sequence[tuple[str, str | None]], llm: Callable[[str], str], rules: bytes
) -> list[str]:
    """Reflects in a temporary memory, so that these runs do not count as episodes."""
    click.echo(f"Reflecting on {sum(each is not None for _, each in runs):,} failures.", err=True)
    with (
        TemporaryDirectory(prefix="lessonledger-") as scratch,
        Memory.open(Path(scratch, "failures.db"), model="audited") as memory,
    ):
        for task, failure in runs:
            memory.episode(ends(task, _LONGEST_TASK)).report(failure is None, failure=failure)
        context = f"The agent's rules:\n{rules.decode(errors='replace')}"
        lessons = memory.reflect(llm, limit=_CALLS, context=context)
    return list(dict.fromkeys(lesson.text for lesson in lessons))


def _test(
    session: Session,
    folder: Path,
    found: Improvement,
    pruned: bytes,
    written: list[str],
    seen: Sequence[Task],
    held_out: Sequence[Task],
) -> None:
    path = session.subject.path
    trial = RuleDocument(path, "rule", _with_rules(pruned, written))
    last_old = len(pruned.splitlines())
    trial.parts = [p._replace(keep=True) if (p.line or 0) <= last_old else p for p in trial.parts]
    if all(part.keep for part in trial.parts):
        return
    click.echo("Testing the new rules.", err=True)
    budget = int(session.budget * _SHARE_OF_REST_TO_TEST)
    tested = _stage(
        replace(session, subject=trial, tasks=seen, budget=budget), folder / "new-rules"
    )
    new = [rule for rule, part in zip(tested.rules, trial.parts, strict=True) if not part.keep]
    found.rules, found.runs = [ProposedRule(r.text, r.action, r.reason) for r in new], tested.runs
    if not (proven := [rule.text for rule in new if rule.action == "act"]):
        return

    click.echo("Confirming them on the tasks that were held out.", err=True)
    improved = _with_rules(pruned, proven)
    session = replace(session, subject=Rewrite(path, pruned, improved), tasks=held_out)
    session = replace(session, against="no new rules", budget=session.budget - tested.runs)
    compared = _stage(session, folder / "held-out")
    found.held_out, found.runs = compared.comparison, found.runs + compared.runs
    if compared.comparison and _confirms(compared.comparison):
        found.proposal, found.confirmed = _as_text(improved), True


def _stage(session: Session, folder: Path) -> Audit:
    folder.mkdir(exist_ok=True)
    return session.run(folder)[0]


def _confirms(found: Comparison) -> bool:
    """Whether the held-out tasks favour the new rules.

    A sign test is enough, since each rule has been proven once already.
    """
    helped, harmed = len(found.helped), len(found.harmed)
    leans = helped > harmed and helped - harmed >= _Z_TO_CONFIRM * math.sqrt(helped + harmed)
    return not found.harms and (found.action == "act" or leans)


def _with_rules(file: bytes, rules: Sequence[str]) -> bytes:
    """Adds the rules under a new heading, since the file's last one may say "Never"."""
    ending = b"\r\n" if b"\r\n" in file else b"\n"
    headings = [line.strip() for line in file.splitlines() if line.startswith(b"#")]
    lines = [] if headings[-1:] == [_HEADING.encode()] else ["", _HEADING, ""]
    lines += [f"- {rule}" for rule in rules]
    whole = file if file.endswith(b"\n") else file + ending
    return whole + b"".join(line.encode() + ending for line in lines)


def _as_text(file: bytes) -> str:
    return file.decode(errors="surrogateescape")
