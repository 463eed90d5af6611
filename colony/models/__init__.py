"""Language models, real and simulated, behind one meter."""

from typing import Protocol

from msgspec import Struct

from colony.prompts import Prompt


class Usage(Struct, frozen=True):
    """Tokens as the provider reported them. `cached` is part of `input`, and None if unsaid."""

    input: int
    output: int
    cached: int | None = None


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    usage: Usage | None = None
    problem: str | None = None
    """Why the reply is of no use, though it may have been paid for."""


class Model(Protocol):
    def complete(self, prompt: Prompt, key: str) -> Reply:
        """`key` names the call. Raises NoReplyError if nothing came, StopError if nothing will."""
