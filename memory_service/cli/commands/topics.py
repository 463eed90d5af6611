import click

from lessonledger import Memory

from ..options import json_option, metric_option, setting, with_memory
from ..output import flat, mention_other_projects, print_json


@click.command("topics")
@setting("--model", help="Give the mean outcomes on this model alone.")
@metric_option
@with_memory()
@json_option
def command(memory: Memory, metric: str | None, as_json: bool) -> None:
    """List the kinds of task that episodes have had."""
    topics = memory.topics(metric=metric)
    if as_json:
        print_json(topics)
        return
    if not topics:
        click.echo(
            f"The project {memory.project!r} has no topics. They need episodes with a task, "
            "and an encoder."
        )
        mention_other_projects(memory)
        return
    click.echo(f"{'topic':>5}  {'episodes':>8}  {'mean':>8}  about")
    for topic in topics:
        mean = "" if topic.mean is None else f"{topic.mean:.3g}"
        example = f": “{flat(topic.examples[0])[:60]}”" if topic.examples else ""
        click.echo(f"{topic.id:>5}  {topic.episodes:>8,}  {mean:>8}  {flat(topic.label)}{example}")
