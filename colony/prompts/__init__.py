"""What the model is told, as templates in this folder."""

import re
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    import jinja2


class Prompt(Struct, frozen=True):
    purpose: str
    """What it asks for, which is the name of its template if it has one."""
    system: str
    """The task's brief. It never changes in a run, so a provider can cache it."""
    user: str
    earlier: tuple[tuple[str, str], ...] = ()
    """The turns of a conversation before `user`, each as its role and its text."""
    stop: tuple[str, ...] = ()


def prompt(purpose: str, brief: str, **values: object) -> Prompt:
    return Prompt(purpose, brief, render(purpose, **values))


def render(name: str, **values: object) -> str:
    return _templates().get_template(f"{name}.md.j2").render(values).strip()


def _fenced(source: str, language: str) -> str:
    """In a fence that the code cannot close."""
    fence = "`" * max([2, *map(len, re.findall(r"`+", source))]) + "`"
    return f"{fence}{language}\n{source.strip()}\n{fence}"


@cache
def _templates() -> "jinja2.Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("colony", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters["fenced"] = _fenced
    return templates
