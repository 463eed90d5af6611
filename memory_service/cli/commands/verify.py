from pathlib import Path

import click

from ..options import chosen_projects, open_memory, place_options, projects_option


@click.command("verify")
@click.option(
    "--checkpoint",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also check that the log still holds all that it held when this file was saved.",
)
@click.option(
    "--save-checkpoint",
    "new_checkpoint",
    type=click.Path(dir_okay=False, path_type=Path),
    help="If all is well, note where each chain ends. A file that exists is checked first.",
)
@place_options
@projects_option
def command(
    checkpoint: Path | None,
    new_checkpoint: Path | None,
    db: str,
    url: str | None,
    project: str | None,
) -> None:
    """Check the hash chain. Exits with 1 if any event was edited, removed or reordered."""
    from memory_service.transfer.archive.checkpoints import (
        departure,
        read_checkpoint,
        save_checkpoint,
    )

    files = dict.fromkeys(path for path in (checkpoint, new_checkpoint) if path and path.exists())
    marks = [mark for path in files for mark in read_checkpoint(path)]
    memory = open_memory(db, url)
    names = chosen_projects(sorted({*memory.projects(), *(m.project for m in marks)}), project)
    results, broken = [memory.using(project=name).verify() for name in names], False
    for result in results:
        own = [mark for mark in marks if mark.project == result.project]
        departures = (
            departure(mark, result, memory.using(project=mark.project).events) for mark in own
        )
        if problem := result.problem or next(filter(None, departures), None):
            click.secho(f"{result.project}: BROKEN: {problem}", fg="red")
            broken = True
            continue
        size = "1 event" if result.events == 1 else f"{result.events:,} events"
        line = f"{result.project}: {size}, whole, ending in {result.hash}"
        if files:
            line += "; agrees with the checkpoint" if own else "; not in the checkpoint"
        click.echo(line)
    if not results:
        click.echo("There are no projects yet.")
    if broken:
        raise SystemExit(1)
    if new_checkpoint:
        save_checkpoint(new_checkpoint, results, marks)
        click.echo(f"Saved {new_checkpoint}. Keep it where the store's writers cannot change it.")
