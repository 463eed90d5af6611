"""A report as headings, paragraphs and tables of plain text, for any format to lay out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lessonledger.wire.reports import Cell, Difference, Group, ReceiverTable, Report
from memory_service.evidence.reasons import counted

from .. import figures
from ..charts.forest import Row, subgroup_rows, summaries, trial_rows, units_of
from ..charts.heat import notable_differences
from ..figures import Units

INTERVALS = (
    "Effects are with the lesson minus without it. The decision, the gate's 90% interval, the "
    "e-values and the discoveries hold at any time, however often you look. Every other interval "
    "(95%) and every p-value holds only at a sample size fixed in advance: checked after each "
    "trial, they will sooner or later show an effect that is not there."
)


class Heading(NamedTuple):
    level: int
    text: str


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]


Block = Heading | Table | str


def title_of(report: Report) -> str:
    if report.lesson:
        return report.lesson.text or report.lesson.id
    return f"The family {report.family}" if report.family else f"All lessons of {report.project}"


def scope_of(report: Report) -> str:
    where = f", where {' and '.join(report.where)}" if report.where else ""
    return f"Pooled evidence in the project {report.project}{where}, as of event {report.seq:,}."


def outline(report: Report, *, with_trials: bool) -> Iterator[Block]:
    yield Heading(1, title_of(report))
    yield scope_of(report)
    if not report.groups:
        yield "There is no randomised evidence here yet."
        return
    for group in report.groups:
        yield from _group(group, report)
        if with_trials and group.forest:
            yield Heading(3, "Trials")
            yield _estimates("Trial", trial_rows(group), units_of(group))
    for table in report.receivers:
        if len(table.rows) > 1 or len(table.models) > 1:
            units = next(units_of(g) for g in report.groups if g.metric == table.metric)
            yield from _receivers(table, units)
    yield Heading(2, "Reading the intervals")
    yield INTERVALS


def _group(group: Group, report: Report) -> Iterator[Block]:
    units = units_of(group)
    yield Heading(2, f"{group.metric} on {group.model}")
    if group.lesson and not report.lesson:
        yield f"The one lesson tested: {group.lesson.text}"
    yield f"{group.action}: {group.reason}" if group.action else group.reason
    evidence = figures.sources(group.trials, group.episodes.count if group.episodes else 0)
    facts = f"{counted(group.lessons, 'lesson')}, {evidence}, {counted(group.agents, 'agent')}."
    if group.trials:
        levels = units.level(group.treated_mean), units.level(group.control_mean)
        facts += " In trials, {} with and {} without.".format(*levels)
    yield facts + (f" The goal is to {group.goal} it." if group.goal else "")
    yield _estimates("Method", summaries(group), units)
    for warning in group.warnings:
        yield f"Warning: {warning}"
    if group.segments:
        yield Heading(3, "Where it helps and harms")
        yield Table(
            ["Tasks", "Proven", "Likely to help", _effect_column(units)],
            [
                [
                    f"{each.partition}: {each.label}",
                    {"act": "helps", "avoid": "harms"}.get(each.action, "no"),
                    f"{min(each.belief, 0.99):.0%}",
                    "" if each.effect.estimate is None else units.effect(each.effect.estimate),
                ]
                for each in group.segments
            ],
        )
    if group.breakdown:
        yield Heading(3, f"By {report.by}")
        rows = [row for part in group.breakdown for row in subgroup_rows(part, units)]
        yield _estimates("Group", rows, units)
    if group.rejected_alone:
        yield Heading(3, "Rejected alone, true together")
        yield Table(
            ["Lesson", _effect_column(units), "Rejected by", "Followed"],
            [
                [
                    each.text,
                    units.effect(each.estimate),
                    f"{len(each.rejected_by):,} of {counted(each.judged_by, 'agent')}",
                    figures.BASES[each.basis or "own"],
                ]
                for each in group.rejected_alone
            ],
        )


def _receivers(table: ReceiverTable, units: Units) -> Iterator[Block]:
    yield Heading(2, f"Lessons by models: {table.metric}")
    yield Table(
        ["Lesson", "Model", "Action", _effect_column(units), "Interval", "Control", "Discovery"],
        [
            [
                *(row.text, cell.model, _action(cell), units.effect(cell.estimate)),
                *(units.range(cell), units.level(cell.control_mean), cell.discovery or ""),
            ]
            for row in table.rows
            for cell in row.cells
        ],
    )
    if compared := notable_differences(table):
        yield Heading(3, "Differences between models")
        columns = ["Lesson", "Models", "Difference", "Interval", "p", "Adjusted p"]
        yield Table(columns, [[text, *_difference(each, units)] for text, each in compared])


def _action(cell: Cell) -> str:
    """The action, with its basis where the lesson's own interval does not explain it."""
    if cell.basis is None or cell.basis == "own":
        return cell.action
    return f"{cell.action} ({figures.BASES[cell.basis]})"


def _difference(found: Difference, units: Units) -> list[str]:
    return [
        *(f"{found.model} minus {found.other}", units.effect(found.estimate), units.range(found)),
        *(figures.p_value(found.p), figures.p_value(found.adjusted_p)),
    ]


def _estimates(what: str, rows: Iterable[Row], units: Units) -> Table:
    return Table(
        [what, _effect_column(units), "Interval", "Notes"],
        [[r.label, units.effect(r.found.estimate), units.range(r.found), r.note] for r in rows],
    )


def _effect_column(units: Units) -> str:
    return f"Effect ({units.name})" if units.name else "Effect"
