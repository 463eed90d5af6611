import sys

import click

from ..options import chosen_projects, open_memory, place_options, projects_option


@click.command("export")
@place_options
@projects_option
def command(db: str, url: str | None, project: str | None) -> None:
    """Write the log to stdout as JSON Lines, for `restore`. Exits with 1 if a chain is broken."""
    from memory_service.transfer.archive.log_file import write_log
    from memory_service.transfer.progress import progress_bar

    memory = open_memory(db, url)
    ends = {end.project: end for end in memory.chain_ends()}
    chosen = [ends[name] for name in chosen_projects(list(ends), project)]
    with progress_bar("Exporting", sum(end.events for end in chosen), "events") as bar:
        problems = write_log(
            lambda end, after: memory.using(project=end.project).export_page(after, end.events),
            chosen,
            sys.stdout.buffer,
            bar.update,
        )
    sys.stdout.buffer.flush()
    if problems:
        raise click.ClickException(
            f"Every event was written, but `restore` will refuse them. {'; '.join(problems)}."
        )
