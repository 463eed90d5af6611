"""Charts as SVG, to set into a page."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Final

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from colony.exams import Exam
from colony.report.history import History

BLUE, AMBER, ROSE, FAINT, LINE = "#4cd3f5", "#ffb24d", "#ff7b93", "#909cb5", "#252e42"
WIDE: Final = 11.2
_MOST_POINTS: Final = 1_000
_STYLE: Final[Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "colony",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": FAINT,
    "axes.labelcolor": FAINT,
    "axes.edgecolor": LINE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": LINE,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


def run_charts(history: History) -> dict[str, Markup]:
    children = history.children
    if len(children) < 2:
        return {}
    numbers = [child.number for child in children]
    crashes = _rolling(numbers, [child.status == "crashed" for child in children])
    lengths = _rolling(numbers, [len(child.candidate.source) for child in children])
    coverage = _thinned(history.coverage_curve)
    charts = {
        "crashes": chart(partial(_area, crashes, ROSE), shares=True),
        "length": chart(partial(_area, lengths, AMBER)),
        "coverage": chart(partial(_area, coverage, BLUE), shares=True),
        "lineage": chart(partial(_lineage, history), size=(WIDE, 3.2)),
    }
    if history.exam and history.exam.curve:
        charts["strength"] = chart(
            partial(_strength, history.exam, history.ending.litter), shares=True
        )
    return charts


def colonies_chart(arms: Mapping[str, tuple[Sequence[float], float, float, float]]) -> Markup:
    """For each arm: its colonies' values, their mean, and the ends of its interval."""

    def draw(axes: Axes) -> None:
        for row, (values, mean, low, high) in enumerate(arms.values()):
            axes.plot(values, [row + 0.22] * len(values), "o", color=FAINT, alpha=0.55, ms=4.5)
            axes.plot([low, high], [row, row], color=BLUE, lw=3, solid_capstyle="round")
            axes.plot(mean, row, "o", color="white", ms=7)
        axes.set_yticks(range(len(arms)), list(arms), fontsize=11)
        axes.set(ylim=(len(arms) - 0.4, -0.5), xlabel="")
        axes.grid(visible=False)
        axes.grid(axis="x")
        axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1))

    return chart(draw, size=(WIDE, 0.7 + 0.55 * len(arms)))


def chart(
    draw: Callable[[Axes], None], *, size: tuple[float, float] = (5.4, 2.3), shares: bool = False
) -> Markup:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(size, layout="constrained")
        axes = figure.subplots()
        axes.set_xlabel("child")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if shares:
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        draw(axes)
        svg = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(svg, format="svg", transparent=True, metadata=no_metadata)
    return Markup("<svg" + svg.getvalue().partition("<svg")[2])


def _area(points: Any, colour: str, axes: Axes, **style: Any) -> None:
    x, y = np.transpose(points)
    axes.plot(x, y, color=colour, lw=2, **style)
    axes.fill_between(x, y, color=colour, alpha=0.12, lw=0)
    axes.set_xlim(0, max(x[-1], 1))
    axes.set_ylim(bottom=0)


def _strength(exam: Exam, litter: int, axes: Axes) -> None:
    per_generation = np.array([litter, 1])
    style: dict[str, Any] = {"marker": "o", "clip_on": False}
    _area(exam.curve / per_generation, BLUE, axes, label="Opponents never met", **style)
    axes.set_xlabel("generation")
    if exam.familiar_curve:
        x, y = np.transpose(exam.familiar_curve / per_generation)
        axes.plot(x, y, color=AMBER, lw=2, label="Opponents met in breeding", **style)
        axes.legend(loc="lower right", ncols=2)


def _rolling(numbers: Sequence[int], values: Sequence[float]) -> Any:
    """The mean of a window that is an eighth of the run."""
    width = max(1, len(values) // 8)
    sums = np.cumsum([0, *values])
    return _thinned(np.transpose([numbers[width - 1 :], (sums[width:] - sums[:-width]) / width]))


def _thinned(points: Any) -> Any:
    """Evenly spaced, and ending with the last."""
    return points[:: -(1 + len(points) // _MOST_POINTS)][::-1]


def _lineage(history: History, axes: Axes) -> None:
    spot = {child.name: (child.number, child.score) for child in history.scored}
    kept = _thinned([child for child in history.scored if child.name in history.admitted])
    edges = [[spot[child.parents[0]], spot[child.name]] for child in kept if child.parents]
    axes.add_collection(LineCollection(edges, colors=BLUE, alpha=0.16, linewidths=0.8))
    axes.plot(*np.transpose(_thinned(list(spot.values()))), "o", color=FAINT, ms=2.5, alpha=0.5)
    axes.plot(*np.transpose([spot[each.name] for each in kept]), "o", color=BLUE, ms=3.5)
    if champion := history.champion:
        line = [spot[each.name] for each in history.ancestry(champion)]
        axes.plot(*np.transpose(line), "-o", color=AMBER, lw=2, ms=6)
    axes.set_ylabel("rating" if history.run.settings.task == "arena" else "score")
