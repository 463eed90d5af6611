"""An audit as people read it: its sentences, its annotated lines, its page and its Markdown."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lessonledger.wire.audits import (
    Audit,
    Comparison,
    MetricEffect,
    RecordedPair,
    RuleVerdict,
    TaskEffect,
)
from memory_service.evidence.audits import FEWEST_TASKS
from memory_service.evidence.reasons import counted

from ..figures import Units, cut
from .outline import Block, Heading, Table
from .prose import blocks_as_markdown

VERDICTS = {"act": "Helps", "avoid": "Harms", "trial": "Not proven", "inert": "No benefit"}

_MOST_NAMED = 6
_MOST_TASKS = 8
_MOST_PAIRS = 1_000
_LONGEST_DIFF = 20_000
"""GitHub refuses a comment of over 65,536 characters."""


class Line(NamedTuple):
    """A rule, or a line of the frame around the rules, such as a heading."""

    number: int | None
    text: str
    rule: RuleVerdict | None = None


class Output(NamedTuple):
    place: str
    tail: str


def units_of(audit: Audit) -> Units:
    return Units(audit.kind, audit.goal)


def title_of(audit: Audit) -> str:
    name = audit.name or "the lessons"
    return f"Audit of {name}" + (f" against {audit.against}" if audit.against else "")


def scope_of(audit: Audit) -> str:
    tasks = counted(audit.tasks, "task")
    tasks = tasks if audit.tasks_run == audit.tasks else f"{audit.tasks_run:,} of {tasks}"
    return f"{counted(audit.runs, 'run')} of {audit.model} on {tasks}, judged by {audit.metric}."


def annotated(audit: Audit) -> Iterator[Line]:
    lines, at = (audit.document or "").split("\n"), 1
    for rule in audit.rules:
        if audit.document is None or rule.line is None or rule.last_line is None:
            yield Line(rule.line, rule.text, rule)
            continue
        yield from _frame(lines, at, rule.line)
        yield Line(rule.line, "\n".join(lines[rule.line - 1 : rule.last_line]), rule)
        at = rule.last_line + 1
    yield from _frame(lines, at, len(lines) + 1) if audit.rules else ()


def _frame(lines: list[str], start: int, stop: int) -> Iterator[Line]:
    numbered = enumerate(lines[start - 1 : stop - 1], start)
    return (Line(number, text) for number, text in numbered if text.strip())


def further_metrics(audit: Audit) -> list[str]:
    return list(dict.fromkeys(each.metric for rule in audit.rules for each in rule.also))


def further_effect(found: MetricEffect) -> str:
    """An effect on a further metric, with a star if its interval leaves out zero."""
    return Units(found.kind, found.goal).effect(found.effect.estimate) + "*" * _is_clear(found)


def _is_clear(found: MetricEffect) -> bool:
    low, high = found.effect.low, found.effect.high
    return found.breached or (low is not None and high is not None and (low >= 0 or high <= 0))


def findings(audit: Audit) -> list[str]:
    """What to conclude, the most important first."""
    if audit.problem:
        return [audit.problem]
    if audit.against:
        return list(_change(audit, audit.comparison)) if audit.comparison else []
    tested = [rule for rule in audit.rules if not rule.kept]
    return [
        _count(tested),
        *_proposal(audit),
        *_costs(audit, tested),
        *_twins(audit),
        *_next_step([rule for rule in tested if rule.action == "trial"]),
    ]


def _count(tested: list[RuleVerdict]) -> str:
    words = {
        "act": ("helps", "help"),
        "avoid": ("harms", "harm"),
        "inert": ("gives no benefit", "give no benefit"),
        "trial": ("is not proven either way", "are not proven either way"),
    }
    counts = {action: sum(rule.action == action for rule in tested) for action in words}
    said = [f"{count:,} {words[action][count > 1]}" for action, count in counts.items() if count]
    return f"Of {counted(len(tested), 'rule')}, {_joined(said)}."


def _proposal(audit: Audit) -> Iterator[str]:
    if not (gone := [rule for rule in audit.rules if rule.cut]):
        yield "No cut is proposed."
        return
    start = f"Cutting {_named(gone)} saves about {counted(sum(r.tokens for r in gone), 'token')}"
    if (found := audit.comparison) is None:
        yield f"{start}. No budget was left to run that version against the original."
        return
    ending = {
        "act": "The gain is confirmed.",
        "avoid": "So it is worse: do not apply it.",
        "inert": "So the two do about equally well.",
        "trial": "Those pairs alone do not prove a difference.",
    }
    yield (
        f"{start}. Against the original, in {counted(found.pairs, 'fresh pair')}, it changed "
        f"{_by(audit.metric, units_of(audit), found)}. " + ending[found.action]
    )


def _change(audit: Audit, found: Comparison) -> Iterator[str]:
    verdict = {
        "act": "The new version is better.",
        "avoid": "The new version is worse.",
        "inert": "The two versions do about equally well.",
        "trial": "No difference is proven.",
    }[found.action]
    yield f"{verdict} It changed {_by(audit.metric, units_of(audit), found)}."
    better, worse = counted(len(found.helped), "task"), len(found.harmed)
    yield f"It did better on {better}, and worse on {worse:,}."
    for each in filter(_is_clear, found.also):
        breach = ", which breaks a guardrail" * each.breached
        yield f"It changed {_by(each.metric, Units(each.kind, each.goal), each)}{breach}."


def _by(metric: str, units: Units, found: Comparison | MetricEffect) -> str:
    size = f"{metric} by {units.effect(found.effect.estimate)} {units.name}".rstrip()
    return size if found.effect.low is None else f"{size} ({units.range(found.effect)})"


def _costs(audit: Audit, tested: list[RuleVerdict]) -> Iterator[str]:
    said = [(rule, each) for rule in tested for each in rule.also if _is_clear(each)]
    for rule, each in sorted(said, key=lambda pair: not pair[1].breached)[:_MOST_NAMED]:
        ending = ", which breaks a guardrail" * each.breached
        low, high = rule.effect.low, rule.effect.high
        if rule.action != "act" and low is not None and high is not None and low < 0 < high:
            ending += f", with no effect shown on {audit.metric}"
        change = _by(each.metric, Units(each.kind, each.goal), each)
        yield f"{_capital(_named([rule]))} changes {change}{ending}."


def _twins(audit: Audit) -> Iterator[str]:
    groups = {tuple(sorted({place, *rule.twins})) for place, rule in enumerate(audit.rules)}
    for group in sorted(group for group in groups if len(group) > 1)[:_MOST_NAMED]:
        rules = [audit.rules[place] for place in group]
        if len({rule.lesson for rule in rules}) == 1:
            yield f"{_capital(_named(rules))} say the same, and were tested as one."
        elif not all(rule.action in ("act", "avoid") for rule in rules):
            yield (
                f"{_capital(_named(rules))} say much the same, so each may look weak beside the "
                "other. Do not cut them all."
            )


def _next_step(undecided: list[RuleVerdict]) -> Iterator[str]:
    leaning = sorted((rule for rule in undecided if rule.more_runs), key=lambda r: r.more_runs or 0)
    if leaning:
        yield f"If the lean holds, more budget would settle {_joined(_prospects(leaning))}."
    elif undecided:
        yield "No undecided rule leans far enough yet to say how many more runs would settle it."
    narrow = [rule for rule in undecided if _is_narrow(rule)]
    if narrow:
        yield (
            f"{_capital(_named(narrow))} had a clear effect on too few tasks for a proof, which "
            f"takes at least {FEWEST_TASKS}. Add more tasks like those."
        )


def _prospects(leaning: list[RuleVerdict]) -> list[str]:
    said = []
    for rule in leaning[:_MOST_NAMED]:
        way = "help" if rule.lean > 0 else "harm"
        said.append(f"{_named([rule])} (leans to {way}; about {rule.more_runs:,} more runs)")
    return said


def _is_narrow(rule: RuleVerdict) -> bool:
    def clear(tasks: list[TaskEffect]) -> int:
        return sum(abs(t.wins - t.losses) >= 8 and not min(t.wins, t.losses) for t in tasks)

    fewer, more = sorted((clear(rule.helped), clear(rule.harmed)))
    return not fewer and 0 < more < FEWEST_TASKS


def _named(rules: Sequence[RuleVerdict]) -> str:
    shown, rest = (
        rules[:_MOST_NAMED],
        [f"{len(rules) - _MOST_NAMED} more"][: len(rules) > _MOST_NAMED],
    )
    if all(rule.line for rule in rules):
        return f"line{'s' * (len(rules) > 1)} {_joined([*(str(r.line) for r in shown), *rest])}"
    return _joined(
        [*(f"“{cut(rule.text.splitlines()[0] if rule.text else '', 40)}”" for rule in shown), *rest]
    )


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_markdown(audit: Audit, diff: str, more: Sequence[str] = ()) -> str:
    blocks: list[Block] = [Heading(3, title_of(audit)), *findings(audit), *more, scope_of(audit)]
    units = units_of(audit)
    if decided := [r for r in audit.rules if r.action in ("act", "avoid") and not r.kept]:
        rows = [
            [
                str(r.line or ""),
                VERDICTS[r.action],
                units.effect(r.effect.estimate),
                cut(r.text, 90),
            ]
            for r in decided
        ]
        blocks.append(Table(["Line", "Verdict", f"Effect {units.name}".strip(), "Rule"], rows))
    if audit.against and audit.comparison and audit.comparison.harms and audit.comparison.harmed:
        worst = audit.comparison.harmed[:_MOST_TASKS]
        rows = [[task.label, str(task.wins), str(task.losses), str(task.pairs)] for task in worst]
        blocks.append(Table(["Worse on", "Won", "Lost", "Pairs"], rows))
    # A longer fence than any inside keeps the file's text from being read as Markdown.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
    shown = f"\n{fence}diff\n{cut(diff, _LONGEST_DIFF)}\n{fence}\n" if diff else ""
    return blocks_as_markdown(blocks) + shown


class TaskPairs(NamedTuple):
    task: str
    label: str
    pairs: list[tuple[int, RecordedPair]]
    """Those whose runs differed, with their numbers."""
    agreed: int


def by_task(audit: Audit, pairs: Sequence[RecordedPair]) -> list[TaskPairs]:
    """The tasks on which any two runs differed."""
    grouped: dict[str, list[tuple[int, RecordedPair]]] = {}
    for number, pair in enumerate(pairs):
        grouped.setdefault(pair.task, []).append((number, pair))
    found, most = [], max(3, _MOST_PAIRS // max(1, len(grouped)) * 3)
    for task, own in grouped.items():
        differing = [each for each in own if len(set(each[1].outcomes[audit.metric])) > 1]
        if differing:
            found.append(
                TaskPairs(task, own[0][1].label, differing[:most], len(own) - len(differing))
            )
    return sorted(found, key=lambda each: each.label)


def page_values(
    audit: Audit,
    diff: str,
    pairs: Sequence[RecordedPair],
    output: Callable[[int, int], Output | None] = lambda _pair, _side: None,
) -> dict[str, object]:
    """What `_audit.html` needs. `output` gives that of a pair's first or second run."""
    from ..charts.axis import Axis

    units = units_of(audit)
    return {
        "audit": audit,
        "title": title_of(audit),
        "scope": scope_of(audit),
        "findings": findings(audit),
        "lines": list(annotated(audit)),
        "diff": diff,
        "units": units,
        "axis": Axis(units, [rule.effect for rule in audit.rules if not rule.kept]),
        "tasks": by_task(audit, pairs),
        "names": {r.wording: str(r.line or f"#{n}") for n, r in enumerate(audit.rules, 1)},
        "output": output,
        "further_effect": further_effect,
        "verdicts": VERDICTS,
        "most_tasks": _MOST_TASKS,
    }


def as_html(
    audit: Audit,
    diff: str,
    pairs: Sequence[RecordedPair],
    output: Callable[[int, int], Output | None],
    more: Sequence[str] = (),
) -> str:
    from .page import standalone

    values = page_values(audit, diff, pairs, output) | {"findings": [*findings(audit), *more]}
    return standalone("audit_document.html", "audit.css", **values)
