import click

from lessonledger.methods.corrections import NO_REASON

from ..options import chosen_projects, db_option, open_service, project_option


@click.command("redact")
@click.argument("targets", metavar="[SEQ|LESSON_ID]...", nargs=-1)
@click.option(
    "--containing",
    metavar="TEXT",
    prompt="Text to redact",
    prompt_required=False,
    hide_input=True,
    help="Every event whose text holds this. With no value it asks, which spares your history.",
)
@click.option("--reason", default=NO_REASON, help="Kept in the log.")
@click.option("--agent", default="operator", show_default=True, help="Who is redacting.")
@db_option()
@project_option
def command(
    targets: tuple[str, ...], containing: str | None, reason: str, agent: str, db: str, project: str
) -> None:
    """Blank the free text of events or lessons, for good. Their evidence stays."""
    from memory_service.service.redaction import redact

    if not targets and not containing:
        raise click.UsageError("Name an event or a lesson, or give --containing.")
    service = open_service(db)
    chosen_projects(service.project_names(), project)
    done = redact(service.project(project), targets, containing, agent, reason)
    service.database.scrub(["texts", "lessons", "failures", "vectors"])
    if done.seq is None:
        click.echo("There was no such text left to blank.")
    else:
        shown = ", ".join(map(str, done.events[:20])) + ", …" * (len(done.events) > 20)
        click.echo(f"Blanked the text of {len(done.events):,} of the events ({shown}).")
        click.echo(f"Event {done.seq} records it. Backups and exports made earlier still hold it.")
