"""Whether the gate keeps its promises: `python -m benchmarks.calibration [PART]...`"""

import time
from functools import partial

import click

from . import accidents, agreement, chart, delays, forecasts, loop, replays, trials, useless
from .worlds import PLAIN, STRAINING

PARTS = {
    "useless": lambda seeds: [useless.table(runs=20 * seeds)],
    "trials": lambda seeds: [trials.table(runs=20 * seeds)],
    "loop": partial(loop.tables, PLAIN, loop.GATE, loop.RIVALS),
    "bold": partial(loop.tables, PLAIN, loop.BOLD_GATE, ["Linear Thompson"]),
    "strain": partial(loop.tables, STRAINING, loop.GATE, loop.RIVALS),
    "delays": lambda seeds: [delays.table(runs=10 * seeds)],
    "accidents": lambda seeds: [accidents.table(runs=seeds)],
    "replays": lambda seeds: [replays.table(runs=10 * seeds)],
    "forecasts": lambda seeds: [forecasts.table(lessons=75 * seeds)],
    "agreement": lambda seeds: [agreement.table(length=100 * seeds)],
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--seeds",
    type=click.IntRange(min=2),
    default=20,
    show_default=True,
    help="Seeds for each world. The other parts grow in proportion.",
)
@click.option("--chart", "chart_path", type=click.Path(), help="Draw the closed loop to this file.")
def main(parts, seeds, chart_path):
    for part in parts or PARTS:
        started = time.process_time()
        click.echo(f"### {part}\n")
        for header, *rows in PARTS[part](seeds):
            for row in (header, ["---"] * len(header), *rows):
                click.echo(f"| {' | '.join(map(str, row))} |")
            click.echo()
        click.echo(f"{time.process_time() - started:.0f} CPU-seconds.\n")
    if chart_path:
        chart.draw(chart_path, seeds)


if __name__ == "__main__":
    main()
