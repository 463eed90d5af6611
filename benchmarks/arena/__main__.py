"""The arena's figures: `python -m benchmarks.arena [speed|cores|containment|memory|balance]...`"""

import click

from benchmarks.arena import balance, containment, speed

PARTS = {
    "speed": speed.against_node,
    "cores": speed.two_cores,
    "containment": containment.unruly_bots,
    "memory": containment.memory,
    "balance": balance.baselines,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    for part in parts or PARTS:
        header, *rows = PARTS[part]()
        click.echo(f"\n### {part}\n")
        for row in (header, ["---"] * len(header), *rows):
            click.echo(f"| {' | '.join(map(str, row))} |")


if __name__ == "__main__":
    main()
