import click

from ..options import db_option, open_memory, project_option


@click.command("demo")
@db_option("demo.db")
@project_option
def command(db: str, project: str) -> None:
    """Tell the story of a true lesson and a false one, with simulated trials."""
    from ..story import tell

    tell(open_memory(db, None, create=True, project=project), db)
