import click

from ..options import json_option, open_memory, place_options, project_option, setting
from ..output import print_decision, print_json, printable
from .search import lesson_line

_NEAR = 0.3


@click.command("ask")
@click.argument("text")
@setting("--model", required=True, help="The model that would get the lesson.")
@setting("--metric", help="By default the project's only one, else success.")
@click.option("--where", multiple=True, metavar="KEY:VALUE", help="Ask about these conditions.")
@click.option("--as-of", metavar="SEQ|TIME", help="The answer as it was then.")
@click.option("--strict", is_flag=True, help="Act only on the lesson's own proof.")
@place_options
@project_option
@json_option
def command(
    text: str,
    model: str,
    metric: str | None,
    where: tuple[str, ...],
    as_of: str | None,
    strict: bool,
    db: str,
    url: str | None,
    project: str,
    as_json: bool,
) -> None:
    """Should a model act on a lesson yet? TEXT is its wording or its id."""
    memory = open_memory(db, url, project=project, model=model)
    decision = memory.should_act(text, metric=metric, where=where, as_of=as_of, strict=strict)
    if as_json:
        print_json(decision)
        return
    print_decision(decision)
    if decision.other_models:
        others = ", ".join(f"{other.model}: {other.action}" for other in decision.other_models)
        click.echo(f"On other models: {printable(others)}.")
    if decision.lesson is None:
        click.echo(f"The project {project!r} has no lesson with this wording.")
        nearest = memory.search(
            text, metric=metric, all_scopes=True, include_avoided=True, min_score=_NEAR, limit=3
        )
        if nearest:
            click.echo("The nearest are:")
        for lesson in nearest:
            click.echo(f"  {lesson_line(lesson)}")
