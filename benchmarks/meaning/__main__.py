"""How well lessons are merged, and how well they are matched to tasks.

python -m benchmarks.meaning [--encoder NAME] [PAIRS.jsonl ...]
"""

from pathlib import Path

import click

from memory_service.similarity.encoder import Encoder

from . import merging, relevance


@click.command(help=__doc__)
@click.argument("pairs", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--encoder", help="A hub name or a folder, in place of the default model.")
def main(pairs, encoder):
    encoder = Encoder(encoder)
    merging.report(encoder, [*pairs, *merging.SETS])
    print()
    relevance.report(encoder)


main()
