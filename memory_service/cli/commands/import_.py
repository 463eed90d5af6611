import tempfile
from pathlib import Path
from typing import Literal

import click
from click.core import ParameterSource

from ..options import (
    chosen_url,
    json_option,
    open_memory,
    open_service,
    place_options,
    project_option,
    setting,
)
from ..output import print_json, printable


def _pairs(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    if unpaired := [each for each in given if "=" not in each]:
        raise click.BadParameter(f"{unpaired[0]!r} is not OURS=THEIRS, such as task=question.")
    return tuple((ours, theirs) for ours, _, theirs in (each.partition("=") for each in given))


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--lesson", help="The lesson's text, for rows that give none.")
@setting("--model", help="The model, for rows that give none.")
@setting("--metric", help="The metric, for rows that give none.")
@setting("--goal", type=click.Choice(["increase", "decrease"]), help="Which way is good.")
@setting("--agent", help="The agent, for rows that give none; by default, import.")
@click.option("--dataset", help="The set of tasks, for rows that give none.")
@click.option("--treated", metavar="VARIANT", help="The variant that had the lesson.")
@click.option("--control", metavar="VARIANT|FILE", help="The variant, or the run, that lacked it.")
@click.option(
    "--column",
    "columns",
    metavar="OURS=THEIRS",
    multiple=True,
    callback=_pairs,
    help="The file's name for a column or a score, such as task=question.",
)
@click.option(
    "--errors",
    type=click.Choice(["fail", "skip"]),
    help="Whether runs that broke count as the worst score, or are left out.",
)
@click.option("--replaces", type=click.Path(path_type=Path), help="A rule file's earlier path.")
@click.option("--dry-run", is_flag=True, help="Check the file against the store; store nothing.")
@place_options
@project_option
@json_option
def command(
    file: Path,
    treated: str | None,
    control: str | None,
    columns: tuple[tuple[str, str], ...],
    errors: Literal["fail", "skip"] | None,
    replaces: Path | None,
    dry_run: bool,
    db: str,
    url: str | None,
    project: str,
    as_json: bool,
    **defaults: str | None,
) -> None:
    """Import trials, eval results, lessons, or a folder's rule files and skills, all or nothing.

    The same file twice adds nothing. A rule file that has changed brings the memory in step.
    """
    from memory_service.transfer.importing import import_into, import_through
    from memory_service.transfer.progress import progress_bar
    from memory_service.transfer.reading import Choices, ReadError, read_file
    from memory_service.transfer.reading.lessons.rule_files import location
    from memory_service.transfer.summary import summary

    is_typed = (
        click.get_current_context().get_parameter_source("model") == ParameterSource.COMMANDLINE
    )
    model = defaults["model"] if is_typed else None
    choices = Choices(treated=treated, control=control, columns=columns, errors=errors, model=model)
    try:
        with progress_bar(f"Reading {printable(file.name)}"):
            reading = read_file(file, defaults, choices)
    except ReadError as error:
        raise click.ClickException(printable(str(error))) from None
    if replaces and (len(reading.files) != 1 or reading.folder):
        raise click.UsageError("--replaces is for one rule file.")
    if replaces:
        reading.files[0].replaces = location(replaces).as_posix()
    for warning in reading.warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
    with progress_bar("Importing", len(reading.items), reading.kind) as bar:
        if chosen_url(url):
            memory = open_memory(db, url, project=project)
            imported = import_through(
                memory.import_items, memory.rule_files, reading, dry_run=dry_run
            )
        else:
            store = open_service(_store_for_a_dry_run(db) if dry_run else db, create=True).project(
                project
            )
            imported = import_into(store, reading, dry_run=dry_run, progress=bar.update)
    if as_json:
        print_json(imported)
    else:
        click.echo(printable("\n".join(summary(reading, imported, project, dry_run=dry_run))))


def _store_for_a_dry_run(db: str) -> str:
    """A scratch store in place of a file that does not exist yet, so that a dry run makes none."""
    path = db.removeprefix("sqlite:///")
    if "://" in path or Path(path).expanduser().exists():
        return db
    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    return str(Path(folder, "memory.db"))
