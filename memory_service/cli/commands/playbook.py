import click

from lessonledger.wire.common import parse_where

from ..options import json_option, open_memory, place_options, project_option, setting
from ..output import print_json


@click.command("playbook")
@setting("--model", required=True, help="The model that will follow it.")
@setting("--metric", help="By default the project's only one, else success.")
@click.option("--family", help="Of the proven lessons, only this family's.")
@click.option("--where", multiple=True, metavar="KEY:VALUE", help="Add lessons with this scope.")
@click.option("--max-chars", type=int, help="Leave out the weakest proven lessons to fit.")
@click.option("--strict", is_flag=True, help="Only lessons with proof of their own.")
@place_options
@project_option
@json_option
def command(
    model: str,
    metric: str | None,
    family: str | None,
    where: tuple[str, ...],
    max_chars: int | None,
    strict: bool,
    db: str,
    url: str | None,
    project: str,
    as_json: bool,
) -> None:
    """Print what a model should follow now, as Markdown for an AGENTS.md."""
    from memory_service.transfer.playbook_file import as_markdown

    try:
        conditions = parse_where(list(where))
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    playbook = open_memory(db, url, project=project, model=model).playbook(
        conditions=conditions, family=family, metric=metric, max_chars=max_chars, strict=strict
    )
    if as_json:
        print_json(playbook)
        return
    # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
    click.echo(as_markdown(model, [lesson.text for lesson in playbook.lessons]).encode(), nl=False)
    if not playbook.lessons:
        click.echo(f"No lesson of {project!r} is pinned, incumbent or proven on {model}.", err=True)
