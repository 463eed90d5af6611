"""What is audited: a rule file, a folder of skills, or two versions of either."""

import difflib
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from lessonledger import InvalidInputError
from lessonledger.wire.audits import MAX_DOCUMENT, MAX_RULES
from lessonledger.wire.rule_files import RuleFile
from memory_service.transfer.reading.lessons import documents, rule_files, skills

from .checkouts import commit_of, git, repository_of

NEW, OLD = [1], [0]
"""What a run is given when two versions are compared."""

_BYTES_IN_A_TOKEN = 4


class Part(NamedTuple):
    text: str
    size: int
    line: int | None = None
    last_line: int | None = None
    keep: bool = False

    @property
    def tokens(self) -> int:
        return -(-self.size // _BYTES_IN_A_TOKEN)


class Subject(ABC):
    path: Path
    parts: list[Part]
    document: str | None = None
    """What the report annotates."""
    contents: dict[str, bytes]
    """Each file's bytes, by its name inside `path`. That of `path` itself is empty."""

    @abstractmethod
    def files(self, given: Collection[int]) -> dict[str, bytes]:
        """The contents with only these parts."""

    def put(self, given: Collection[int], place: Path) -> list[Path]:
        """Writes a variant into a checkout, and returns the files that it wrote."""
        written = []
        if self.path.is_dir():
            place.mkdir(parents=True, exist_ok=True)
        for name, data in self.files(given).items():
            (file := place / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            if (self.path / name).is_file():
                shutil.copymode(self.path / name, file)  # a skill's scripts must still run
            written.append(file)
        return written

    def as_lessons(self, agent: str) -> list[RuleFile]:
        return []

    def sentences(self) -> dict[str, str]:
        """The texts that the agent must not find in any other file."""
        return {}

    def proposal(self, cut: Collection[int]) -> str:
        kept = [place for place in range(len(self.parts)) if place not in cut]
        return _diff(self.path.name, self.contents, self.files(kept))


class RuleDocument(Subject):
    def __init__(self, path: Path, by: documents.By, data: bytes | None = None) -> None:
        """If `data` is given, it is used in place of the file's contents."""
        if path.stat().st_size > MAX_DOCUMENT:
            raise InvalidInputError(f"{path} is over {MAX_DOCUMENT:,} bytes. Split it")
        data = path.read_bytes() if data is None else data
        self.path, self.contents, self._parsed = path, {"": data}, documents.parse(data, by)
        lines = documents.lines_in(data)
        self.document = "\n".join(lines)
        self.parts = [
            Part(rule.text, len(source.encode()) + 1, rule.line, rule.last_line, rule.keep)
            for rule in self._parsed.rules
            for source in ["\n".join(lines[rule.line - 1 : rule.last_line])]
        ]
        if len(self.parts) > MAX_RULES:
            raise InvalidInputError(f"{path} has over {MAX_RULES:,} rules. Try --by section")

    def files(self, given: Collection[int]) -> dict[str, bytes]:
        return {"": self._parsed.write(self._parsed.rules[place] for place in given)}

    def as_lessons(self, agent: str) -> list[RuleFile]:
        return [rule_files.as_file(self.path, self._parsed.rules, agent)]

    def sentences(self) -> dict[str, str]:
        return {
            f"{place}:{rule.line}": rule.text
            for rule in documents.parse(self._parsed.data).rules
            for place, part in enumerate(self._parsed.rules)
            if part.line <= rule.line <= part.last_line
        }


class SkillFolder(Subject):
    def __init__(self, path: Path) -> None:
        self.path, self._skills = path, skills.read_skills(path)
        self.contents = _contents(path)
        self.parts = [Part(each.text, len(each.text.encode())) for each in self._skills]

    def files(self, given: Collection[int]) -> dict[str, bytes]:
        cut = [each.folder for place, each in enumerate(self._skills) if place not in given]
        return {
            name: data
            for name, data in self.contents.items()
            if not any((self.path / name).is_relative_to(folder) for folder in cut)
        }

    def as_lessons(self, agent: str) -> list[RuleFile]:
        return [rule_files.skill_file(each, agent) for each in self._skills]

    def sentences(self) -> dict[str, str]:
        return {f"{place}:": each.description for place, each in enumerate(self._skills)}


class Versions(Subject):
    """The file or folder as it is now, and as it was in a commit, where it may be absent."""

    def __init__(self, path: Path, ref: str) -> None:
        real = path.resolve()
        if (root := repository_of(real if real.is_dir() else real.parent)) is None:
            raise InvalidInputError(f"--against needs {path} to be in a git repository")
        self.path, self.parts, self.contents = path, [], _contents(path)
        self._old = dict(_in_commit(root, commit_of(root, ref), real.relative_to(root)))
        self.is_unchanged = _plain(self._old) == _plain(self.contents)
        self.document = _diff(path.name, self._old, self.contents)[: MAX_DOCUMENT // 4]

    def files(self, given: Collection[int]) -> dict[str, bytes]:
        return self.contents if given == NEW else self._old


class Rewrite(Subject):
    """Two texts for one file, neither of which it need hold now."""

    def __init__(self, path: Path, old: bytes, new: bytes) -> None:
        self.path, self.parts, self.contents, self._old = path, [], {"": new}, {"": old}
        self.document = _diff(path.name, self._old, self.contents)[: MAX_DOCUMENT // 4]

    def files(self, given: Collection[int]) -> dict[str, bytes]:
        return self.contents if given == NEW else self._old


def _contents(path: Path) -> dict[str, bytes]:
    if not path.is_dir():
        return {"": path.read_bytes()}
    found = skills.read_skills(path)
    inner = (file for skill in found for file in skill.files())
    folders = {skill.folder for skill in found}
    loose = (f for f in sorted(path.rglob("*")) if f.is_file() and folders.isdisjoint(f.parents))
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in (*loose, *inner)}


def _in_commit(root: Path, commit: str, path: Path) -> Iterator[tuple[str, bytes]]:
    for entry in git(root, "ls-tree", "-r", "-z", commit, "--", path).split(b"\0")[:-1]:
        facts, name = entry.split(b"\t", 1)
        mode, kind, blob = facts.decode().split()
        if kind != "blob":
            continue
        inner, data = Path(os.fsdecode(name)), git(root, "cat-file", "blob", blob)
        files = [("", data)]
        if mode == "120000":  # a link, as skills often are
            target = Path(os.path.normpath(inner.parent / os.fsdecode(data)))
            is_inside = not (target.is_absolute() or ".." in target.parts)
            is_new = not (target.is_relative_to(path) or path.is_relative_to(target))
            files = list(_in_commit(root, commit, target)) if is_inside and is_new else []
        for below, content in files:
            yield "/".join((inner / below).relative_to(path).parts), content


def _plain(files: dict[str, bytes]) -> dict[str, list[bytes]]:
    """Normalises line endings, which git may have changed in the checkout."""
    return {name: data.splitlines() for name, data in files.items()}


def _diff(name: str, old: dict[str, bytes], new: dict[str, bytes]) -> str:
    lines: list[str] = []
    for inner in sorted(old.keys() | new.keys()):
        label = f"{name}/{inner}".removesuffix("/")
        if inner and inner not in new:
            lines.append(f"Removed: {label}")
            continue
        before, after = (
            [line.decode(errors="replace") for line in each.get(inner, b"").splitlines()]
            for each in (old, new)
        )
        lines += difflib.unified_diff(before, after, f"a/{label}", f"b/{label}", lineterm="", n=2)
    return "\n".join(lines)
