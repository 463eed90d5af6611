import click

from lessonledger import Memory
from lessonledger.wire.common import MAX_PAGE
from lessonledger.wire.duplicates import Duplicate

from ..options import agent_option, json_option, limit_option, with_memory
from ..output import one_line, print_json

_REASON = "Reviewed with `lessonledger duplicates`."
_QUESTIONS = {
    "likely_same": ("The same advice?", ["y", "n"]),
    "contradicts": ("Which holds?", ["first", "second", "both"]),
}


@click.command("duplicates")
@click.option("--review", is_flag=True, help="Ask about each pair, and record the answers.")
@limit_option("pairs", 100, MAX_PAGE)
@agent_option
@with_memory()
@json_option
def command(memory: Memory, review: bool, limit: int, as_json: bool) -> None:
    """List the pairs of lessons that may be the same advice, or contradict."""
    if review and as_json:
        raise click.UsageError("Give --review or --json, not both.")
    page = memory.duplicate_page(limit=limit)
    if as_json:
        print_json(page)
    elif not page.items:
        click.echo(f"No duplicates are waiting in the project {memory.project!r}.")
    elif review:
        _review(memory, limit)
    else:
        for pair in page.items:
            _show(pair)
        more = " More are waiting." if page.next else ""
        click.echo(f"Settle these with --review.{more}")


def _show(pair: Duplicate) -> None:
    mark = "These may contradict:\n" if pair.relation == "contradicts" else ""
    click.echo(f"{mark}{one_line(pair.into)}\n{one_line(pair.lesson)}\n")


def _settle(memory: Memory, pair: Duplicate) -> bool:
    """Returns whether to go on."""
    question, rulings = _QUESTIONS[pair.relation]
    choices = click.Choice([*rulings, "skip", "quit"], case_sensitive=False)
    answer = click.prompt(question, type=choices, default="skip")
    if answer == "y":
        memory.merge(pair.lesson, pair.into, _REASON)
    elif answer in ("n", "both"):
        memory.correct("distinct", _REASON, lesson=pair.lesson, other=pair.into)
    elif answer == "first":
        memory.archive(pair.lesson, _REASON, by=pair.into)
    elif answer == "second":
        memory.archive(pair.into, _REASON, by=pair.lesson)
    return bool(answer != "quit")


def _review(memory: Memory, limit: int) -> None:
    after = None
    for _ in range(limit):
        page = memory.duplicate_page(limit=1, after=after)  # a merge changes which still wait
        for pair in page.items:
            _show(pair)
            if not _settle(memory, pair):
                return
        if (after := page.next) is None:
            return
