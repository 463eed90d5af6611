from pathlib import Path

import click

from ..options import open_memory, place_options, project_option, setting


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--lesson", help="The lesson's text, for rows that give none.")
@setting("--model", help="The model, for rows that give none.")
@setting("--metric", help="The metric, for rows that give none.")
@setting("--goal", type=click.Choice(["increase", "decrease"]), help="Which way is good.")
@setting("--agent", default="import", help="The agent, for rows that give none.")
@place_options
@project_option
def command(file: Path, db: str, url: str | None, project: str, **defaults: str | None) -> None:
    """Import trials or lessons from a file. The same file twice adds nothing."""
    from memory_service.transfer.reading import ReadError, read_file

    try:
        reading = read_file(file, defaults)
    except ReadError as error:
        raise click.ClickException(str(error)) from None
    memory = open_memory(db, url, create=True, project=project)
    write = memory.record_trials if reading.kind == "trials" else memory.remember_all
    click.echo(f"Imported {len(write([item.body for item in reading.items])):,} {reading.kind}.")
