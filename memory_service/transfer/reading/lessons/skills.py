"""Agent skills. Each is a folder with a SKILL.md, and is given or withheld as a whole."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..results import ReadError
from ..text import plain
from .documents import lines_in
from .front_matter import FrontMatter

SKILL_FILE = "SKILL.md"
_USUAL_FOLDERS = ("assets", "references", "scripts")
_PATH = re.compile(r"(?<![\w/.-])(?:\./)?((?:\w[\w.-]{0,50}/){0,5}\w[\w-]{0,50}\.\w{1,10})\b")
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
    def title(self) -> str:
        return f"Skill `{self.name}`"

    @property
    def text(self) -> str:
        """The skill as a lesson."""
        summary = self.description and f": {self.description}"
        return f"{self.title}{summary}\n\n{self.body}".strip()

    @property
    def owns_folder(self) -> bool:
        """False for a SKILL.md that was saved among other things."""
        folder = self.file.absolute().parent
        return folder.name == self.name or folder.parent.name == "skills"

    def files(self, *, whole: bool = True) -> Iterator[Path]:
        """Its folder's, or else only those that it names. A link out of the folder is left out."""
        if self.file.name.lower() != SKILL_FILE.lower():
            return iter([self.file])
        if whole:
            return self._within(self.folder)
        named = sorted({self.folder / name for name in _PATH.findall(self.body)} - {self.file})
        usual = (path for name in _USUAL_FOLDERS for path in self._within(self.folder / name))
        return iter(dict.fromkeys([self.file, *usual, *filter(self._holds, named)]))

    def _holds(self, path: Path) -> bool:
        return path.is_file() and path.resolve().is_relative_to(self.folder.resolve())

    def _within(self, folder: Path) -> Iterator[Path]:
        for place, folders, names in os.walk(folder):
            folders[:] = sorted(set(folders) - _NOT_CONTENT)
            for path in (Path(place, name) for name in sorted(set(names) - _NOT_CONTENT)):
                if path == self.file or self._holds(path):
                    yield path


def is_skill_file(path: Path) -> bool:
    """SKILL.md, or a copy such as pdf.SKILL.md."""
    return path.name.lower() == SKILL_FILE.lower() or path.name.endswith(SKILL_FILE)


def read_skill(file: Path) -> Skill:
    lines = lines_in(file.read_bytes())
    front = FrontMatter.of(lines)
    name = " ".join(front.fields.get("name", "").split()) or file.absolute().parent.name
    description = " ".join(front.fields.get("description", "").split())
    body = "\n".join(plain(line).rstrip() for line in lines[front.length :]).strip()
    if not (description or body):
        raise ReadError("The skill is empty.")
    return Skill(file, name, description, body)


def skill_files(folder: Path, *, deep: bool = True) -> Iterator[Path]:
    """The SKILL.md of each skill in or under a folder. Skills are often linked into place."""
    seen = set[Path]()
    for place, folders, names in os.walk(folder, followlinks=True):
        real = Path(place).resolve()
        found = [name for name in sorted(names) if name.lower() == SKILL_FILE.lower()]
        is_leaf = found or real in seen or not deep
        folders[:] = [] if is_leaf else sorted(set(folders) - _NOT_CONTENT)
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
