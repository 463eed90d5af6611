from typing import BinaryIO

import click

from ..options import chosen_projects, db_option, open_service, projects_option


@click.command("restore")
@click.argument("file", type=click.File("rb"))
@db_option()
@projects_option
def command(file: BinaryIO, db: str, project: str | None) -> None:
    """Put an export back, all or nothing, into projects that are empty. FILE may be - for stdin."""
    from memory_service.transfer.archive.log_file import LogReader
    from memory_service.transfer.archive.restoring import restore
    from memory_service.transfer.progress import progress_bar

    reader = LogReader(file)
    sizes = {end.project: end.events for end in reader.ends}
    names = chosen_projects(list(sizes), project)
    database = open_service(db, create=True).database
    with progress_bar("Restoring", sum(sizes.values()), "events") as bar:
        restore(database, reader, names, bar.update)
    for name in names:
        click.echo(f"{name}: restored {sizes[name]:,} events")
    if any(end.needs_token for end in reader.ends):
        click.echo(
            "The exported store needed tokens, so this one does: `lessonledger token create`."
        )
    if not names:
        click.echo("The file holds no projects.")
