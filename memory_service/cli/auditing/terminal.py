"""An audit in a terminal: its progress while it runs, and then the annotated file."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

import click
from tqdm import tqdm

from lessonledger.audits.auditor import Progress
from lessonledger.wire.audits import Audit, RuleVerdict
from memory_service.web.documents import audits
from memory_service.web.figures import Units, cut

from ..output import flat, printable, styled_action
from .subjects import Part

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Display:
    """Shows progress on stderr: a bar in a terminal, or else a line for every tenth."""

    def __init__(self, parts: Sequence[Part], budget: int, done: int) -> None:
        self._parts, self._actions = parts, ["trial"] * len(parts)
        self._bar = tqdm(
            total=budget, initial=done, unit="run", disable=None, leave=False, smoothing=0.05
        )
        self._tenths, self._is_paused = 10 * done // budget, False

    def __call__(self, progress: Progress) -> None:
        if self._is_paused != (progress.stage == "paused"):
            self._is_paused = not self._is_paused
            why = f"Paused until the agent works again. {cut(flat(progress.detail), 300)}"
            self._say(why if self._is_paused else "Going on. The outage's runs do not count.")
        for place, (part, action) in enumerate(zip(self._parts, progress.actions, strict=True)):
            # A rule near the bar for `inert` crosses it back and forth.
            if action not in ("trial", self._actions[place]) and not part.keep:
                self._actions[place] = action
                where = f"line {part.line}: " if part.line else ""
                said = cut(flat(part.text), 70)
                self._say(f"{progress.runs:>6,} runs  {_padded(action)}  {where}{said}")
        if not self._bar.disable:
            self._bar.set_description(progress.stage.capitalize(), refresh=False)
            self._bar.update(progress.runs - self._bar.n)
        elif (tenths := 10 * progress.runs // progress.budget) > self._tenths:
            self._tenths = tenths
            self._say(f"{progress.runs:>6,} runs of {progress.budget:,}")

    def close(self) -> None:
        self._bar.close()

    def _say(self, line: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            click.echo(line, err=True)


def print_audit(audit: Audit, diff: str) -> None:
    width = max(100, shutil.get_terminal_size().columns)
    click.secho(f"\n{flat(audits.title_of(audit))}", bold=True)
    click.echo(flat(audits.scope_of(audit)))
    if audit.rules:
        click.echo()
        _print_rules(audit, width)
    if diff:
        click.secho("\nThe change" if audit.against else "\nProposed change", bold=True)
        for line in diff.split("\n"):
            click.secho(printable(line), fg=_DIFF_COLOURS.get(line[:1]))
    click.echo()
    for sentence in audits.findings(audit):
        click.echo(textwrap.fill(flat(sentence), min(width, 100), subsequent_indent="  "))


def _print_rules(audit: Audit, width: int) -> None:
    units, further = audits.units_of(audit), audits.further_metrics(audit)
    header = ["Line", "Verdict", f"Effect {units.name}".strip(), "90% interval", "Helped", "Harmed"]
    rows = [([*header, *(f"Δ {flat(name)}" for name in further), "~Tokens"], "")]
    for line in audits.annotated(audit):
        cells = _cells(line.rule, units, further) if line.rule else [""] * (len(further) + 6)
        rows.append(([str(line.number or ""), *cells], line.text.strip().partition("\n")[0]))
    widths = [max(map(len, column)) for column in zip(*(cells for cells, _ in rows), strict=True)]
    room = max(30, width - sum(widths) - 2 * len(widths))
    for number, (cells, text) in enumerate(rows):
        padded = [cell.rjust(size) for cell, size in zip(cells, widths, strict=True)]
        verdict = cells[1]
        padded[1] = _padded(verdict) if verdict in audits.VERDICTS else verdict.ljust(7)
        row = f"{'  '.join(padded)}  {cut(flat(text), room)}".rstrip()
        click.secho(row, dim=not verdict or None, bold=not number or None)


def _cells(rule: RuleVerdict, units: Units, further: Sequence[str]) -> list[str]:
    if rule.kept:
        return ["keep", *[""] * (len(further) + 4), str(rule.tokens)]
    also = {each.metric: audits.further_effect(each) for each in rule.also}
    return [
        rule.action,
        units.effect(rule.effect.estimate),
        units.range(rule.effect),
        str(len(rule.helped)),
        str(len(rule.harmed)),
        *(also.get(name, "") for name in further),
        str(rule.tokens),
    ]


def _padded(action: str) -> str:
    return styled_action(action) + " " * (7 - len(action))
