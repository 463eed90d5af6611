"""A Claude Code session as an episode, opened by one hook and reported by another."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click
import msgspec

from lessonledger import InvalidInputError, Memory, NotFoundError, UnavailableError

from . import child
from .experiment import Experiment

# Past this, Claude Code shows the model only the beginning of what a hook prints.
_LONGEST_OUTPUT = 10_000


class HookEvent(msgspec.Struct):
    hook_event_name: Literal["SessionStart", "SessionEnd"]
    session_id: str
    cwd: str

    @property
    def unit(self) -> str:
        return f"claude-code:{self.session_id}"

    @property
    def project_folder(self) -> Path:
        """`cwd` is wherever the agent last went."""
        return Path(os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd)


def read_event(text: bytes) -> HookEvent:
    try:
        return msgspec.json.decode(text, type=HookEvent)
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            f"--hook reads a SessionStart or SessionEnd event as JSON on stdin: {error}"
        ) from None


def pass_through(event: HookEvent, lessons: str) -> None:
    """Inside `run -- claude` the episode is already open, and `run` will report it."""
    if event.hook_event_name == "SessionStart":
        if len(lessons) > _LONGEST_OUTPUT:
            raise InvalidInputError(
                f"A hook can give {_LONGEST_OUTPUT:,} characters, and the lessons take "
                f"{len(lessons):,}. Give them with `run --file CLAUDE.local.md` instead"
            )
        click.echo(lessons.encode(), nl=False)


def handle(event: HookEvent, experiment: Experiment) -> None:
    if event.hook_event_name == "SessionStart":
        _start(event, experiment)
    else:
        _end(event, experiment)


def _start(event: HookEvent, experiment: Experiment) -> None:
    """It comes again after each resume and compaction, and the unit keeps the lessons the same."""
    options = experiment.options.copy()
    options["unit"] = event.unit
    options["max_chars"] = min(options.get("max_chars") or _LONGEST_OUTPUT, _LONGEST_OUTPUT)
    episode = replace(experiment, options=options).open(event.project_folder)
    click.echo(child.lessons_text(episode).encode(), nl=False)


def _end(event: HookEvent, experiment: Experiment) -> None:
    assert experiment.check is not None
    if _awaits_outcome(experiment.memory, event.unit):
        folder = event.project_folder
        status = child.exit_status(experiment.check, folder=folder, output=subprocess.DEVNULL)
        experiment.memory.report_outcome(status == 0, unit=event.unit)


def _awaits_outcome(memory: Memory, unit: str) -> bool:
    try:
        return memory.get_episode(unit=unit).status in ("open", "expired")
    except NotFoundError:
        return False  # the start was refused, or came before the hooks were set up
    except UnavailableError:
        return True  # the outbox will find out
