"""The fields between two lines of dashes at the top of a rule file or a skill."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import yaml

from ..text import plain

_FIELD = re.compile(r"([A-Za-z][\w-]*)\s*:(.*)")
# Cursor and Windsurf, Copilot, Claude Code and Cline, Kiro.
_GLOB_FIELDS = ("globs", "applyTo", "paths", "fileMatchPattern")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")


@dataclass(frozen=True)
class FrontMatter:
    length: int = 0
    """In lines, from the top of the file."""
    fields: dict[str, str] = field(default_factory=dict)
    """A list has a line for each of its members."""

    @classmethod
    def of(cls, lines: Sequence[str]) -> "FrontMatter":
        filled = (n for n, line in enumerate(lines) if plain(line).strip())
        if (top := next(filled, None)) is None or plain(lines[top]).strip() != "---":
            return cls()
        sources: dict[str, list[str]] = {}
        source = None
        for number in filled:
            line = plain(lines[number])
            if line.rstrip() in ("---", "..."):
                return cls(number + 1, {name: _value(each) for name, each in sources.items()})
            if found := _FIELD.fullmatch(line):
                source = sources[found[1]] = [found[2]]
            elif source is not None:
                source.append(line)
            elif not line.startswith("#"):
                break
        return cls()

    @property
    def globs(self) -> list[str]:
        listed = "\n".join(self.fields.get(name, "") for name in _GLOB_FIELDS)
        return [glob for found in _GLOB.findall(listed) if (glob := found.strip(" \"'"))]

    @property
    def condition(self) -> str:
        """When the file's rules apply, in words. Empty if they always do."""
        fields = self.fields
        mode = fields.get("trigger") or fields.get("inclusion")
        always = fields.get("alwaysApply", "").lower()
        if always == "true" or mode in ("always_on", "always"):
            return ""
        subject = " ".join(fields.get("description", "").split())
        if self.globs:
            files = ", ".join(f"`{glob}`" for glob in self.globs)
            return f"Only for files matching {files}" + (f" ({subject})" if subject else "")
        if mode == "manual" or (always == "false" and not subject):
            return "Only when the user asks for these rules"
        return subject and f"Only where this applies: {subject}"


def _value(lines: list[str]) -> str:
    """One field at a time, since what Cursor writes, such as `globs: *.py`, is often not YAML."""
    source = "\n".join(lines)
    try:
        value = yaml.load(f"field:{source}", yaml.BaseLoader)
        value = value["field"] if isinstance(value, dict) else None
    except (yaml.YAMLError, RecursionError):
        value = None
    members = value if isinstance(value, list) else [value]
    if all(isinstance(member, str) for member in members):
        return "\n".join(map(str, members)).strip()
    bare = "\n".join(line.strip().removeprefix("- ") for line in lines).strip()
    return bare[1:-1] if bare.startswith("[") and bare.endswith("]") else bare
