import click

from lessonledger import Memory
from lessonledger.wire.common import MAX_PAGE
from lessonledger.wire.duplicates import Duplicate

from ..options import json_option, open_memory, place_options, project_option, setting
from ..output import print_json, printable

_REASON = "Reviewed with `lessonledger duplicates`."


@click.command("duplicates")
@click.option("--review", is_flag=True, help="Ask about each pair, and record the answers.")
@setting("--agent", default="anonymous", help="Who the rulings are from.")
@click.option("--limit", default=100, type=click.IntRange(1, MAX_PAGE), show_default=True)
@place_options
@project_option
@json_option
def command(
    review: bool, agent: str, limit: int, db: str, url: str | None, project: str, as_json: bool
) -> None:
    """List the pairs of lessons that may be the same advice."""
    if review and as_json:
        raise click.UsageError("Give --review or --json, not both.")
    memory = open_memory(db, url, project=project, agent=agent)
    page = memory.duplicate_page(limit=limit)
    if as_json:
        print_json(page)
    elif not page.items:
        click.echo(f"No duplicates are waiting in the project {project!r}.")
    elif review:
        _review(memory, limit)
    else:
        for pair in page.items:
            _show(pair)
        more = " More are waiting." if page.next else ""
        click.echo(f"Settle these with --review.{more}")


def _show(pair: Duplicate) -> None:
    for lesson in (pair.into, pair.lesson):
        click.echo(f"{lesson.id}  {printable(' '.join(lesson.text.split()))}")
    click.echo()


def _review(memory: Memory, limit: int) -> None:
    after = None
    for _ in range(limit):
        page = memory.duplicate_page(limit=1, after=after)  # a merge changes which still wait
        for pair in page.items:
            _show(pair)
            choices = click.Choice(["y", "n", "skip", "quit"], case_sensitive=False)
            answer = click.prompt("The same advice?", type=choices, default="skip")
            if answer == "y":
                memory.merge(pair.lesson, pair.into, _REASON)
            elif answer == "n":
                memory.correct("distinct", _REASON, lesson=pair.lesson, other=pair.into)
            elif answer == "quit":
                return
        if (after := page.next) is None:
            return
