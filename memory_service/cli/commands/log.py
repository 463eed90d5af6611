import json

import click

from lessonledger import Memory
from lessonledger.wire.common import Page
from lessonledger.wire.events import Event

from ..options import json_option, limit_option, with_memory
from ..output import mention_other_projects, print_json, printable

_LEFT_OUT = ("seq", "at", "kind", "key", "hash")
_WIDTH = 200


@click.command("log")
@click.option("--lesson", metavar="TEXT|ID", help="Only the events about this one, from its first.")
@click.option("--after", type=click.IntRange(min=0), metavar="SEQ", help="Begin after this event.")
@limit_option("events", 20)
@with_memory()
@json_option
def command(
    memory: Memory, lesson: str | None, after: int | None, limit: int, as_json: bool
) -> None:
    """Show the latest events, with the numbers that `correct retract` takes."""
    if after is None and lesson is None:
        sizes = {end.project: end.events for end in memory.chain_ends()}
        after = max(0, sizes.get(memory.project, 0) - limit)
    events = memory.events(after=after or 0, lesson=lesson, limit=limit + 1)
    page = Page(events[:limit], events[limit - 1]["seq"] if len(events) > limit else None)
    if as_json:
        print_json(page)
        return
    for event in page.items:
        click.echo(printable(_line(event)))
    if page.next:
        click.echo(f"There are more. See them with --after {page.next}.")
    elif not events:
        click.echo(f"The project {memory.project!r} has no such events.")
        mention_other_projects(memory)


def _line(event: Event) -> str:
    fields = (
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in event.items()
        if name not in _LEFT_OUT and value not in (None, "", [], {})
    )
    line = f"{event['seq']}  {event['at'][:19]}Z  {event['kind']}  {' '.join(fields)}"
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"
