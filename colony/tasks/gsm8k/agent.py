"""A generated agent, seen from outside its sandbox. Its model calls pass through here."""

import hashlib
import os
import threading
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from colony.bubblewrap import Sandbox, SandboxError
from colony.errors import NoReplyError, OutageError, StopError
from colony.journal import Journal
from colony.models.cost import Call
from colony.models.metered import MeteredModel
from colony.prompts import Prompt
from colony.settings import Settings
from lessonledger.chat import Usage
from lessonledger.replies import without_reasoning

MOST_CALLS: Final = 30
LONGEST_PROMPT: Final = 100_000
_LONGEST_ANSWER: Final = 4_000
_LOADING_SECONDS: Final = 30.0
_CHARACTERS_TO_A_TOKEN: Final = 4
#: Agents load a few at a time, or the wait for a core would count against their time limit.
_LOADING: Final = threading.Semaphore(os.cpu_count() or 1)


class Answer(Struct, omit_defaults=True):
    """What an agent made of one question."""

    text: str = ""
    error: str | None = None
    unanswered: str | None = None
    """Why the model refused, or said nothing. The question is lost, but the agent is not broken."""
    calls: int = 0
    tokens: int = 0
    estimated: bool = False
    """Some tokens were guessed from characters, because the model reported none."""
    seconds: float = 0.0


class _Ask(Struct, tag="ask"):
    turns: Annotated[list[tuple[Literal["system", "user", "assistant"], str]], Meta(min_length=1)]
    stop: Annotated[tuple[Annotated[str, Meta(max_length=100)], ...], Meta(max_length=4)]


class _Done(Struct, tag="done"):
    text: Annotated[str, Meta(max_length=_LONGEST_ANSWER)]


class _Broke(Struct, tag="broke"):
    cause: Annotated[str, Meta(max_length=1_000)]


_MESSAGES: Final[msgspec.json.Decoder[_Ask | _Done | _Broke]] = msgspec.json.Decoder(
    _Ask | _Done | _Broke
)


@dataclass(frozen=True)
class AgentRunner:
    """Puts questions to agents. Each answer is journalled, and so is never worked out twice."""

    settings: Settings
    model: MeteredModel
    journal: Journal

    def answers(self, source: str, questions: Mapping[str, str]) -> Generator[Answer, None, None]:
        """`questions` are by a key that is unique in the run. Close this if you stop early."""
        agent = _Agent(self, source, len(questions))
        try:
            for key, text in questions.items():
                if (answer := self.journal.get(f"answer/{key}", Answer)) is None:
                    answer = agent.answer(key, text)
                    if answer.error is None:  # a broken installation may be mended before a resume
                        self.journal.add(f"answer/{key}", answer)
                yield answer
        finally:
            agent.close()


class _Agent:
    """A sandboxed agent, which is loaded when first needed and again after it has failed."""

    def __init__(self, runner: AgentRunner, source: str, questions: int) -> None:
        self._runner, self._source = runner, source
        self._seconds = runner.settings.agent_seconds
        self._cpu_seconds = _LOADING_SECONDS + questions * self._seconds
        self._sandbox: Sandbox | None = None

    def answer(self, key: str, question: str) -> Answer:
        answer = Answer()
        try:
            if not (sandbox := self._sandbox):
                with _LOADING:
                    sandbox = self._load()
            sandbox.allow(self._seconds)
            sandbox.send(question)
            start = time.monotonic()
            while isinstance(message := _next(sandbox), _Ask):
                sandbox.send(self._relay(message, key, answer))
            answer.text, answer.seconds = message.text, round(time.monotonic() - start, 4)
        except SandboxError as error:
            answer.error = str(error)
            self.close()
        except OutageError as error:
            raise StopError(str(error)) from None  # or the agent would lose marks for good
        except NoReplyError as error:
            answer.unanswered = str(error)
            self.close()
        return answer

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()
        self._sandbox = None

    def _load(self) -> Sandbox:
        self._sandbox = sandbox = Sandbox(Path(__file__).with_name("guest.py"), self._cpu_seconds)
        sandbox.allow(_LOADING_SECONDS)
        name = self._runner.settings.model_name
        sandbox.send({"source": self._source, "model": name, "longest": _LONGEST_ANSWER})
        if not isinstance(_next(sandbox), _Done):
            raise SandboxError("It called the model before it had a question")
        return sandbox

    def _relay(self, ask: _Ask, key: str, answer: Answer) -> dict[str, object]:
        if answer.calls == MOST_CALLS:
            raise SandboxError(f"It made over {MOST_CALLS} model calls for one question")
        if (size := sum(len(role + text) for role, text in ask.turns)) > LONGEST_PROMPT:
            raise SandboxError(f"It wrote a prompt of over {LONGEST_PROMPT:,} characters")
        answer.calls += 1
        # An agent need not repeat itself on resuming, and must not get another prompt's reply.
        digest = hashlib.sha256(msgspec.json.encode(ask)).hexdigest()[:8]
        call = self._runner.model.call(f"agent/{key}/{answer.calls}/{digest}", _prompt(ask))
        if call.problem and not call.reply:
            raise NoReplyError(call.problem)
        usage = call.usage or _guessed_usage(size, call)
        answer.tokens += usage.input + usage.output
        answer.estimated |= call.usage is None
        return {"text": without_reasoning(call.reply), "input": usage.input, "output": usage.output}


def _next(sandbox: Sandbox) -> _Ask | _Done:
    message = sandbox.receive(_MESSAGES)
    if isinstance(message, _Broke):
        raise SandboxError(message.cause)
    return message


def _prompt(ask: _Ask) -> Prompt:
    system = "\n\n".join(text for role, text in ask.turns if role == "system")
    turns = [turn for turn in ask.turns if turn[0] != "system"]
    user = turns.pop()[1] if turns and turns[-1][0] == "user" else "Go on."
    return Prompt("agent", system, user, tuple(turns), ask.stop)


def _guessed_usage(prompt_size: int, call: Call) -> Usage:
    return Usage(prompt_size // _CHARACTERS_TO_A_TOKEN, len(call.reply) // _CHARACTERS_TO_A_TOKEN)
