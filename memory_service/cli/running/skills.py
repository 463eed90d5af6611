"""The skills that an episode gives, as folders for as long as its command runs."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click
from msgspec import structs

from lessonledger import Episode, Lesson, Memory, UnavailableError
from lessonledger.prompts import as_prompt

SKILLS = "LESSONLEDGER_SKILLS"
_USUAL_FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills", "gemini": ".gemini/skills"}

_PROGRAM = (b"#!", b"\x7fELF")


@dataclass(frozen=True)
class Handout:
    text: str
    """The lessons, less the skills that the agent will find by itself."""
    variables: dict[str, str]


def usual_folder(agent: str | None) -> Path | None:
    return Path(_USUAL_FOLDERS[agent]) if agent in _USUAL_FOLDERS else None


@contextmanager
def handed_out(memory: Memory, episode: Episode, folder: Path | None) -> Iterator[Handout]:
    """With no `folder` that the agent reads, a skill stays in the text, and names its files."""
    with ExitStack() as stack:
        place = folder or Path(stack.enter_context(TemporaryDirectory(prefix="lessonledger-")))
        place, in_text = place.absolute(), list[Lesson]()
        for lesson in episode.lessons:
            files = _files(memory, lesson) if lesson.skill else None
            if not files:
                in_text.append(lesson)
                continue
            path = place / (re.sub(r"[^\w-]+", "-", lesson.skill or "").strip("-") or lesson.id)
            # One that is there already is pinned, or the task would have been refused.
            if not path.exists():
                stack.enter_context(_installed(path, files))
            if folder is None:
                where = f"\n\nThis skill's files are in {path}" * (len(files) > 1)
                in_text.append(structs.replace(lesson, text=lesson.text + where))
        prompt = episode.prompt if in_text == episode.lessons else as_prompt(in_text)
        yield Handout(prompt.lstrip("\n"), {SKILLS: str(place)})


def _files(memory: Memory, lesson: Lesson) -> dict[str, bytes] | None:
    """A skill's files, or None in an outage, when only its text is at hand."""
    try:
        skill = memory.skill_files(lesson)
    except UnavailableError:
        return None
    return {name: text.encode() for name, text in skill.files.items()} | skill.binaries


@contextmanager
def _installed(folder: Path, files: dict[str, bytes]) -> Iterator[None]:
    new_parents = [parent for parent in folder.parents if not parent.exists()]
    folder.mkdir(parents=True)
    try:
        for name, content in files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if content.startswith(_PROGRAM):
                path.chmod(0o755)
        yield
    finally:
        _remove(folder, files)
        with suppress(OSError):
            for parent in new_parents:
                parent.rmdir()


def _remove(folder: Path, files: dict[str, bytes]) -> None:
    found = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    if all(files.get(p.relative_to(folder).as_posix()) == p.read_bytes() for p in found):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        kept = shutil.move(folder, mkdtemp(prefix="lessonledger-"))
        click.echo(
            f"The command changed the skill {folder.name}. Its version is in {kept}", err=True
        )
