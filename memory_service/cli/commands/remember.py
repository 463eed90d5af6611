from typing import Any

import click

from lessonledger import Memory

from ..options import agent_option, conditions_option, json_option, setting, with_memory
from ..output import one_line, print_json

_RELATIONS = {"likely_same": "May be the same as", "contradicts": "May contradict"}


@click.command("remember")
@click.argument("text")
@click.option("--any-task", is_flag=True, help="It bears on every task, not only on similar ones.")
@click.option("--incumbent", is_flag=True, help="You already rely on it, so seldom withhold it.")
@click.option("--example", "examples", multiple=True, help="A task that it is meant for.")
@click.option(
    "--prevents",
    metavar="KIND|TEXT",
    callback=lambda _context, _option, text: int(text) if text and text.isdecimal() else text,
    help="The failure that it is against: its number in `failures`, or its words.",
)
@click.option("--family", help="A group of lessons that pool their evidence.")
@click.option("--tag", "tags", multiple=True, help="A label to find it by.")
@conditions_option("--scope", help="Use it only under this condition.")
@setting("--model", help="The model that it was learned on.")
@agent_option
@with_memory(create=True)
@json_option
def command(memory: Memory, text: str, as_json: bool, **fields: Any) -> None:
    """Keep a lesson, to be tested."""
    lesson = memory.remember(text, **fields)
    if as_json:
        print_json(lesson)
        return
    click.echo(f"{'Already known as' if lesson.duplicate else 'Kept as'} {one_line(lesson)}")
    for other in lesson.related:
        click.echo(f"{_RELATIONS.get(other.relation, 'Similar to')} {one_line(other)}")
