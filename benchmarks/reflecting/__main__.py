"""How well it learns from failures: `python -m benchmarks.reflecting [PART]...`

Seed 0 and those from 1,000 up were used for tuning. Results are reported on seeds from 1.
"""

import click

from ..choosing.__main__ import print_table
from . import loop, real_model, targets

PARTS = {
    "targets": (targets.table, 60),
    "comments": (loop.comments_table, 3),
    "loop": (loop.table, 2),
    "model": (real_model.table, 1),
}
"""Each with its usual number of seeds."""


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seeds", type=click.IntRange(min=2))
def main(names, seeds):
    for name in names or [each for each in PARTS if each != "model"]:
        table, usual = PARTS[name]
        print_table(name, table(range(1, 1 + (seeds or usual))))


if __name__ == "__main__":
    main()
