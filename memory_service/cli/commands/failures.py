import click

from lessonledger import Memory

from ..options import json_option, metric_option, setting, with_memory
from ..output import flat, mention_other_projects, print_json


@click.command("failures")
@setting("--model", help="Only the failures of this model.")
@metric_option
@with_memory()
@json_option
def command(memory: Memory, metric: str | None, as_json: bool) -> None:
    """List the kinds of failure, those that happen most lately first."""
    kinds = memory.failures(metric=metric)
    if as_json:
        print_json(kinds)
        return
    if not kinds:
        of = f" of {memory.model}" if memory.model else ""
        on = metric or "its main metric"
        click.echo(flat(f"The project {memory.project!r} has had no failure{of} on {on}."))
        mention_other_projects(memory)
        return
    click.echo(f"{'kind':>5}  {'times':>7}  {'lately':>6}  failure")
    for kind in kinds:
        times, against = kind.episodes or kind.observations, ", ".join(kind.lessons)
        lessons = f"  (against it: {against})" if against else ""
        click.echo(f"{kind.id:>5}  {times:>7,}  {kind.rate:>6.1%}  {flat(kind.label)}{lessons}")
