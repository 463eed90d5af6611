from typing import Any

import click

from lessonledger import Memory

from ..options import conditions_option, json_option, metric_option, setting, with_memory
from ..output import mention_other_projects, print_json


@click.command("playbook")
@setting("--model", required=True, help="The model that will follow it.")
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

    playbook, project, model = memory.playbook(**query), memory.project, str(memory.model)
    if as_json:
        print_json(playbook)
        return
    # As bytes, so that the file is UTF-8 whatever the terminal's encoding.
    click.echo(as_markdown(model, playbook.lessons).encode(), nl=False)
    if not playbook.lessons:
        click.echo(f"No lesson of {project!r} is pinned, incumbent or proven on {model}.", err=True)
        mention_other_projects(memory)
