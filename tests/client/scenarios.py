"""Plays scenarios.json in Python, as clients/typescript/test/scenarios.ts does in TypeScript.

A step calls a method of the memory, or of the episode that it is `on`. It may name its result
(`as`), and say what part of it to `expect`, or what `error`. Where each language words an error
in its own way, `words` is what they must share.
"""

import asyncio
import inspect
import json
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from lessonledger import AsyncEpisode, Episode, LedgerError

FILE = Path(__file__).with_suffix(".json")
SCENARIOS = json.loads(FILE.read_bytes())
WHO = {"agent": "a", "model": "m"}
_OF_THE_MOMENT = ("at", "hash", "key", "project", "check")


def play(memory, name):
    return comparable(asyncio.run(_play(memory, SCENARIOS[name])), name, memory.project)


def comparable(results, name, project):
    """Checks what each step expects, and leaves out what must differ from run to run."""
    for step, result in zip(SCENARIOS[name], results, strict=True):
        error = result.get("error") if isinstance(result, dict) else None
        assert error == step.get("error"), (step, result)
        assert "expect" not in step or _holds(result, step["expect"]), (step, result)
        if "words" in step:
            assert step["words"] in result.pop("detail")
    return json.loads(
        re.sub(r"(ep_\d+)_\d+", r"\1", json.dumps(results).replace(project, "P")),
        object_hook=lambda fields: {k: v for k, v in fields.items() if k not in _OF_THE_MOMENT},
    )


def _holds(result, part):
    if isinstance(part, dict):
        return all(_holds(result[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(result) == len(part) and all(map(_holds, result, part))
    return result == part


async def _play(memory, steps):
    named, results = {"NaN": float("nan")}, []
    for step in steps:
        owner = named.get(step.get("on"), memory)
        args, options = (_filled(step.get(each), named) for each in ("args", "options"))
        try:
            if step["call"] == "crash":
                result = await _crash(owner)
            else:
                result = await _done(getattr(owner, step["call"])(*args or (), **options or {}))
        except LedgerError as error:
            result = {"error": type(error).__name__, "detail": error.detail}
        named[step.get("as", "")] = result
        if isinstance(result, Episode | AsyncEpisode):
            result = {
                name: getattr(result, name)
                for name in ("id", "offline", "topic", "lessons", "prompt")
            }
        results.append(json.loads(msgspec.json.encode(result)))
    await _done(memory.close())
    return results


def _filled(value, named):
    match value:
        case {"$times": times, "of": item}:
            return [_filled(item, named)] * times
        case dict():
            return {name: _filled(each, named) for name, each in value.items()}
        case list():
            return [_filled(each, named) for each in value]
        case str() if value.startswith("$"):
            return named[value[1:]]
    return value


async def _crash(episode):
    with suppress(ZeroDivisionError):
        if episode.is_async:
            async with episode:
                raise ZeroDivisionError
        else:
            with episode:
                raise ZeroDivisionError
        return "swallowed"
    return "thrown on"


async def _done(result):
    return await result if inspect.isawaitable(result) else result
