"""A run of any eval tool, and the table of tasks and scores that it comes down to."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from ..results import ReadError, quoted
from ..tables.naming import Naming, listed
from ..tables.table import Cell, Table
from ..text import tidy
from ..trials.arms import SIZE

T = TypeVar("T")


@dataclass(slots=True)
class Sample:
    """One run of one task."""

    place: str
    task: Cell
    scores: dict[str, Any]
    """By scorer, the main one first. Empty if the run broke."""
    error: str = ""
    model: str = ""
    variant: str = ""
    harness: str = ""
    benchmark: str = ""
    dataset: str = ""
    at: str = ""
    of: int | None = None
    """Where only a benchmark's totals were kept: its size. The scores are then counts of passes."""


@dataclass
class Run:
    tool: str
    samples: list[Sample]
    warnings: list[str] = field(default_factory=list)
    less_is_better: set[str] = field(default_factory=set)
    """Those of its scorers that the tool says so of."""

    def table(self, naming: Naming) -> Table:
        if not self.samples:
            raise ReadError(f"These are {self.tool} results, but they hold no samples.")
        if naming.names_more_than_the_score:
            raise ReadError(
                f"In {self.tool} results, --column can only pick the score: score=NAME."
            )
        table = Table([sample.place for sample in self.samples], {}, warnings=self.warnings)
        scorers = self._scorers(naming)
        used = [scorers[sample.benchmark or sample.dataset] for sample in self.samples]
        scores = (sample.scores.get(name) for sample, name in zip(self.samples, used, strict=True))
        table.columns["score"] = list(map(_cell, scores))
        table.columns["error"] = [sample.error or "no score" for sample in self.samples]
        optional: dict[str, list[Cell]] = {
            name: [_cell(getattr(sample, name)) for sample in self.samples]
            for name in ("task", "model", "variant", "harness", "benchmark", "dataset", "at")
        }
        optional[SIZE] = [sample.of or "" for sample in self.samples]
        optional["scorer"] = list(used)
        # As `success`, a score that is better when lower would be read upside down.
        optional["metric"] = [name if name in self.less_is_better else "" for name in used]
        optional["goal"] = ["decrease" if name else "" for name in optional["metric"]]
        table.columns |= {name: cells for name, cells in optional.items() if set(cells) != {""}}
        return table

    def _scorers(self, naming: Naming) -> dict[str, str]:
        """The one to read for each benchmark."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for sample in self.samples:
            found[sample.benchmark or sample.dataset] |= dict.fromkeys(sample.scores)
        chosen = {}
        for benchmark, names in found.items():
            if not names:
                error = next(filter(None, (sample.error for sample in self.samples)), "")
                raise ReadError(
                    f"These are {self.tool} results in which no sample of {benchmark or 'the run'} "
                    f"has a score{error and f' (the first error: {quoted(error)})'}."
                )
            asked = naming.chosen_score(names)
            chosen[benchmark], *others = [asked] if asked else names
            if others:
                self.warnings.append(
                    f"The score read is {quoted(chosen[benchmark])}. For {listed(others)}, pass "
                    "--column score=NAME."
                )
        return chosen


def shaped(value: Any, shape: type[T], what: str) -> T:
    """Only the fields that are read are checked, so the tools are free to add others."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ReadError(f"This seems to be {what}, but not of a known form: {error}.") from None


def _cell(value: Any) -> Cell:
    if isinstance(value, int | float):
        return value
    return "" if value is None else tidy(str(value))
