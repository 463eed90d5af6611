"""What runs inside the sandbox: it loads an agent, and hands it questions and a model.

It imports nothing of ours, and is trusted with nothing: limits, counts and answers stay outside.
"""

import copy
import functools
import json
import linecache
import os
import random
import socket
import sys
import threading
import types
from typing import Any

_FILE = "agent.py"


class Line:
    def __init__(self) -> None:
        self._file = socket.socket(fileno=os.dup(0)).makefile("rwb")
        self._lock = threading.Lock()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1):
            os.dup2(nowhere, stream)

    def receive(self) -> Any:
        if not (line := self._file.readline()):
            os._exit(0)
        return json.loads(line)

    def exchange(self, **message: Any) -> Any:
        text = json.dumps(message, ensure_ascii=False)
        with self._lock:
            self._file.write(text.encode(errors="replace") + b"\n")
            self._file.flush()
            return self.receive()


def parents_model(line: Line, name: str) -> Any:
    from smolagents import ChatMessage, Model, TokenUsage, models

    class ParentsModel(Model):  # type: ignore[misc]
        def generate(self, messages: Any, stop_sequences: Any = None, **_: Any) -> Any:
            turns = models.get_clean_message_list(
                [_in_parts(message) for message in messages],
                role_conversions=models.tool_role_conversions,
                flatten_messages_as_text=True,
            )
            stop = list(stop_sequences or ())
            reply = line.exchange(
                type="ask",
                turns=[(turn["role"], turn["content"]) for turn in turns],
                stop=stop[:4] if self.supports_stop_parameter else [],
            )
            text = models.remove_content_after_stop_sequences(reply["text"], stop)
            usage = TokenUsage(reply["input"], reply["output"])
            return ChatMessage("assistant", text, token_usage=usage)

    _compile_templates_once()
    return ParentsModel(model_id=name)


def _in_parts(message: Any) -> dict[str, Any]:
    """smolagents flattens only content that is a list of parts, and agents also write strings."""
    fields = message if isinstance(message, dict) else vars(message)
    content = fields["content"] or ""
    text = content if isinstance(content, str) else "\n".join(part["text"] for part in content)
    return {"role": fields["role"], "content": [{"type": "text", "text": text}]}


def _compile_templates_once() -> None:
    """smolagents parses its prompts again for each agent, which is most of a question's CPU."""
    from smolagents import agents

    parse = functools.cache(agents.yaml.safe_load)
    agents.yaml.safe_load = lambda text: copy.deepcopy(parse(text))
    agents.Template = functools.cache(agents.Template)


def load(source: str) -> Any:
    module = sys.modules["agent"] = types.ModuleType("agent")
    module.__file__ = _FILE
    # smolagents' @tool reads a function's source, through this cache.
    lines = source.splitlines(keepends=True)
    linecache.cache[_FILE] = (len(source), None, lines, _FILE)
    exec(compile(source, _FILE, "exec"), vars(module))
    if not callable(solve := getattr(module, "solve", None)):
        raise NameError("the module defines no function solve(question, model)")
    return solve


def main() -> None:
    line = Line()
    start = line.receive()
    try:
        solve = load(start["source"])
        model, answer = parents_model(line, start["model"]), ""
        while True:
            question = line.exchange(type="done", text=answer)
            random.seed(question)
            answer = str(solve(question, model))[-start["longest"] :]
    except BaseException as error:  # noqa: BLE001 - whatever it was, it is the cause of death
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, ImportError):
            cause = cause.removesuffix(f" ({error.path})")  # it would go into prompts and lessons
        line.exchange(type="broke", cause=cause[:1_000])


if __name__ == "__main__":
    main()
