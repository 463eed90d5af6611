import click

from lessonledger import Memory

from ..options import (
    agent_option,
    json_option,
    metric_option,
    model_option,
    on_one_model,
    with_memory,
)
from ..output import flat, print_json
from ..reflecting import chat_model, llm_options


@click.command("reflect")
@model_option
@llm_options
@click.option(
    "--limit", type=click.IntRange(min=0), default=3, show_default=True, help="The most calls."
)
@click.option("--context", default="", help="Whatever else the writer should know.")
@metric_option
@agent_option
@with_memory()
@json_option
def command(
    memory: Memory,
    llm: str | None,
    llm_model: str | None,
    limit: int,
    context: str,
    metric: str | None,
    as_json: bool,
) -> None:
    """Have a language model write lessons against the commonest failures."""
    memory = on_one_model(memory)
    asked: list[str] = []
    with chat_model(llm, llm_model or str(memory.model)) as chat:

        def ask(prompt: str) -> str:
            asked.append(prompt)
            return chat(prompt)

        lessons = memory.reflect(ask, limit=limit, context=context, metric=metric)
    if as_json:
        print_json(lessons)
        return
    for lesson in lessons:
        known = "  (already known)" if lesson.duplicate else ""
        click.echo(f"{lesson.id}  {flat(lesson.text)}{known}")
    if not asked:
        click.echo(
            f"No failure of {memory.model} is due. A kind must have come several times, with no "
            "lesson at work against it. `lessonledger failures` lists them."
        )
    elif not lessons:
        click.echo("The model saw no lesson to write. It will be asked again after more failures.")
