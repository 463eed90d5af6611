from pathlib import Path
from typing import Any

import click

from lessonledger.wire.common import MAX_PAGE

from ..options import json_option, open_memory, place_options, project_option
from ..output import mention_other_projects

_FORMATS = ("text", "json", "markdown", "csv", "html")


@click.command("report")
@click.argument("text", required=False)
@click.option("--lesson", metavar="TEXT|ID", help="The same as TEXT.")
@click.option("--family", help="Pool one family of lessons.")
@click.option("--model", help="Only this model. By default each has a section.")
@click.option("--metric", help="Only this metric. By default each has a section.")
@click.option("--where", multiple=True, metavar="KEY:VALUE", help="Only under these conditions.")
@click.option("--by", metavar="agent|lesson|KEY", help="Add a breakdown.")
@click.option("--as-of", metavar="SEQ|TIME", help="The report as it was then.")
@click.option(
    "--limit", type=int, help="How many trials to list, largest first: 40, or 1,000 in CSV."
)
@click.option(
    "--format", "form", type=click.Choice(_FORMATS), help="By default from --output, else text."
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A file to write."
)
@place_options
@project_option
@json_option
def command(
    text: str | None,
    lesson: str | None,
    form: str | None,
    output: Path | None,
    db: str,
    url: str | None,
    project: str,
    as_json: bool,
    **question: Any,
) -> None:
    """Pool the evidence on a lesson, a family or the project. TEXT is a wording or an id."""
    from memory_service.web.documents import FORMATS

    if text and lesson:
        raise click.UsageError("Give TEXT or --lesson, not both.")
    if as_json and form not in (None, "json"):
        raise click.UsageError("Give --json or --format, not both.")
    form = "json" if as_json else form
    if form is None and output is not None:
        form = next(
            (n for n, each in FORMATS.items() if each.suffix == output.suffix.lower()), None
        )
        if form is None:
            raise click.UsageError(f"The name {output.name!r} implies no format; give --format.")
    memory = open_memory(db, url, project=project)
    if form == "csv" and question["limit"] is None:
        question["limit"] = MAX_PAGE
    report = memory.report(text or lesson, **question)
    if not report.groups:
        mention_other_projects(memory)
    document = FORMATS[form or "text"].write(report)
    if output is None:
        click.echo(document, nl=False)
        return
    try:
        # Without the mark, Excel reads a CSV file in the local code page.
        output.write_bytes(document.encode("utf-8-sig" if form == "csv" else "utf-8"))
    except OSError as error:
        raise click.FileError(str(output), error.strerror) from None
    click.echo(f"Wrote {output}.", err=True)
