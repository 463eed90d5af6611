"""A fresh copy of the user's folder for each run, as it was when the audit began.

Copying thousands of files for every run would be slow, so each job keeps its copy, and only what
a run changed is put back. That includes `.git`, which borrows the real repository's objects.
"""

import itertools
import os
import shutil
import stat
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lessonledger import InvalidInputError

_MOST_FILES = 500_000
_MOST_BYTES = 5 * 10**9
_OF_A_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# A copied file has another inode and ctime, and git should not read it again for that.
_SETTINGS = {"core.bare": "false", "core.checkStat": "minimal", "core.trustctime": "false"}

_Stamp = tuple[int, ...]


def environment() -> dict[str, str]:
    """The environment without git's variables, which in a hook point to the user's repository."""
    return {name: value for name, value in os.environ.items() if name not in _OF_A_REPOSITORY}


def git(folder: Path, *arguments: str | Path, given: bytes = b"", check: bool = True) -> bytes:
    """Runs git and returns its output. Without `check`, a failure returns nothing."""
    command = ["git", "--literal-pathspecs", "-c", "core.hooksPath=", *map(str, arguments)]
    try:
        done = subprocess.run(
            command, cwd=folder, input=given, capture_output=True, env=environment()
        )
    except FileNotFoundError:
        done = subprocess.CompletedProcess(command, 127, b"", b"it is not installed")
    if done.returncode and check:
        problem = done.stderr.decode(errors="replace").strip()
        raise InvalidInputError(f"git {arguments[0]} failed: {problem}")
    return b"" if done.returncode else done.stdout


def repository_of(folder: Path) -> Path | None:
    """The repository that holds a folder. None if it ignores the folder, which would be empty."""
    top = git(folder, "rev-parse", "--show-toplevel", check=False).removesuffix(b"\n")
    if not top:
        return None
    root = Path(os.fsdecode(top)).resolve()
    listed = root == folder or git(folder, "ls-files", "-co", "--exclude-standard")
    return root if listed else None


def commit_of(root: Path, ref: str) -> str:
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if not (found := git(root, *asked, check=False).strip()):
        raise InvalidInputError(
            f"{ref!r} names no commit of {root}. In CI, fetch it first (fetch-depth: 0)"
        )
    return found.decode()


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o700)  # Go, for one, leaves folders that cannot be written
    for child in path.iterdir():
        remove(child)
    path.rmdir()


