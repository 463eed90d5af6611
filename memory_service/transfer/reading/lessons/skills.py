"""Agent skills. Each is a folder with a SKILL.md, and is given or withheld as a whole."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..results import ReadError
from ..text import plain
from .documents import lines_in
from .front_matter import FrontMatter

SKILL_FILE = "SKILL.md"
_NOT_CONTENT = frozenset({".git", ".venv", "__pycache__", "node_modules", ".DS_Store", ".env"})


@dataclass(frozen=True)
class Skill:
    file: Path
    name: str
    description: str
    body: str

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def text(self) -> str:
        """The skill as a lesson."""
        title = f"Skill `{self.name}`" + (f": {self.description}" if self.description else "")
        return f"{title}\n\n{self.body}".strip()

    def files(self) -> Iterator[Path]:
        """All that it holds. A link that leads out of its folder is no part of it."""
        inside = self.folder.resolve()
        for place, folders, names in os.walk(self.folder):
            folders[:] = sorted(set(folders) - _NOT_CONTENT)
            for path in (Path(place, name) for name in sorted(set(names) - _NOT_CONTENT)):
                if path.is_file() and (path == self.file or path.resolve().is_relative_to(inside)):
                    yield path


def read_skill(file: Path) -> Skill:
    lines = lines_in(file.read_bytes())
    front = FrontMatter.of(lines)
    name = " ".join(front.fields.get("name", "").split()) or file.absolute().parent.name
    description = " ".join(front.fields.get("description", "").split())
    body = "\n".join(plain(line).rstrip() for line in lines[front.length :]).strip()
    if not (description or body):
        raise ReadError("The skill is empty.")
    return Skill(file, name, description, body)


def skill_files(folder: Path) -> Iterator[Path]:
    """The SKILL.md of each skill in or under a folder. Skills are often linked into place."""
    seen = set[Path]()
    for place, folders, names in os.walk(folder, followlinks=True):
        real = Path(place).resolve()
        found = [name for name in sorted(names) if name.lower() == SKILL_FILE.lower()]
        folders[:] = [] if found or real in seen else sorted(set(folders) - _NOT_CONTENT)
        if found and real not in seen:
            yield Path(place, found[0])
        seen.add(real)


def read_skills(folder: Path) -> list[Skill]:
    skills = []
    for file in skill_files(folder):
        try:
            skills.append(read_skill(file))
        except ReadError as error:
            raise ReadError(f"{file}: {error}") from None
    return skills
