"""A Claude Code session as an episode, opened by one hook and reported by another."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import click
import msgspec

from lessonledger import InvalidInputError, NotFoundError, UnavailableError
from lessonledger.wire.episodes import EpisodeDetail

from . import checkout, child, delivery, judge
from .experiment import LONGEST_HOOK_OUTPUT, Experiment

_CLAUDE = re.compile(r"claude-[a-z0-9-]+?(?=-\d{8}|-v\d|-latest|[@\[]|$)")


class HookEvent(msgspec.Struct):
    hook_event_name: Literal["SessionStart", "SubagentStart", "SessionEnd"]
    session_id: str
    cwd: str
    transcript_path: str | None = None
    source: str = "startup"
    model: str | None = None

    @property
    def unit(self) -> str:
        return f"claude-code:{self.session_id}"

    @property
    def folder(self) -> Path:
        """The project, in the worktree that the agent is in: `cwd` may be any subfolder."""
        project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd)
        return checkout.counterpart(project, Path(self.cwd))

    @property
    def begins_a_conversation(self) -> bool:
        return self.hook_event_name == "SessionStart" and self.source in ("startup", "clear")


class _Message(msgspec.Struct):
    model: str = ""


class _TranscriptLine(msgspec.Struct):
    type: str
    message: _Message | None = None


def read_event(text: bytes) -> HookEvent:
    try:
        return msgspec.json.decode(text, type=HookEvent)
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            "--hook reads a SessionStart, SubagentStart or SessionEnd event as JSON on stdin: "
            f"{error}"
        ) from None


def pass_through(event: HookEvent) -> None:
    """Inside `run -- claude` the episode is already open, and `run` will report it."""
    lessons = os.environ.get(child.LESSONS, "")
    # `run` keeps within the limit unless it delivers the lessons in another way.
    if event.hook_event_name != "SessionEnd" and len(lessons) <= LONGEST_HOOK_OUTPUT:
        _give(event, lessons)


def handle(event: HookEvent, experiment: Experiment, place: Mapping[str, str | None]) -> None:
    """`place` is the `db`, `url` and `project` of the experiment's memory."""
    options = experiment.options.copy()
    options["unit"] = event.unit
    if _is_another_model(experiment.memory.model, event.model):
        options["model"] = _short_name(event.model)
    experiment = replace(experiment, options=options).within(LONGEST_HOOK_OUTPUT)
    if event.hook_event_name == "SessionEnd":
        _end(event, experiment, place)
    elif event.begins_a_conversation:
        delivery.refuse_blind_check(experiment.check or "")
        _give(event, child.lessons_text(experiment.open(event.folder)))
    elif event.source != "fork":  # which has its parent's lessons in context already
        _give(event, _same_lessons(event, experiment))


def _give(event: HookEvent, lessons: str) -> None:
    """Prints the lessons in the hook's format. Only SessionStart can use plain text."""
    if event.hook_event_name == "SessionStart":
        click.echo(lessons.encode(), nl=False)
    elif lessons:
        output = {"hookEventName": event.hook_event_name, "additionalContext": lessons}
        click.echo(msgspec.json.encode({"hookSpecificOutput": output}))


def _same_lessons(event: HookEvent, experiment: Experiment) -> str:
    """A conversation that began with no episode, as a fork does, gets the lessons in force."""
    memory, options = experiment.memory, experiment.options
    try:
        prompt = memory.get_episode(unit=event.unit).prompt
    except NotFoundError:
        prompt = memory.playbook(
            conditions=options.get("conditions"),
            max_chars=options.get("max_chars"),
            model=options.get("model"),
        ).prompt
    except UnavailableError:
        prompt = memory.episode(**options).prompt  # the last known lessons
    return prompt.lstrip("\n")


def _end(event: HookEvent, experiment: Experiment, place: Mapping[str, str | None]) -> None:
    assert experiment.check is not None
    episode = None
    try:
        episode = experiment.memory.get_episode(unit=event.unit)
    except NotFoundError:
        return  # a fork, or the start was refused or came before the hooks were set up
    except UnavailableError:
        pass  # the outbox will find out
    if episode and episode.status not in ("open", "expired"):
        return
    if reason := _why_no_task(event, experiment, episode):
        experiment.memory.discard_episode(reason, unit=event.unit)
        return
    # In a process of its own, which finishes even if Claude Code stops waiting for this one.
    order = judge.Order(experiment.check, str(event.folder), event.unit, dict(place))
    done = subprocess.run(
        [sys.executable, "-P", "-m", judge.__name__],
        input=msgspec.json.encode(order),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    if done.stderr:
        click.echo(done.stderr, nl=False, err=True)


def _why_no_task(
    event: HookEvent, experiment: Experiment, episode: EpisodeDetail | None
) -> str | None:
    """Why a session does not count, if so. That never depends on what the model said."""
    try:
        model = _first_to_answer(Path(event.transcript_path or ""))
    except OSError:
        # No transcript is written before the first prompt, nor in a script that turns them off.
        is_scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        began = episode.at.timestamp() if episode else None
        worked = began and checkout.changed_since(event.folder, began, experiment.database)
        return None if is_scripted or worked else "The session had no task."
    if model is None:
        return "The model never answered in this session."
    if episode and _is_another_model(episode.model, model):
        return f"The session was switched to {model} before its first task."
    return None


def _first_to_answer(transcript: Path) -> str | None:
    """The first model that answered.

    Claude Code's own errors come from a synthetic one, and are skipped.
    """
    with transcript.open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError):
                entry = msgspec.json.decode(line, type=_TranscriptLine)
                model = entry.message.model if entry.message else ""
                if entry.type == "assistant" and model != "<synthetic>":
                    return model
    return None


def _is_another_model(named: str | None, actual: str | None) -> bool:
    """Whether two names are clearly different models. An alias such as `sonnet` is not."""
    ours, theirs = _short_name(named), _short_name(actual)
    return bool(ours and theirs) and ours != theirs


def _short_name(model: str | None) -> str | None:
    """A model's name without a provider's prefix, a date or a size of context."""
    found = _CLAUDE.search((model or "").lower().replace(".", "-"))
    return found[0] if found else None
