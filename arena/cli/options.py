"""What the commands share: bots, tools and rules as arguments, and errors without tracebacks."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from arena import BASELINES, RULE_BOUNDS, Bot, Rules, Tool


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            raise click.ClickException(str(error)) from error


def find_bot(name: str, tools: tuple[Tool, ...]) -> Bot:
    """A baseline, or the bot in a file. `./hunter` is a file, and `hunter` the baseline."""
    if name in BASELINES:
        return BASELINES[name]
    if not Path(name).exists():
        raise click.UsageError(f"{name} is neither a file nor a baseline ({', '.join(BASELINES)})")
    return Bot.from_file(name, tools)


def refuse_overwriting(output: Path, inputs: Iterable[str | Path]) -> None:
    if output.exists() and any(Path(each).exists() and output.samefile(each) for each in inputs):
        raise click.UsageError(f"writing {output} would destroy an input; choose another name")


def _read_rules(ctx: click.Context, param: click.Parameter, settings: Sequence[str]) -> Rules:
    values: dict[str, Any] = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        name = name.replace("-", "_")
        if name not in RULE_BOUNDS:
            raise click.BadParameter(f"{name} is not one of: {', '.join(RULE_BOUNDS)}")
        number = click.INT if isinstance(RULE_BOUNDS[name][0], int) else click.FLOAT
        values[name] = number(text, param, ctx)
    return Rules(**values)


def _read_tools(
    ctx: click.Context, param: click.Parameter, folder: Path | None
) -> tuple[Tool, ...]:
    return tuple(map(Tool.from_file, sorted(folder.glob("*.js")))) if folder else ()


rules_option = click.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_read_rules,
    help="Change a rule, such as hp=5. May be repeated.",
)
tools_option = click.option(
    "--lib",
    "tools",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    callback=_read_tools,
    help="A folder of tools for the bots in files: NAME.js becomes lib.NAME.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
