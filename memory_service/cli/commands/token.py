import time
from typing import TYPE_CHECKING

import click

from ..options import db_option, json_option, open_service, setting
from ..output import print_json

if TYPE_CHECKING:
    from memory_service.service.tokens import Right, Token, Tokens


@click.group("token")
def command() -> None:
    """Make, list and revoke access tokens. Once there is one, every request needs one."""


@command.command()
@setting("--project", help="The project that it opens.")
@click.option("--all-projects", is_flag=True, help="Every project, and /metrics.")
@click.option(
    "--right",
    type=click.Choice(["read", "write", "admin"]),
    default="write",
    show_default=True,
    help="write includes read; admin adds corrections and changes to metrics.",
)
@click.option("--agent", help="The only name under which it may write.")
@click.option("--note", default="", help="What it is for.")
@db_option()
def create(
    project: str | None, all_projects: bool, right: "Right", agent: str | None, note: str, db: str
) -> None:
    """Make a token, and print its secret, which is not kept."""
    from memory_service.service.tokens import POLL_SECONDS

    if all_projects == (project is not None):
        raise click.UsageError("Give either --project or --all-projects.")
    token, secret = _tokens(db, create=True).create(project, right, agent, note)
    if token.number == 1:
        time.sleep(2 * POLL_SECONDS)  # by when any server that was open has closed
        click.echo(
            "From now on, every request to a server on this database needs a token.", err=True
        )
    click.echo(f"Made {_described(token)}. Its secret is shown only this once:", err=True)
    click.echo(secret)


@command.command("list")
@db_option()
@json_option
def list_tokens(db: str, as_json: bool) -> None:
    """List the tokens, without their secrets."""
    from memory_service.ledger.log import as_datetime

    tokens = _tokens(db).all()
    if as_json:
        print_json([_as_json(token) for token in tokens])
        return
    for token in tokens:
        line = f"{_described(token)}, made {as_datetime(token.created):%Y-%m-%d}"
        if token.revoked:
            line += f", REVOKED {as_datetime(token.revoked):%Y-%m-%d}"
        click.echo(f"{line}. {token.note}".rstrip())
    if not tokens:
        click.echo("There are no tokens, so a server on this database serves loopback only.")


@command.command()
@click.argument("token", metavar="ID|SECRET")
@db_option()
def revoke(token: str, db: str) -> None:
    """Revoke a token. Every server refuses it from its next request."""
    click.echo(f"Revoked {_described(_tokens(db).revoke(token))}.")


def _tokens(db: str, *, create: bool = False) -> "Tokens":
    from memory_service.service.tokens import Tokens

    return Tokens(open_service(db, create=create).database)


def _described(token: "Token") -> str:
    agent = f", as the agent {token.agent}" if token.agent else ""
    return f"{token.id}: {token.right} on {token.project or 'all projects'}{agent}"


def _as_json(token: "Token") -> dict[str, object]:
    from memory_service.ledger.log import as_datetime

    plain = {field: getattr(token, field) for field in ("id", "project", "right", "agent", "note")}
    revoked = token.revoked and as_datetime(token.revoked)
    return plain | {"created": as_datetime(token.created), "revoked": revoked}
