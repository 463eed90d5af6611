"""The `lessonledger` command. Each module of `commands` is one subcommand, imported when run."""

import importlib
import pkgutil
from typing import Any

import click

from lessonledger.errors import LedgerError

from . import commands


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(each.name.rstrip("_") for each in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"{commands.__name__}.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            raise click.ClickException(error.detail) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lessonledger")
def main() -> None:
    """A memory for AI agents that keeps every lesson, and acts on those the evidence supports."""
