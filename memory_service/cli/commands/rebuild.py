import click

from ..options import chosen_projects, db_option, open_service, projects_option


@click.command("rebuild")
@db_option()
@projects_option
def command(db: str, project: str | None) -> None:
    """Recompute every view from the log."""
    from memory_service.service.events import rebuild_views

    service = open_service(db)
    for name in chosen_projects(service.project_names(), project):
        click.echo(f"{name}: rebuilt from {rebuild_views(service.project(name)):,} events")
