"""The options that commands share, and the memory that they lead to."""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from lessonledger import Memory
from lessonledger.wire.common import ANONYMOUS, parse_where
from memory_service.settings import PREFIX

from .output import mention_other_projects, printable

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


def agent_option(command: F) -> F:
    return setting("--agent", default=ANONYMOUS, help="The name that is put in the log.")(command)


def metric_option(command: F) -> F:
    return setting("--metric", help="By default the project's only one, else success.")(command)


def model_option(command: F) -> F:
    """For a command that passes its memory through `on_one_model`."""
    return setting("--model", help="By default the project's only one.")(command)


def on_one_model(memory: Memory) -> Memory:
    """The memory on the model that was named, or else on the only one that its project has."""
    if memory.model is not None:
        return memory
    models = memory.models()
    if len(models) == 1:
        return memory.using(model=models[0])
    if not models:
        mention_other_projects(memory)
    has = printable(", ".join(models[:20])) or "tested no model yet"
    raise click.UsageError(f"Give --model. The project {memory.project!r} has {has}.")


def limit_option(things: str, default: int, most: int | None = None) -> Callable[[F], F]:
    help = f"The most {things} to show."
    limits = click.IntRange(1, most)
    return click.option("--limit", default=default, type=limits, show_default=True, help=help)


def conditions_option(*names: str, help: str) -> Callable[[F], F]:
    """KEY:VALUE, any number of times. The command gets a dict."""

    def parse(_context: click.Context, _option: object, terms: tuple[str, ...]) -> dict[str, str]:
        try:
            return parse_where(list(terms))
        except ValueError as error:
            raise click.BadParameter(str(error).replace("`where` ", "it ")) from None

    return click.option(*names, multiple=True, metavar="KEY:VALUE", callback=parse, help=help)


def slice_options(command: F) -> F:
    as_of = click.option("--as-of", metavar="SEQ|TIME", help="The answer as it was then.")
    return conditions_option("--where", help="Ask about these conditions.")(as_of(command))


def with_memory(*, create: bool = False) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds `--db`, `--url` and `--project`, and gives the command the memory that they name.

    The memory takes the command's `--agent` and `--model` too, if it has them.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(db: str, url: str | None, **values: Any) -> None:
            who = {name: values.pop(name) for name in {"project", "agent", "model"} & set(values)}
            command(open_memory(db, url, create=create, **who), **values)

        return place_options(project_option(run))

    return decorate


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
    """Opens the memory until the command ends. Only commands that write may `create` one.

    Only commands for agents use an `outbox`, since a person wants an error if the server is away.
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
