"""How well lessons are chosen for tasks: `python -m benchmarks.choosing [PART]...`

Seeds from 1,000 up were used for tuning. Results are reported on seeds from 0.
"""

import time

import click

from . import false_proofs, headline, parts, real_model

PARTS = {
    "desk": parts.desk,
    "rivals": parts.rivals,
    "workshop": parts.second_world,
    "replays": parts.replays,
    "noise": parts.noise,
    "false-proofs": false_proofs.table,
    "headline": headline.table,
    "model": real_model.table,
    "tune-rivals": parts.tune_rivals,
}
BY_NAME_ONLY = ("model", "tune-rivals")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seeds", type=click.IntRange(min=2), default=10, show_default=True)
def main(names, seeds):
    for name in names or [each for each in PARTS if each not in BY_NAME_ONLY]:
        print_table(name, PARTS[name](seeds))


def print_table(name, rows):
    started = time.process_time()
    click.echo(f"### {name}\n")
    for number, row in enumerate(rows):
        for cells in [row] if number else [row, ["---"] * len(row)]:
            click.echo(f"| {' | '.join(map(str, cells))} |")
    click.echo(f"\n{time.process_time() - started:.0f} CPU-seconds.\n")


if __name__ == "__main__":
    main()
