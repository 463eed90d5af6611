"""Printing for people and for programs."""

import re

import click
import msgspec

from lessonledger import Decision, Lesson, Memory

_COLOURS = {"act": "green", "avoid": "red", "trial": "yellow", "inert": None}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def flat(text: str) -> str:
    return printable(" ".join(text.split()))


def one_line(lesson: Lesson) -> str:
    return f"{lesson.id}  {flat(lesson.in_context)}"


def styled_action(action: str) -> str:
    return click.style(action, fg=_COLOURS[action], bold=True)


def print_json(answer: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(answer)))


def print_decision(decision: Decision, indent: str = "") -> None:
    click.echo(f"{indent}{styled_action(decision.action)}: {printable(decision.reason)}")


def mention_other_projects(memory: Memory) -> None:
    """Lists the projects after an empty answer, which often means a forgotten `--project`."""
    if (known := memory.projects()) and memory.project not in known:
        hint = f"Give --project one of: {', '.join(known[:20])}."
        click.echo(f"There is no project {memory.project!r}. {hint}", err=True)
