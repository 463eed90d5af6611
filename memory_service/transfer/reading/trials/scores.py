"""The scores of single runs, and what they come to for tasks that were run in both arms."""

from itertools import compress
from math import fsum
from typing import Any, NamedTuple

from lessonledger.wire.trials import Arm, Paired
from memory_service.evidence.repeats import as_means, as_pairs

from ..results import ReadError, quoted
from ..tables.numbers import Numbers
from ..tables.table import Cell, Table, has_value
from .conditions import condition_value

_YES = ("1", "true", "yes", "y", "pass", "passed", "correct", "c", "success", "resolved")
_NO = (
    "0",
    "false",
    "no",
    "n",
    "fail",
    "failed",
    "incorrect",
    "i",
    "wrong",
    "failure",
    "unresolved",
)
_WORDS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)
_BROKE = ("error", "errored", "exception", "crash", "crashed", "timeout", "timed out")
_PASS_OR_FAIL = frozenset((0, 1))
_ARMS = ("with the lesson", "without")


class Scores(NamedTuple):
    column: str
    values: list[float | None]
    """For each row of the table. None stands for a run that broke."""


class Task(NamedTuple):
    """The rows of its runs in each arm."""

    treated: list[int]
    control: list[int]


def read_scores(table: Table, column: str, numbers: Numbers, *, gaps_broke: bool) -> Scores:
    """An empty cell is a run that broke if an `error` column says so, or with `gaps_broke`."""
    cells, errors = table.columns[column], table.columns.get("error")
    words = {cell.casefold() for cell in set(cells) if isinstance(cell, str)}
    # P is partial credit among Inspect's C and I, but beside F it would be a pass.
    known = _WORDS | ({"p": 0.5} if words & {"c", "i"} else {})

    def parse(cell: Cell) -> float | None:
        word = str(condition_value(cell, ";")).casefold().rstrip(".")
        if word in known:
            return known[word]
        if word in _BROKE or not has_value(cell):
            return None
        if isinstance(cell, str) and not any(map(str.isdigit, cell)):
            raise ValueError("is neither a pass, a fail nor a number. Write 1, 0 or error")
        is_percent = isinstance(cell, str) and cell.endswith("%")
        return numbers.number(str(cell)[:-1].strip()) / 100 if is_percent else numbers.number(cell)

    values = table.read(column, parse)
    for row, value in enumerate(() if gaps_broke else values):
        if value is None and not has_value(cells[row]) and not (errors and has_value(errors[row])):
            problem = "is empty" if cells[row] == "" else "is no score"
            table.refuse(row, column, f"{problem}. If such runs broke, pass --errors fail or skip")
    return Scores(column, values)


class Comparison:
    """The tasks of one trial, each with runs in both arms."""

    def __init__(
        self,
        table: Table,
        tasks: list[Task],
        scores: tuple[Scores, Scores],
        fields: dict[str, Any],
        errors: str | None,
    ) -> None:
        self._table = table
        self._metric, self._goal = fields.get("metric", "success"), fields.get("goal")
        rows = [[row for task in tasks for row in task[arm]] for arm in (0, 1)]
        arms = list(zip(scores, rows, strict=True))
        found = (each.values[row] for each, rows in arms for row in rows)
        self._values = {value for value in found if value is not None}
        if self._metric == "success":
            for each, rows_of_arm in arms:
                self._refuse_other_scales(each, rows_of_arm)
        broken = ([row for row in rows if each.values[row] is None] for each, rows in arms)
        imputed = self._imputed_score(next(broken), next(broken), errors)
        self.by_task = [[_values(scores[arm], t[arm], imputed) for t in tasks] for arm in (0, 1)]
        """For each arm, the scores of each task's runs, which may now be none."""
        whole = list(map(all, zip(*self.by_task, strict=True)))
        self._arms = [list(compress(arm, whole)) for arm in self.by_task]
        if not any(whole):
            raise ReadError("No task has a score in both arms, so there is nothing to compare.")

    def measurements(self) -> dict[str, Any]:
        """As `NewTrial` names them."""
        if self._is_share:
            return {"paired": Paired(*as_pairs(*self._arms))}
        if len(self._arms[0]) < 2:
            raise ReadError(f"A comparison of {self._metric} needs two tasks or more.")
        treated, control, sd, total = as_means(*self._arms)
        return {
            "treated": Arm(mean=treated, sd=sd, total=total),
            "control": Arm(mean=control, sd=sd, total=total),
        }

    def totals(self) -> str:
        """In words, to hold against what the eval tool printed."""
        tasks = len(self._arms[0])
        arms = (f"{self._total(arm)} {name}" for arm, name in zip(self._arms, _ARMS, strict=True))
        return f"{self._metric} on {tasks:,} task{'s' * (tasks != 1)} was {', and '.join(arms)}."

    def _total(self, arm: list[list[float]]) -> str:
        mean, runs = fsum(fsum(each) / len(each) for each in arm) / len(arm), sum(map(len, arm))
        passed = f"{sum(map(sum, arm)):,.0f} of " if self._values <= _PASS_OR_FAIL else ""
        shown = f"{mean:.1%}" if self._is_share else f"{mean:,.6g}"
        return f"{shown} ({passed}{runs:,} run{'s' * (runs != 1)})"

    @property
    def _is_share(self) -> bool:
        return self._metric == "success" or self._values <= _PASS_OR_FAIL

    def _refuse_other_scales(self, scores: Scores, rows: list[int]) -> None:
        for row in rows:
            if (value := scores.values[row]) is not None and not 0 <= value <= 1:
                problem = (
                    "is not from 0 to 1, as success is. If these are scores on another scale, "
                    "name it, as in --metric points --goal increase"
                )
                self._table.refuse(row, scores.column, problem)
                self._table.raise_problems()

    def _imputed_score(
        self, treated: list[int], control: list[int], errors: str | None
    ) -> float | None:
        """What the runs in these rows, which broke, count as: the worst score, or None to skip."""
        if not (treated or control) or not self._values:
            return None
        row = (treated or control)[0]
        cause = self._table.columns["error"][row] if "error" in self._table.columns else ""
        broke = (
            f"Runs that ended with no score: {len(treated):,} with the lesson and {len(control):,} "
            f"without, such as {self._table.places[row]}{cause and f' ({quoted(cause)})'}."
        )
        if errors == "skip":
            self._table.warnings.append(
                f"{broke} They were left out, with any task that has no other."
            )
            return None
        # Two standard deviations from an even split.
        if errors is None and (len(treated) - len(control)) ** 2 > 4 * len(treated + control):
            raise ReadError(
                f"{broke} That is uneven enough to decide the result. If the lesson is the cause, "
                "pass --errors fail. If something else is, such as an outage, run them again or "
                "pass --errors skip."
            )
        if self._goal is None and self._metric != "success":
            raise ReadError(f"{broke} They count as the worst score, so pass --goal to say which.")
        scale = _PASS_OR_FAIL if self._is_share else self._values
        worst = float(max(scale) if self._goal == "decrease" else min(scale))
        self._table.warnings.append(
            f"{broke} Each counts as the worst score, {worst:g}. --errors skip leaves them out."
        )
        return worst


def _values(scores: Scores, rows: list[int], imputed: float | None) -> list[float]:
    values = [scores.values[row] for row in rows]
    return [kept for value in values if (kept := imputed if value is None else value) is not None]
