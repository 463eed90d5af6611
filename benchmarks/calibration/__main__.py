"""Whether the gate keeps its promises: `python -m benchmarks.calibration [PART]...`"""

import time

import click

from . import agreement, chart, delays, forecasts, loop, replays, trials, useless

PARTS = {
    "useless": lambda: [useless.table()],
    "trials": lambda: [trials.table()],
    "loop": loop.plain_tables,
    "strain": loop.straining_tables,
    "delays": lambda: [delays.table()],
    "replays": lambda: [replays.table()],
    "forecasts": lambda: [forecasts.table()],
    "agreement": lambda: [agreement.table()],
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--chart", "chart_path", type=click.Path(), help="Draw the closed loop to this file.")
def main(parts, chart_path):
    for part in parts or PARTS:
        started = time.process_time()
        click.echo(f"### {part}\n")
        for header, *rows in PARTS[part]():
            for row in (header, ["---"] * len(header), *rows):
                click.echo(f"| {' | '.join(map(str, row))} |")
            click.echo()
        click.echo(f"{time.process_time() - started:.0f} CPU-seconds.\n")
    if chart_path:
        chart.draw(chart_path)


if __name__ == "__main__":
    main()
