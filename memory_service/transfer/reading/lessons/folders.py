"""All the rule files and skills of a repository, or of a folder of them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..results import ReadError, Reading, quoted, read_each
from .rule_files import NESTED_NAMES, SETTINGS_FOLDERS, add_file, includes, new_reading
from .skills import is_skill_file, skill_files

_RULE_FILE = re.compile(
    rf"""(?: [/.](?:{"|".join(map(re.escape, NESTED_NAMES))})
    | /\.(?:cursor|windsurf|cline)rules | /copilot-instructions\.md | \.instructions\.md | \.mdc
    | /(?:\.(?:agents|claude|cursor|windsurf)/rules|\.clinerules|\.kiro/steering)/.*\.md )$""",
    re.VERBOSE,
)
_NOT_OURS = frozenset({"node_modules", "site-packages", "vendor", "target", "build", "dist"})


def read_folder(folder: Path, defaults: Mapping[str, str]) -> Reading:
    folder = folder.resolve()
    reading = new_reading(defaults)
    reading.folder = folder.as_posix()
    # A link comes after its target, so that CLAUDE.md gives way to the AGENTS.md that it names.
    waiting, seen = sorted(_found(folder), key=Path.is_symlink), set[Path]()

    def add(path: Path) -> None:
        name = path.relative_to(folder).as_posix()
        if path.resolve() in seen:
            return
        seen.add(path.resolve())
        try:
            add_file(reading, path, defaults, folder)
        except ReadError as error:
            raise ReadError(*(f"{name}: {problem}" for problem in error.problems)) from None
        for line, other in includes(path):
            target = Path(os.path.realpath(path.parent / other))
            if target.is_relative_to(folder) and target.suffix == ".md" and os.path.isfile(target):  # noqa: PTH113
                waiting.append(target)
            else:
                reading.warnings.append(f"{name}, line {line}: {quoted(other)} was not included.")

    read_each(waiting, add)
    if not reading.files:
        raise ReadError(
            "The folder holds no skill, and no rule file such as AGENTS.md, CLAUDE.md or "
            ".cursor/rules/*.mdc. To import another file, name it."
        )
    return reading


def _found(folder: Path) -> Iterator[Path]:
    for top, folders, names in os.walk(folder):
        place = Path(top)
        skills = [place / name for name in sorted(names) if is_skill_file(place / name)]
        is_skill = any(path.name.lower() == "skill.md" for path in skills)
        yield from skills
        paths = (place / name for name in sorted(names) if not is_skill)
        yield from (p for p in paths if _RULE_FILE.search(p.as_posix()) and p.is_file())
        for link in (place / name for name in sorted(folders) if (place / name).is_symlink()):
            if "skills" in (link.name, place.name) or place == folder:
                yield from skill_files(link, deep="skills" in (link.name, place.name))
        folders[:] = [] if is_skill else sorted(name for name in folders if _is_ours(place / name))


def _is_ours(folder: Path) -> bool:
    """Not a dependency, a build, a tool's cache or another checkout."""
    if (folder / "SKILL.md").exists():
        return True
    is_hidden = folder.name.startswith(".") and folder.name not in SETTINGS_FOLDERS
    is_other = any((folder / name).exists() for name in (".git", "pyvenv.cfg"))
    return not (
        is_hidden or folder.name in _NOT_OURS or (is_other and folder.parent.name != "skills")
    )
