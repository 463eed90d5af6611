"""The options that commands share, and the memory that they lead to."""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from lessonledger import Memory
from memory_service.settings import PREFIX

if TYPE_CHECKING:
    from memory_service.service import Service

F = TypeVar("F", bound=Callable[..., Any])


def setting(flag: str, *names: str, **options: Any) -> Callable[[F], F]:
    """An option that may also be given as a LESSONLEDGER_* variable."""
    variable = PREFIX + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(
        flag, *names, envvar=variable, show_envvar=True, show_default=True, **options
    )


def db_option(default: str = "memory.db") -> Callable[[F], F]:
    return setting(
        "--db", default=default, metavar="FILE|URL", help="A file or a postgresql:// URL."
    )


def place_options(command: F) -> F:
    """`--db` or `--url`, for a command that works on either."""
    url = setting("--url", metavar="URL", help="A running server, instead of --db.")
    return db_option()(url(command))


def project_option(command: F) -> F:
    return setting("--project", default="default", help="The project.")(command)


def projects_option(command: F) -> F:
    return setting("--project", help="One project, instead of all.")(command)


def json_option(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print the HTTP answer.")(command)


def chosen_url(url: str | None) -> str | None:
    """A `--db` that was typed outranks a URL from the environment."""
    source = click.get_current_context().get_parameter_source
    if url and source("db") is ParameterSource.COMMANDLINE:
        if source("url") is ParameterSource.COMMANDLINE:
            raise click.UsageError("Give --db or --url, not both.")
        return None
    return url


def open_memory(
    db: str, url: str | None, *, create: bool = False, outbox: bool = False, **who: Any
) -> Memory:
    """Closed when the command ends. Only commands that write may `create` a database.

    A person wants a plain error from a server that is away; only those for agents use an `outbox`.
    """
    url = chosen_url(url)
    memory = Memory(url, outbox=outbox, **who) if url else Memory.open(db, create=create, **who)
    return click.get_current_context().with_resource(memory)


def open_service(db: str, *, create: bool = False) -> "Service":
    from memory_service import bootstrap

    service = bootstrap.open_service(db, create=create)
    return click.get_current_context().with_resource(closing(service))


def chosen_projects(known: list[str], project: str | None) -> list[str]:
    if project is not None and project not in known:
        raise click.ClickException(
            f"There is no project {project!r}. There are: {', '.join(known[:20]) or 'none yet'}."
        )
    return known if project is None else [project]
