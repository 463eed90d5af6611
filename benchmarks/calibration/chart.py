"""The closed loop's learning curves."""

import numpy as np
from matplotlib.figure import Figure

from .loop import GATE, runs
from .worlds import EPISODES, PLAIN

LINES = {
    GATE: {"color": "#0b57d0", "linewidth": 2.6, "zorder": 3},
    "Linear Thompson": {"color": "#d55e00"},
    "Linear Thompson, draws at half spread": {"color": "#d55e00", "linestyle": "--"},
    "Sequential A/B tests": {"color": "#009e73"},
    "One Fisher test, then delete": {"color": "#b0569a", "linestyle": "-."},
    "Counters with pruning": {"color": "#666666", "linestyle": ":"},
}
POINTS = 50


def draw(path, seeds):
    figure = Figure(figsize=(10, 4.3), dpi=110, layout="constrained")
    episodes = (np.arange(POINTS) + 0.5) * EPISODES / POINTS
    panels = figure.subplots(1, len(PLAIN), sharey=True)
    for axes, world in zip(panels, PLAIN, strict=True):
        for policy, style in LINES.items():
            result = runs(world, policy, seeds)
            shares = (result.gains / result.possible).mean(axis=0).reshape(POINTS, -1).mean(axis=1)
            axes.plot(episodes, shares, label=policy, **style)
        axes.set(title=world.capitalize(), xlabel="Episodes", xlim=(0, EPISODES), ylim=(-0.2, 1.02))
        axes.set_xticks([0, EPISODES // 2, EPISODES])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y", color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Share of the best possible gain")
    figure.suptitle(f"Gain as the episodes go by (simulated; mean of {seeds} seeds)")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(path)
