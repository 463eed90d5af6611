"""A run's folder, and the version of its format."""

import hashlib
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from colony.settings import ADJUSTABLE, Settings, without_password

T = TypeVar("T")

FORMAT: Final = 1
SETTINGS: Final = "settings.json"
JOURNAL: Final = "journal.jsonl"
MEMORY: Final = "memory.db"
SUMMARY: Final = "summary.json"
REPORT: Final = "report.html"


class Run(msgspec.Struct, frozen=True):
    format: int
    id: str
    """Begins the key of each write to the memory, so that no evidence is counted twice."""
    settings: Settings

    @property
    def agent(self) -> str:
        return self.settings.agent or f"colony-{self.settings.seed}-{self.id[:6]}"


class _Versioned(msgspec.Struct):
    format: int


def read_run(folder: Path) -> Run:
    if not (folder / SETTINGS).exists():
        raise ValueError(f"{folder} is not a run's folder: it has no {SETTINGS}")
    return read_versioned(folder / SETTINGS, Run)


def read_versioned(path: Path, kind: type[T]) -> T:
    try:
        text = path.read_text("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise ValueError(f"{path} has format {version}, which needs a newer lessonledger")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None


def plan_run(folder: Path, chosen: Mapping[str, Any]) -> Run:
    """A new run, or the folder's own with whatever may be adjusted. Writes nothing."""
    chosen = {name: _anchored(name, value) for name, value in chosen.items()}
    if not (folder / SETTINGS).exists():
        refuse_overwriting(folder, JOURNAL, SUMMARY, REPORT)
        settings = Settings.of(chosen)
        return Run(FORMAT, _identity(settings), settings)
    run = read_run(folder)
    before = asdict(run.settings)
    settings = Settings.of(before | chosen)
    for name, value in asdict(settings).items():
        if name not in ADJUSTABLE and value != before[name]:
            raise ValueError(
                f"{folder} holds a run whose `{name}` is {before[name]!r}, not {value!r}. "
                "Choose another folder"
            )
    return replace(run, settings=settings)


def ancestor_of(settings: Settings) -> Path | None:
    """The run to inherit from. Given an experiment's arm, it is the one with the same seed."""
    if settings.inherit is None:
        return None
    of_same_seed = Path(settings.inherit, str(settings.seed))
    return of_same_seed if (of_same_seed / SETTINGS).exists() else Path(settings.inherit)


def save_run(folder: Path, run: Run) -> None:
    urls = {name: without_password(getattr(run.settings, name)) for name in ("llm", "memory")}
    write_json(folder / SETTINGS, replace(run, settings=replace(run.settings, **urls)))


def refuse_overwriting(folder: Path, *names: str) -> None:
    for name in names:
        if (folder / name).exists():
            raise ValueError(f"{folder} already has a {name} from elsewhere. Choose another folder")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Locks the folder against other processes, until this one ends in any way."""
    import portalocker

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.LockException:
            raise ValueError(f"Another process is running in {folder}") from None
        yield


def write_json(path: Path, value: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def write_text(path: Path, text: str) -> None:
    """Writes a file atomically."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, "utf-8")
    draft.replace(path)


def _anchored(name: str, value: Any) -> Any:
    """Makes paths absolute, so that a run resumes from any working folder."""
    is_path = name in ("memory", "inherit", "data") and isinstance(value, str | Path)
    return str(Path(value).resolve()) if is_path and "://" not in str(value) else value


def _identity(settings: Settings) -> str:
    """A simulated run that is repeated is the same run, and adds no evidence. A real one is not.

    The memory's coins follow from the identity, so it leaves out where anything is kept.
    """
    ignored = ADJUSTABLE | {"project"}
    fields = {name: value for name, value in settings.changed().items() if name not in ignored}
    if settings.data:
        fields["data"] = Path(settings.data).name
    if ancestor := ancestor_of(settings):
        earlier = read_run(ancestor)
        if earlier.settings.task != settings.task:
            raise ValueError(f"{ancestor} bred for {earlier.settings.task}, not {settings.task}")
        fields["inherit"] = earlier.id
    if not settings.simulated:
        return secrets.token_hex(6)
    return hashlib.sha256(msgspec.json.encode(fields, order="sorted")).hexdigest()[:12]
