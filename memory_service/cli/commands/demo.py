import click

from ..options import db_option, open_memory, project_option


@click.command("demo")
@click.option(
    "--tasks",
    default=1_500,
    type=click.IntRange(0, 100_000),
    show_default=True,
    help="How many the simulated month has; 0 leaves it out.",
)
@db_option("demo.db")
@project_option
def command(db: str, project: str, tasks: int) -> None:
    """Tell the story of a true lesson and a false one, and simulate a month of an agent's work."""
    from ..story import tell

    tell(open_memory(db, None, create=True, project=project), db, tasks)
