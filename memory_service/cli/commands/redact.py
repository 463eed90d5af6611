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
    help="Every event that holds this. With no value it asks, which spares your history.",
)
@click.option("--reason", default=NO_REASON, help="Kept in the log.")
@click.option("--agent", default="operator", show_default=True, help="Who is redacting.")
@db_option()
@project_option
def command(
    targets: tuple[str, ...], containing: str | None, reason: str, agent: str, db: str, project: str
) -> None:
    """Erase text for good. The evidence stays. Exits with 1 if any of the text remains."""
    from memory_service.service.redaction import redact, scrub

    if not targets and not containing:
        raise click.UsageError("Name an event or a lesson, or give --containing.")
    service = open_service(db)
    chosen_projects(service.project_names(), project)
    done = redact(service.project(project), targets, containing, agent, reason)
    if done.seq is not None:
        click.echo(f"Erased text from {len(done.events):,} of the events ({_listed(done.events)}).")
        click.echo(f"Event {done.seq} records it. Backups and exports made earlier still hold it.")
    if done.in_other_case:
        click.echo(f"Left in other capitals: events {_listed(done.in_other_case)}.")
    scrub(service.project(project))
    if done.chained:
        places = (f"`{field}` of events {_listed(seqs)}" for field, seqs in done.chained.items())
        raise click.ClickException(
            f"The text remains in the hash chain, which cannot be changed: {'; '.join(places)}. "
            "The chain holds names and keys, and all the labels that release 0.1 wrote."
        )
    if done.seq is None:
        click.echo(f"There was no such text left in the project {project!r}.")


def _listed(seqs: list[int]) -> str:
    return ", ".join(map(str, seqs[:20])) + ", …" * (len(seqs) > 20)
