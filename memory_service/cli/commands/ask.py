from typing import Any

import click

from lessonledger import Memory

from ..options import (
    json_option,
    metric_option,
    model_option,
    on_one_model,
    slice_options,
    with_memory,
)
from ..output import (
    flat,
    mention_other_projects,
    print_decision,
    print_json,
    printable,
    styled_action,
)
from .search import match_line

_NEAR = 0.3


@click.command("ask")
@click.argument("text")
@model_option
@metric_option
@click.option("--task", help="Answer for tasks like this one.")
@click.option("--topic", type=int, help="Answer for this topic, by its id in `topics`.")
@slice_options
@click.option("--strict", is_flag=True, help="Act only on the lesson's own proof.")
@with_memory()
@json_option
def command(memory: Memory, text: str, metric: str | None, as_json: bool, **question: Any) -> None:
    """Should a model act on a lesson yet?

    TEXT is its wording or its id.
    """
    memory = on_one_model(memory)
    decision = memory.should_act(text, metric=metric, **question)
    if as_json:
        print_json(decision)
        return
    print_decision(decision)
    for each in decision.segments:
        name = each.partition if each.topic is None else f"topic {each.topic}"
        place = f"{styled_action(each.action)}  {flat(name)}: {flat(each.label)}"
        click.echo(f"  {place}  ({min(each.belief, 0.99):.0%} likely to help)")
    if decision.other_models:
        others = ", ".join(f"{other.model}: {other.action}" for other in decision.other_models)
        click.echo(f"On other models: {printable(others)}.")
    if decision.lesson is None:
        click.echo(f"The project {memory.project!r} has no lesson with this wording.")
        mention_other_projects(memory)
        nearest = memory.search(
            text, metric=metric, all_scopes=True, include_avoided=True, min_score=_NEAR, limit=3
        )
        if nearest:
            click.echo("The nearest are:")
        for lesson in nearest:
            click.echo(f"  {match_line(lesson)}")
