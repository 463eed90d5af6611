"""The files that coding agents read by themselves, whatever an episode gives them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .checkout import walk

_NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
# `**` does not follow a link to a folder, which is how rules and skills are shared; `*` does.
_MARKDOWN = ("*.md", "*.mdc", "*/**/*.md", "*/**/*.mdc")
_KINDS = ("rules", "skills", "agents", "instructions", "memories")
_IN_SETTINGS = (
    *_NAMES,
    "copilot-instructions.md",
    "global_rules.md",
    *(f"{kind}/{pattern}" for kind in _KINDS for pattern in _MARKDOWN),
)
_SETTINGS = (".agents", ".claude", ".cline", ".codex", ".copilot", ".cursor", ".devin", ".gemini")
_IN_A_FOLDER: dict[str, Iterable[str]] = {
    **dict.fromkeys((*_NAMES, ".cursorrules", ".windsurfrules"), ()),
    **dict.fromkeys((*_SETTINGS, ".github", ".windsurf"), _IN_SETTINGS),
    ".clinerules": (*_MARKDOWN, "*.txt"),
}
"""A name in a folder: a rule file itself, or a folder with these patterns inside."""
_AT_HOME = {
    **dict.fromkeys((*_SETTINGS, ".codeium/windsurf"), _IN_SETTINGS),
    **dict.fromkeys(("Documents/Cline/Rules", "Cline/Rules"), _MARKDOWN),
}
_MOVED_BY = {".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME"}
_IMPORT = re.compile(r"(?<![^\s(])@([^\s`]*[\w/])")


def rule_files(folder: Path, named: Iterable[Path] = ()) -> Iterator[tuple[Path, str]]:
    """Each file that an agent started in `folder` may read, with its text. Follows `@imports`."""
    waiting, seen = [*named, *_usual_files(folder)], set[Path]()
    for path in waiting:
        if not _is_readable(path) or path.resolve() in seen:
            continue
        seen.add(path.resolve())
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        yield path, text
        # Unlike Path's, this expanduser takes an unknown `@~name` quietly.
        imports = (os.path.expanduser(name) for name in _IMPORT.findall(text))  # noqa: PTH111
        waiting += (path.parent / name for name in imports)


def _is_readable(path: Path) -> bool:
    """Unlike `Path.is_file`, this does not raise on a name too long, as any @word may be."""
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113


def settings_folder(name: str) -> Path:
    """Where an agent keeps the user's own settings, such as `.claude`."""
    moved = os.environ.get(_MOVED_BY[name]) if name in _MOVED_BY else None
    return Path(moved).expanduser() if moved else Path.home() / name


def _usual_files(folder: Path) -> Iterator[Path]:
    """The files that agents read by default, including those of subfolders."""
    places = [*walk(folder), *((parent, list(_IN_A_FOLDER)) for parent in folder.parents)]
    for place, names in places:
        for name in filter(_IN_A_FOLDER.__contains__, names):
            yield from _within(place / name, _IN_A_FOLDER[name])
    for name, patterns in _AT_HOME.items():
        yield from _within(settings_folder(name), patterns)
    # Claude Code's own notes on a project, into which it may have copied a lesson.
    for place in (folder, *folder.parents):
        project = re.sub(r"[^A-Za-z0-9]", "-", str(place))
        yield from _within(settings_folder(".claude") / "projects" / project / "memory", _MARKDOWN)


def _within(path: Path, patterns: Iterable[str]) -> Iterator[Path]:
    yield path
    if os.path.isdir(path):  # noqa: PTH112
        for pattern in patterns:
            yield from sorted(path.glob(pattern))
