"""One subcommand for each kind of correction, made from its fields."""

from typing import Any, get_args

import click
from msgspec import structs

from lessonledger import Memory
from lessonledger.methods.corrections import NO_REASON
from lessonledger.wire.corrections import BaseCorrection, Correction

from ..options import agent_option, with_memory

_TYPES = {"seq": int, "share": float}
_OPTION_HELP = {
    "by": "The lesson that supersedes it.",
    "lesson": "Only this lesson.",
    "model": "Only this model.",
    "follows": "The old model, from whose findings --model starts.",
}


@click.group("correct")
def command() -> None:
    """Correct the record by adding to it: retract, merge, retest and more.

    Name a lesson by its id or its text. `correct retract` undoes any correction.
    """


def _subcommand(correction: type[BaseCorrection]) -> click.Command:
    kind = str(correction.__struct_config__.tag)

    @click.option("--reason", default=NO_REASON, help="Kept in the log.")
    @agent_option
    @with_memory()
    def run(memory: Memory, **fields: Any) -> None:
        seq = memory.correct(kind, model=memory.model, **fields).seq
        click.echo(f"Recorded as event {seq}. `lessonledger correct retract {seq}` undoes it.")

    summary = correction.__doc__
    subcommand = click.command(kind.replace("_", "-"), help=summary, short_help=summary)(run)
    subcommand.params[:0] = [
        click.Argument([field.name], type=_TYPES.get(field.name, str))
        if field.required
        else click.Option([f"--{field.name}"], help=_OPTION_HELP[field.name])
        for field in structs.fields(correction)
        if field.name not in BaseCorrection.__struct_fields__
    ]
    return subcommand


for _each in get_args(Correction):
    command.add_command(_subcommand(_each))