class Checkouts:
    """Makes checkouts without the `hidden` paths, and with links to the user's `linked` ones."""

    def __init__(
        self, folder: Path, scratch: Path, hidden: Collection[Path], linked: Iterable[Path]
    ) -> None:
        self.repository = repository_of(folder)
        self.root = self.repository or folder
        self.template = scratch / "template"
        self._scratch, self._numbers = scratch, itertools.count(1)
        self._idle: list[tuple[Path, dict[str, _Stamp]]] = []
        links = {path: self._inside(path, "--link") for path in linked}
        self._copy_files({*hidden, *links, scratch})
        for path, name in links.items():
            (self.template / name).parent.mkdir(parents=True, exist_ok=True)
            (self.template / name).symlink_to(path)
        if self.repository:
            self._copy_repository()
        self._hidden = [p.relative_to(self.root) for p in hidden if p.is_relative_to(self.root)]
        self.exclude(*links.values())
        self._names = [name for name, _ in _scan(str(self.template))]

    def exclude(self, *names: Path) -> None:
        """Keeps files that git does not track out of `git status`."""
        if self.repository:
            with (self.template / ".git/info/exclude").open("ab") as file:
                file.writelines(b"\n/" + os.fsencode(name.as_posix()) for name in names)

    @contextmanager
    def fresh(self, commit: str | None, replaced: Collection[Path]) -> Iterator[Path]:
        """A checkout without the `replaced` paths, in which git shows no change to them."""
        try:
            old, stamps = self._idle.pop()
        except IndexError:
            old, stamps = None, {}
        # Agents keep notes by a project's path, so no two runs have the same one.
        place = self._scratch / f"run-{next(self._numbers)}"
        if old is not None and old.is_dir():
            old.rename(place)
        root = place / (self.root.name or "root")
        self._restore(root, stamps)
        if commit is not None:
            git(root, "checkout", "--quiet", "--force", "--detach", commit)
        gone = [*replaced, *self._hidden]
        if self.repository and (tracked := gone and git(root, "ls-files", "-z", "--", *gone)):
            git(root, "update-index", "--skip-worktree", "-z", "--stdin", given=tracked)
        for name in gone:
            if (root / name).parent.resolve().is_relative_to(root):
                remove(root / name)
        try:
            yield root
        finally:
            self._idle.append((place, stamps))

    def _restore(self, root: Path, stamps: dict[str, _Stamp]) -> None:
        root.parent.mkdir(exist_ok=True)
        for each in root.parent.iterdir():
            if each != root or each.is_symlink() or not each.is_dir():
                remove(each)
        root.mkdir(exist_ok=True)
        root.chmod(0o700)
        intact = set()
        for name, status in _scan(str(root)):
            if stamps.get(name) == _stamp(status):
                intact.add(name)
            else:
                remove(root / name)
        for name in self._names:
            if name not in intact:
                source, copy = self.template / name, root / name
                if source.is_dir() and not source.is_symlink():
                    copy.mkdir()
                else:
                    shutil.copy2(source, copy, follow_symlinks=False)
                stamps[name] = _stamp(copy.lstat())

    def _inside(self, path: Path, option: str) -> Path:
        if not path.is_relative_to(self.root) or path == self.root:
            raise InvalidInputError(f"{option} {path} is not inside {self.root}")
        return path.relative_to(self.root)

    def _copy_files(self, left_out: Collection[Path]) -> None:
        files, size = [], 0
        for path in _files(self.root, in_git=self.repository is not None):
            if not any(each in left_out for each in (path, *path.parents)):
                files.append(path)
                size += path.lstat().st_size
            if len(files) > _MOST_FILES or size > _MOST_BYTES:
                raise InvalidInputError(
                    f"{self.root} is too large to copy for each job (over {_MOST_FILES:,} files or "
                    f"{_MOST_BYTES // 10**9} GB). Name its big folders with --link or --hide"
                )
        self.template.mkdir()
        for path in files:
            copy = self.template / path.relative_to(self.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not path.is_symlink():
                shutil.copy2(path, copy)
            elif (target := path.resolve()).is_relative_to(self.root):
                # Even if it was absolute: a run must not write through it to the user's file.
                copy.symlink_to(os.path.relpath(target, path.parent))
            else:
                copy.symlink_to(target)

    def _copy_repository(self) -> None:
        own = self.template / ".git"
        git(self.root, "clone", "--quiet", "--mirror", "--shared", "--template=", ".", own)
        git(own, "config", "--remove-section", "remote.origin", check=False)  # no push gets back
        settings = dict(_SETTINGS)
        for name in ("user.name", "user.email", "core.autocrlf"):
            if value := git(self.root, "config", name, check=False).strip():
                settings[name] = os.fsdecode(value)
        for name, setting in settings.items():
            git(own, "config", "--file", "config", name, setting)
        git(self.template, "reset", "--quiet", "--mixed", check=False)  # there may be no commit yet
        git(self.template, "update-index", "-q", "--refresh", check=False)
        (own / "info").mkdir(exist_ok=True)
        (own / "info/exclude").touch()


def _files(root: Path, *, in_git: bool) -> Iterator[Path]:
    """The files to copy. In a repository, those that git does not ignore, with submodules'."""
    if in_git:
        listing = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths: Iterable[Path] = {root / os.fsdecode(name) for name in listing.split(b"\0") if name}
    else:
        paths = (root / name for name, _ in _scan(str(root)) if ".git" not in Path(name).parts)
    for path in paths:
        if path.is_symlink() or path.is_file():
            yield path
        elif in_git and (path / ".git").exists():
            yield from _files(path, in_git=True)


def _scan(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Walks a tree, each folder before its contents. One that was just removed is not entered."""
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, PermissionError):
        return
    for entry in entries:
        status = entry.stat(follow_symlinks=False)
        yield prefix + entry.name, status
        if stat.S_ISDIR(status.st_mode):
            yield from _scan(entry.path, prefix + entry.name + os.sep)


def _stamp(status: os.stat_result) -> _Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
