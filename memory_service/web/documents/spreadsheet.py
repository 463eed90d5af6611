"""A report as one tidy table: a row for each estimate, at full precision."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from lessonledger.wire.reports import Group, ReceiverTable, Report

from .. import figures

COLUMNS = (
    *("section", "model", "metric", "goal", "label", "lesson", "text", "action"),
    *("estimate", "se", "low", "high", "holds", "p", "adjusted_p", "trials", "episodes", "agents"),
    *("treated", "control", "treated_mean", "control_mean", "weight", "tau2", "i2", "q"),
    *("prediction_low", "prediction_high", "positive", "negative", "e_benefit", "e_harm"),
    *("common_weight", "random_weight", "discovery", "note"),
    *("project", "family", "where", "as_of"),
)
_METHODS = ("mantel_haenszel", "size_weighted", "common_effect", "random_effects", "clustered")

Row = dict[str, Any]


def as_csv(report: Report) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    # On every row, so that no row that is copied out can pass for the overall, current answer.
    scope = {
        "project": report.project,
        "family": report.family,
        "where": " and ".join(report.where),
        "as_of": report.seq,
    }
    rows = (row | scope for row in _rows(report))
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """Escapes text that a spreadsheet would run as a formula. Numbers stay numbers."""
    if isinstance(value, str) and (
        value.lstrip()[:1] in tuple("=+-@") or value[:1] in ("\t", "\r")
    ):
        return "'" + value
    return value


def _rows(report: Report) -> Iterator[Row]:
    for group in report.groups:
        about = {"lesson": group.lesson.id, "text": group.lesson.text} if group.lesson else {}
        shared = {"model": group.model, "metric": group.metric, "goal": group.goal, **about}
        for row in (*_pooled(group), *_parts(group, report.by)):
            yield shared | row
    for table in report.receivers:
        for row in _receivers(table):
            yield {"metric": table.metric, **row}


def _row(section: str, found: Struct, **more: object) -> Row:
    fields = structs.asdict(found)
    if "count" in fields:
        fields |= {
            "episodes": fields["count"],
            "treated": fields["given"],
            "control": fields["withheld"],
        }
    return {"holds": "fixed_sample", **fields, "section": section, **more}


def _pooled(group: Group) -> Iterator[Row]:
    decision = {"label": "gate", "action": group.action, "note": group.reason, "holds": "any_time"}
    if group.any_time:
        yield _row("pooled", group.any_time, **decision)
    names = ("trials", "agents", "treated", "control", "treated_mean", "control_mean")
    sizes = {name: getattr(group, name) for name in names}
    for method in _METHODS:
        if found := getattr(group, method):
            test = {"p": group.cmh_p} if method == "mantel_haenszel" else {}
            yield sizes | _row("pooled", found, label=method, **test)
    if group.episodes:
        yield _row("pooled", group.episodes, label="episodes")
    for warning in group.warnings:
        yield {"section": "warning", "note": warning}


def _parts(group: Group, by: str | None) -> Iterator[Row]:
    for part in group.breakdown or ():
        named = {
            "label": part.label,
            "note": f"by {by}",
            **({"text": part.text} if part.text else {}),
        }
        if part.trials:
            row = _row("breakdown", part, episodes=None, **named)
            yield {name: value for name, value in row.items() if value is not None}
        if part.episodes:
            yield _row("breakdown", part.episodes, **named)
    for trial in group.forest:
        yield _row("trial", trial, label=trial.agent, note=figures.conditions(trial.conditions))
    if group.remainder:
        yield _row("other_trials", group.remainder)
    for each in group.rejected_alone:
        note = f"rejected by {', '.join(each.rejected_by)}"
        yield _row("rejected_alone", each, holds=None, agents=each.judged_by, note=note)


def _receivers(table: ReceiverTable) -> Iterator[Row]:
    for row in table.rows:
        named = {"lesson": row.lesson, "text": row.text}
        for cell in row.cells:
            yield _row("receiver", cell, **named)
        for each in row.differences:
            yield _row("difference", each, label=each.other, **named)
    for each in table.differences if len(table.rows) > 1 else ():
        yield _row("difference", each, label=each.other, note="all lessons")
