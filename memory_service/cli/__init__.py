"""The `lessonledger` command. Each module of `commands` is one subcommand, imported when run."""

import atexit
import gc
import importlib
import pkgutil
from typing import Any, cast

import click

from lessonledger.errors import LedgerError

from . import commands

_SHORTCUTS = ("pin", "archive")
"""The corrections that are made so often that `correct` may be left out."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = (each.name.rstrip("_") for each in pkgutil.iter_modules(commands.__path__))
        return sorted((*modules, *_SHORTCUTS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        if cmd_name in _SHORTCUTS:
            return cast(click.Command, _load("correct").commands[cmd_name])
        command: click.Command = _load("import_" if cmd_name == "import" else cmd_name)
        command.short_help = (command.help or "").partition("\n")[0]  # or click cuts it short
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            raise click.ClickException(error.detail) from None


def _load(module: str) -> Any:
    return importlib.import_module(f"{commands.__name__}.{module}").command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lessonledger")
def main() -> None:
    """A memory for AI agents that keeps every lesson, and acts on those the evidence supports."""
    # Collecting garbage during imports, and again at exit, is slow and finds nothing.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
