import click

from ..options import chosen_projects, open_memory, place_options, projects_option


@click.command("verify")
@place_options
@projects_option
def command(db: str, url: str | None, project: str | None) -> None:
    """Check the hash chain. Exits with 1 if any event was edited, removed or reordered."""
    memory = open_memory(db, url)
    names = chosen_projects(memory.projects(), project)
    results = [memory.using(project=name).verify() for name in names]
    for result in results:
        if result.problem is None:
            click.echo(
                f"{result.project}: {result.events:,} events, whole, ending in {result.hash}"
            )
        else:
            click.secho(f"{result.project}: BROKEN: {result.problem}", fg="red")
    if not results:
        click.echo("There are no projects yet.")
    if any(result.problem for result in results):
        raise SystemExit(1)
