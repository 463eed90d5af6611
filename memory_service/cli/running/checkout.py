"""The folder that an agent works in: its subfolders, its changes and its git worktrees."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_DEPTH_OUTSIDE_GIT = 3
_NEVER_ENTERED = ("node_modules", "__pycache__", "site-packages")


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and the names in it. Hidden folders, and those git ignores, are not entered."""
    listing = _git(folder, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--directory")
    # That also lists a folder that only happens to hold nothing but ignored files.
    matching = listing and _git(folder, "check-ignore", "-z", "--stdin", given=listing)
    ignored = {Path.home(), *(folder / name for name in (matching or "").split("\0"))}
    for name, folders, files in os.walk(folder):
        place = Path(name)
        yield place, sorted(folders + files)
        # With no repository to bound it, this may be a home folder or a whole disk.
        too_deep = listing is None and len(place.parts) - len(folder.parts) >= _DEPTH_OUTSIDE_GIT
        folders[:] = [
            each
            for each in sorted(folders)
            if not (too_deep or each[0] == "." or each in _NEVER_ENTERED or place / each in ignored)
        ]


def changed_since(folder: Path, moment: float, *ours: Path) -> bool:
    """Whether a file was written, apart from `ours`, their side files and our own output."""
    prefixes, output = tuple(str(each.absolute()) for each in ours), []
    for stream in (1, 2):
        with suppress(OSError):
            output.append(os.fstat(stream))
    for place, names in walk(folder):
        for path in (place / name for name in names):
            with suppress(OSError):
                status = path.stat()
                if status.st_mtime < moment or path.is_dir() or str(path).startswith(prefixes):
                    continue
                if not any(os.path.samestat(status, each) for each in output):
                    return True
    return False


def counterpart(project: Path, visited: Path) -> Path:
    """The project's folder in the worktree that holds `visited`, if that is one of its own."""
    question = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
    ours, theirs = _git(project, *question), _git(visited, *question)
    if not (ours and theirs):
        return project
    (repository, top), (other_repository, other_top) = ours.splitlines(), theirs.splitlines()
    if repository != other_repository:
        return project
    return Path(other_top, project.resolve().relative_to(Path(top).resolve()))


def _git(folder: Path, *arguments: str, given: str = "") -> str | None:
    """Runs git and returns its output, or None outside a repository or without git."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            input=os.fsencode(given),
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)
