import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import click

from lessonledger import Memory
from lessonledger.wire.common import Page

from ..options import json_option, with_memory
from ..output import flat, mention_other_projects, print_json, printable

_AGO = re.compile(r"(\d{1,4})([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}


@click.command("digest")
@click.option(
    "--since", metavar="AGO|TIME", help="Such as 12h, 2w or 2027-01-31. By default, a week ago."
)
@click.option("--after", type=click.IntRange(min=0), metavar="SEQ", help="Begin after this event.")
@click.option("--model", "only", metavar="MODEL", help="Only this model.")
@click.option("--metric", help="Only this metric.")
@with_memory()
@json_option
def command(
    memory: Memory,
    since: str | None,
    after: int | None,
    only: str | None,
    metric: str | None,
    as_json: bool,
) -> None:
    """Say which decisions have changed lately."""
    from memory_service.evidence.reasons import counted
    from memory_service.web.figures import cut
    from memory_service.web.news import headline

    if ago := _AGO.fullmatch(since or ("1w" if after is None else "")):
        start = datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
        since = f"{start:%Y-%m-%dT%H:%MZ}"
    changes = memory.changes(after=after or 0, since=since, model=only, metric=metric)
    if as_json:
        print_json(Page(changes, None))
        return
    span = f"since {since}" if since else f"after event {after}"
    count = counted(len(changes), "change") if changes else "no change"
    click.echo(printable(f"{memory.project}, {span}: {count} of decision."))
    groups: dict[str, list[str]] = {}
    # Near the bar an action can go back and forth, so each is told once, as it ended.
    times = Counter((each.lesson, each.model, each.metric) for each in changes)
    for key, change in {(each.lesson, each.model, each.metric): each for each in changes}.items():
        title = f"{headline(change)} on {change.model} ({change.metric})"
        line = f"{change.at:%Y-%m-%d}  {change.lesson}  {cut(flat(change.text), 200)}"
        again = f" (the last of {times[key]} changes)" * (times[key] > 1)
        groups.setdefault(title, []).append(line + again)
    for title, lines in groups.items():
        click.secho(f"\n{printable(title)}", bold=True)
        click.echo("\n".join(f"  {line}" for line in lines))
    if not changes:
        mention_other_projects(memory)
