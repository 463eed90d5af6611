from typing import Any

import click

from lessonledger.wire.common import MAX_PAGE, Page
from lessonledger.wire.lessons import ListedLesson

from ..options import json_option, open_memory, place_options, project_option, setting
from ..output import print_json, printable, styled_action


@click.command("search")
@click.argument("query")
@setting("--model", help="Show each lesson's action on this model, and leave out the harmful.")
@setting("--metric", help="By default the project's only one, else success.")
@click.option("--family", help="Only lessons of this family.")
@click.option("--tag", help="Only lessons with this tag.")
@click.option("--where", multiple=True, metavar="KEY:VALUE", help="Reach lessons scoped to this.")
@click.option("--all-scopes", is_flag=True, help="Reach every lesson, whatever its scope.")
@click.option("--include-avoided", is_flag=True, help="Keep the archived and the harmful.")
@click.option("--min-score", type=float, help="Leave out weaker matches.")
@click.option("--limit", default=10, type=click.IntRange(1, MAX_PAGE), show_default=True)
@place_options
@project_option
@json_option
def command(
    query: str,
    model: str | None,
    limit: int,
    db: str,
    url: str | None,
    project: str,
    as_json: bool,
    **filters: Any,
) -> None:
    """Find the lessons that best match QUERY."""
    memory = open_memory(db, url, project=project, model=model)
    found = memory.search(query, limit=limit + 1, **filters)
    if as_json:
        print_json(Page(found[:limit], found[limit - 1].id if len(found) > limit else None))
        return
    for lesson in found[:limit]:
        click.echo(lesson_line(lesson))
    if not found:
        click.echo(f"No lesson of the project {project!r} matches.")


def lesson_line(lesson: ListedLesson) -> str:
    action = f"{styled_action(lesson.action)}  " if lesson.action else ""
    return f"{lesson.score:.2f}  {lesson.id}  {action}{printable(' '.join(lesson.text.split()))}"
