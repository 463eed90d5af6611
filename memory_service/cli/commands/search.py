from typing import Any

import click

from lessonledger import Memory
from lessonledger.wire.common import MAX_PAGE, Page
from lessonledger.wire.lessons import ListedLesson

from ..options import (
    conditions_option,
    json_option,
    limit_option,
    metric_option,
    setting,
    with_memory,
)
from ..output import flat, mention_other_projects, print_json, styled_action


@click.command("search")
@click.argument("query")
@setting("--model", help="Show each lesson's action on this model, and leave out the harmful.")
@metric_option
@click.option("--family", help="Only lessons of this family.")
@click.option("--tag", help="Only lessons with this tag.")
@conditions_option("--where", help="Reach lessons scoped to this.")
@click.option("--all-scopes", is_flag=True, help="Reach every lesson, whatever its scope.")
@click.option("--include-avoided", is_flag=True, help="Keep the archived and the harmful.")
@click.option("--min-score", type=float, help="Leave out weaker matches.")
@limit_option("matches", 10, MAX_PAGE)
@with_memory()
@json_option
def command(memory: Memory, query: str, limit: int, as_json: bool, **filters: Any) -> None:
    """Find the lessons that best match QUERY."""
    found = memory.search(query, limit=limit + 1, **filters)
    if as_json:
        print_json(Page(found[:limit], found[limit - 1].id if len(found) > limit else None))
        return
    for lesson in found[:limit]:
        click.echo(match_line(lesson))
    if not found:
        click.echo(f"No lesson of the project {memory.project!r} matches.")
        mention_other_projects(memory)


def match_line(lesson: ListedLesson) -> str:
    action = f"{styled_action(lesson.action)}  " if lesson.action else ""
    mark = f"  (may contradict {', '.join(lesson.contradicts)})" if lesson.contradicts else ""
    return f"{lesson.score:.2f}  {lesson.id}  {action}{flat(lesson.in_context)}{mark}"
