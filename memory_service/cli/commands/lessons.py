from typing import Any, get_args

import click

from lessonledger import Lesson, Memory
from lessonledger.wire.common import Action, Page
from lessonledger.wire.lessons import LessonDetail

from ..options import json_option, limit_option, on_one_model, setting, with_memory
from ..output import mention_other_projects, one_line, print_decision, print_json

_FLAGS = ("pinned", "incumbent", "archived", "awaits_approval")


@click.command("lessons")
@setting("--model", help="Decide on this model. By default, on each that has evidence.")
@setting("--metric", help="Only this metric.")
@click.option("--action", type=click.Choice(get_args(Action)), help="Only these, on one model.")
@click.option("--family", help="Only this family.")
@limit_option("lessons", 100)
@with_memory()
@json_option
def command(
    memory: Memory,
    metric: str | None,
    action: Action | None,
    family: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """List the lessons, with what the evidence says about each."""
    found: list[Any]
    if action:
        memory = on_one_model(memory)
    if memory.model:
        found = memory.decisions(action=action, family=family, metric=metric, limit=limit + 1)
        lessons = [Lesson(str(each.lesson), each.text, context=each.context) for each in found]
    else:
        lessons = found = list(map(memory.lesson, memory.lessons(family=family, limit=limit + 1)))
    if as_json:
        print_json(Page(found[:limit], lessons[limit - 1].id if len(found) > limit else None))
        return
    for lesson, answer in zip(lessons[:limit], found, strict=False):
        if isinstance(lesson, LessonDetail):
            _print_on_every_model(lesson, metric)
        else:
            click.echo(one_line(lesson))
            print_decision(answer, indent="  ")
    if len(found) > limit:
        click.echo("There are more. Raise --limit to see them.")
    elif not found:
        such = " such" if action or family else ""
        click.echo(f"The project {memory.project!r} has no{such} lessons.")
        mention_other_projects(memory)


def _print_on_every_model(lesson: LessonDetail, metric: str | None) -> None:
    flags = ", ".join(flag.replace("_", " ") for flag in _FLAGS if getattr(lesson, flag))
    click.echo(one_line(lesson) + (flags and f"  ({flags})"))
    if lesson.proposed:
        click.echo(f"  Awaiting approval: {str(lesson.proposed)[1:-1]}")
    decisions = [each for each in lesson.decisions if metric in (None, each.metric)]
    for decision in decisions:
        print_decision(decision, indent="  ")
    if not decisions:
        click.echo("  No evidence yet.")
