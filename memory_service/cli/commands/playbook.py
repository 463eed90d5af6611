from typing import Any

import click

from lessonledger import Memory
from lessonledger.wire.common import MAX_PAGE

from ..options import (
    conditions_option,
    json_option,
    metric_option,
    model_option,
    on_one_model,
    with_memory,
)
from ..output import mention_other_projects, print_json, printable

_LIKELY = 0.8


@click.command("playbook")
@model_option
@metric_option
@click.option("--family", help="Of the proven lessons, only this family's.")
@click.option("--task", help="Only what suits tasks like this one.")
@click.option("--topic", type=int, help="Only what suits this topic, by its id in `topics`.")
@conditions_option("--where", help="Add lessons with this scope, or proven under it.")
@click.option("--max-chars", type=int, help="Leave out the weakest proven lessons to fit.")
@click.option("--strict", is_flag=True, help="Only lessons with proof of their own.")
@with_memory()
@json_option
def command(memory: Memory, as_json: bool, **query: Any) -> None:
    """Print what a model should follow now, as Markdown for an AGENTS.md."""
    from memory_service.transfer.playbook_file import as_markdown

    memory = on_one_model(memory)
    playbook = memory.playbook(**query)
    if as_json:
        print_json(playbook)
        return
    # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
    click.echo(as_markdown(str(memory.model), playbook.lessons).encode(), nl=False)
    if not playbook.lessons:
        click.echo(printable(_why_empty(memory, query["metric"])), err=True)
        mention_other_projects(memory)


def _why_empty(memory: Memory, metric: str | None) -> str:
    said = f"No lesson of {memory.project!r} is pinned, incumbent or proven on {memory.model}."
    undecided = memory.decisions(action="trial", metric=metric, limit=MAX_PAGE)
    if not undecided:
        return said
    likely = sum(
        max([each.belief, *(part.belief for part in each.segments)]) >= _LIKELY
        for each in undecided
    )
    believed = f" Believed to help, but not proven yet: {likely:,}." if likely else ""
    return (
        f"{said}{believed} Episodes give the promising lessons without waiting for proof. "
        "`lessonledger lessons --action trial` shows how far each has come."
    )
