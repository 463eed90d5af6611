from pathlib import Path

import click

from ..options import db_option, open_service


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@db_option()
def command(file: Path, db: str) -> None:
    """Copy a SQLite store to FILE, safely even while it is being written to."""
    from memory_service.transfer.archive.backup import back_up

    back_up(open_service(db).database, file)
    click.echo(f"Copied the store to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
