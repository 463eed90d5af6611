"""How well it learns from failures: `python -m benchmarks.reflecting [PART]...`

Results are reported on seeds that were not used for tuning, which took 0 and those from 1,000 up.
For `targets` it also took those under 300.
"""

import click

from ..choosing.__main__ import print_table
from . import loop, real_model, targets

PARTS = {
    "targets": (targets.table, 301, 200),
    "comments": (loop.comments_table, 1, 10),
    "loop": (loop.table, 1, 10),
    "model": (real_model.table, 1, 1),
}
"""Each with its first seed, and its usual number of seeds."""


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seeds", type=click.IntRange(min=2))
def main(names, seeds):
    for name in names or [each for each in PARTS if each != "model"]:
        table, first, usual = PARTS[name]
        print_table(name, table(range(first, first + (seeds or usual))))


if __name__ == "__main__":
    main()
