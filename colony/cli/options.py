"""An option for each setting, and errors without tracebacks."""

from collections.abc import Callable
from typing import Any, Final, Literal, TypeVar, get_args, get_origin

import click
from msgspec.structs import fields

from colony.errors import StopError
from colony.settings import Settings
from lessonledger import LedgerError

F = TypeVar("F", bound=Callable[..., Any])

MODEL_SETTINGS: Final = (
    *("llm", "model", "max_tokens", "temperature", "deadline", "budget", "price"),
    *("heed", "mistakes", "superstition"),
)
_HELP: Final = {
    "generations": "How many a colony breeds. Under merge, the default is 15.",
    "seed": "With the simulated model, the same seed gives the same run.",
    "task": "arena, matmul, gsm8k, games, or your own module:object.",
    "breeder": "How children are made.",
    "concurrency": "Children bred at once.",
    "arm": "How lessons are treated.",
    "trial_size": "Children in each arm of a science trial.",
    "trial_rule": "Science canonises on significantly fewer crashes, or on any fewer.",
    "memory": "A file, server or database to share. By default, a file in the folder.",
    "project": "The project in that memory.",
    "agent": "This colony's name in that memory.",
    "encoder": "Another encoder for an embedded memory, or none: only equal texts then merge.",
    "library": "Lift helpers from winners into a shared library.",
    "lineage": "Breed from children. Without it, only from the seeds.",
    "boldness": "How much the prompt asks to be changed.",
    "maps": "A promising child meets each opponent on twice this many; 0 is a smoke test alone.",
    "rules": "A rule of the arena, as NAME=VALUE. Repeatable.",
    "population": "Bots in a generation, under merge. A fifth survive.",
    "inheritance": "Under merge: from two parents, or as a control from one or none.",
    "words": "The most that a child inherits, under merge.",
    "inherit": "An earlier run's folder, whose best programs, tools and lessons to start with.",
    "data": "For gsm8k: a JSON Lines file of questions and answers.",
    "questions": "How many of them score each agent.",
    "unseen": "How many others the winners are asked at the end.",
    "inner": "Children between rewrites of the orchestrator's instructions; 0 for none.",
    "agent_seconds": "An agent's time for one question, apart from waiting for the model.",
    "llm": "An OpenAI-compatible URL, such as http://127.0.0.1:8000/v1. Key: COLONY_API_KEY.",
    "model": "The model's name at that URL.",
    "max_tokens": "The longest reply.",
    "temperature": "Sent only if given.",
    "deadline": "Seconds for one model call, with its retries.",
    "budget": "Stop before passing this, as in 2.50usd or 300calls.",
    "price": "Dollars for a million tokens, as INPUT,OUTPUT[,CACHED[,CACHE_WRITE]].",
    "heed": "How often the simulated model follows a lesson.",
    "mistakes": "The share of its children that have a mistake, with no lessons.",
    "superstition": "The share of its lessons that are wrong.",
}


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (OSError, ValueError, LedgerError, StopError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. The same command resumes.", err=True)
            ctx.exit(130)


workers_option = click.option(
    "--workers", type=click.IntRange(1, 256), help="Processes.  [default: one a core]"
)


def experiment_options(command: F) -> F:
    """Where an experiment's colonies run, and where they keep what they share."""
    memory = "The server, database or file to share.  [default: a file in the folder]"
    command = click.option("--scheduler", help="A Dask scheduler to run colonies on.")(command)
    return click.option("--memory", help=memory)(workers_option(command))


def setting_options(*names: str, **defaults: object) -> Callable[[F], F]:
    """Options for these settings, or for all. One that is not given is None, or empty.

    `defaults` are shown in the help, for a command whose own differ from those of `Settings`.
    """

    def decorate(command: F) -> F:
        for field in reversed(fields(Settings)):
            if field.name in names or not names:
                default = defaults.get(field.name, getattr(Settings(), field.name))
                command = _option(field.name, field.type, default)(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, {})}


def _option(name: str, kind: Any, default: object) -> Callable[[F], F]:
    flag = f"--{name.replace('_', '-')}"
    text = _HELP[name] + ("" if default in (None, {}) else f"  [default: {default}]")
    if name == "rules":
        return click.option("--rule", name, multiple=True, callback=_rules, help=text)
    if name == "price":
        return click.option(flag, callback=_numbers, help=text)
    if kind is bool:
        return click.option(f"{flag}/--no-{name}", default=None, help=text)
    if get_origin(kind) is Literal:
        return click.option(flag, type=click.Choice(get_args(kind)), help=text)
    plain = float if name == "temperature" else str if default is None else type(default)
    return click.option(flag, type=plain, help=text)


def _rules(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    pairs = (text.partition("=") for text in texts)
    return {name.replace("-", "_"): _number(value) for name, _, value in pairs}


def _numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float] | None:
    return None if text is None else [_number(each) for each in text.split(",")]


def _number(text: str) -> float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a number") from None
