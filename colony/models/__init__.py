"""Language models, real and simulated, behind one meter."""

from typing import Protocol

from colony.prompts import Prompt
from lessonledger.chat import Reply


class Model(Protocol):
    def complete(self, prompt: Prompt, key: str) -> Reply:
        """`key` names the call. Raises NoReplyError if nothing came, StopError if nothing will."""
