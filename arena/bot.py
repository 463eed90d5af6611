"""Bots, and the tools that they inherit."""

import hashlib
import json
import re
from pathlib import Path
from typing import Final

import msgspec

#: A bot with more characters than this, its tools included, does not load.
MAX_SOURCE_LENGTH: Final = 200_000
MAX_TOOLS: Final = 256


class Tool(msgspec.Struct, frozen=True):
    """A helper that bots call as `lib.<name>(...)`.

    `source` declares a function of that name. It has a scope of its own, in which `lib` holds
    the other tools.
    """

    name: str
    source: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_$][A-Za-z0-9_$]{0,63}", self.name):
            raise ValueError(
                f"a tool's name must be a JavaScript name of at most 64 characters: {self.name!r}"
            )

    @classmethod
    def from_file(cls, path: str | Path) -> "Tool":
        """Read a UTF-8 file that is named after its function."""
        return cls(Path(path).stem, _read_source(path))


class Bot(msgspec.Struct, frozen=True):
    """JavaScript that declares `act(state, lib)`, with the tools that make up its `lib`."""

    name: str
    source: str
    tools: tuple[Tool, ...] = ()

    def __post_init__(self) -> None:
        if not (0 < len(self.name) <= 200 and self.name.isprintable()):
            raise ValueError(f"a bot's name must be 1 to 200 printable characters: {self.name!r}")
        names = [tool.name for tool in self.tools]
        if len(names) > MAX_TOOLS:
            raise ValueError(f"a bot can have {MAX_TOOLS} tools, not {len(names)}")
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two tools are named {repeated[0]}")

    @classmethod
    def from_file(cls, path: str | Path, tools: tuple[Tool, ...] = ()) -> "Bot":
        """Read a UTF-8 file. The bot takes the file's name, without the ending."""
        return cls(Path(path).stem, _read_source(path), tools)

    @property
    def digest(self) -> str:
        """SHA-256 of the code, tools included. The bot's name is no part of it."""
        code = [self.source, *([tool.name, tool.source] for tool in self.tools)]
        return hashlib.sha256(json.dumps(code).encode()).hexdigest()


def _read_source(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            source = file.read(MAX_SOURCE_LENGTH + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    if len(source) > MAX_SOURCE_LENGTH:
        raise ValueError(f"{path} has more than {MAX_SOURCE_LENGTH:,} characters")
    return source
