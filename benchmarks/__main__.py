"""Time Lesson Ledger beside its peers and its floors. See docs/benchmarks/performance.md.

With no PART, all but the ten-minute soak are run. The exit status is 1 if a figure could not be
measured.
"""

import os
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import click

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before numpy is imported, here or in a child
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile the code again

from benchmarks.speed.bench import Bench, say
from benchmarks.speed.parts import BY_NAME_ONLY, PARTS
from benchmarks.speed.results import UNMEASURED
from benchmarks.speed.running import run_part, write
from tests.servers import Postgres, postgres_programs

_PYTHON = {"metavar": "PYTHON", "type": click.Path(exists=True, dir_okay=False)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", default=1.0, type=click.FloatRange(0, 1), help="0.01 makes a quick run.")
@click.option("--keep", type=Path, metavar="DIR", help="Keep the built stores, and use them again.")
@click.option(
    "--memories", **_PYTHON, help="A Python with this project and the peers that it races."
)
@click.option("--openevolve", **_PYTHON, help="A Python with OpenEvolve.")
@click.option("--earlier", type=Path, metavar="DIR", help="A checkout of release 0.1.")
@click.option(
    "--write", "writing", is_flag=True, help="Put the figures in docs/benchmarks/performance.md."
)
def main(parts, scale, keep, memories, openevolve, earlier, writing):
    if writing and scale != 1:
        raise click.UsageError("The page holds figures at full scale, so --write takes no --scale.")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        built = (keep or scratch).absolute()
        built.mkdir(parents=True, exist_ok=True)
        bench = Bench(scale, scratch, built, _postgres(stack), memories, openevolve, earlier)
        results = []
        for part in parts or (each for each in PARTS if each not in BY_NAME_ONLY):
            results.append(run_part(bench, part))
            if writing:
                write(part, results[-1])
    raise SystemExit(int(UNMEASURED in repr(results)))


def _postgres(stack):
    if not postgres_programs():
        say("only SQLite is measured: install PostgreSQL's server programs")
        return None
    return stack.enter_context(closing(Postgres(durable=True)))


if __name__ == "__main__":
    main()
