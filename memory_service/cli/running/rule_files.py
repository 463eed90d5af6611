"""The files that coding agents read by themselves, whatever an episode gives them."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

_NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
_IN_A_FOLDER = (
    *_NAMES,
    ".claude/CLAUDE.md",
    ".claude/rules/**/*.md",
    ".clinerules",
    ".clinerules/**/*.md",
    ".cursorrules",
    ".cursor/rules/**/*.mdc",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.md",
    ".windsurfrules",
    ".windsurf/rules/**/*.md",
)
_SETTINGS_FOLDERS = {"CLAUDE_CONFIG_DIR": "~/.claude", "CODEX_HOME": "~/.codex"}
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
    """Any word after an @ comes here, and Path's own test raises on one that is too long."""
    return os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113


def _usual_files(folder: Path) -> Iterator[Path]:
    for place in (folder, *folder.parents):
        for pattern in _IN_A_FOLDER:
            yield from sorted(place.glob(pattern))
    settings = [os.environ.get(name) or usual for name, usual in _SETTINGS_FOLDERS.items()]
    for name in (*settings, "~/.gemini"):
        for pattern in (*_NAMES, "rules/**/*.md"):
            yield from sorted(Path(name).expanduser().glob(pattern))
    yield from _in_subfolders(folder)


def _in_subfolders(folder: Path) -> list[Path]:
    """Agents read these on entering a subfolder. Git lists them without a walk of every build."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    try:
        listing = subprocess.run(
            [*command, *(f"*/{name}" for name in _NAMES)], cwd=folder, capture_output=True
        )
    except FileNotFoundError:
        return []
    return [folder / os.fsdecode(name) for name in listing.stdout.split(b"\0") if name]
