"""What a report says of evolved agents: the Pareto front, and the orchestrator's instructions."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from colony.breeders.outer_loop import FIRST_INSTRUCTIONS, Rewrite
from colony.parts import Child
from colony.populations.pareto import front
from colony.report import charts
from colony.report.charts import AMBER, BLUE, FAINT
from colony.report.history import History


class Agents(NamedTuple):
    front: list[Child]
    measured: list[Child]
    estimated: bool
    unanswered: int
    rewrites: list[Rewrite]
    instructions: str

    @classmethod
    def of(cls, history: History) -> "Agents":
        measured = [each for each in history.scored if "tokens" in each.evaluation.details]
        unbeaten = front(measured, timed=True)
        latest = {each.number: each for each in history.journal.under("rewrite", Rewrite)}
        adopted = [each.text for each in latest.values() if each.standing == "adopted"]
        return cls(
            unbeaten,
            measured,
            any(each.evaluation.details.get("estimated") for each in measured),
            sum(each.evaluation.details.get("unanswered", 0) for each in measured),
            list(latest.values()),
            [FIRST_INSTRUCTIONS, *adopted][-1],
        )

    @property
    def chart(self) -> Markup:
        return charts.chart(self._draw, size=(charts.WIDE, 3.0), shares=True)

    def _draw(self, axes: Axes) -> None:
        axes.plot(*_spots(self.measured), "o", color=FAINT, ms=4, alpha=0.5, clip_on=False)
        axes.plot(*_spots(self.front), "o", color=BLUE, ms=7, clip_on=False)
        for seed in (each for each in self.measured if each.number == 0):
            spot = seed.evaluation.details["tokens"], seed.score
            axes.plot(*spot, "o", color=AMBER, ms=11, fillstyle="none", clip_on=False)
            axes.annotate(seed.name, spot, (8, -12), textcoords="offset points", color=AMBER)
        axes.set(xlabel="tokens for a question", ylabel="accuracy")
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.xaxis.set_major_formatter("{x:,.0f}")


def _spots(children: list[Child]) -> np.ndarray:
    return np.transpose([(each.evaluation.details["tokens"], each.score) for each in children])
