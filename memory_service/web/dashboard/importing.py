"""Importing a file through the browser, with the readers that the command uses."""

from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Literal

from msgspec import Struct

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Goal, LessonText, Name, Request, ShortName
from lessonledger.wire.rule_files import FilePath
from lessonledger.wire.transfers import IMPORT
from memory_service.service import HANDLERS
from memory_service.service.access import perform_as
from memory_service.service.decoding import decode
from memory_service.service.rule_files.syncing import list_rule_files

from .choice import choose
from .request_context import RequestContext


class _File(Struct, forbid_unknown_fields=True):
    name: Name
    content: bytes


class _Upload(Request, kw_only=True):
    file: _File
    control: _File | None = None
    """A second run, without the lesson."""
    path: FilePath | None = None
    """The rule file of which this is a new version."""
    agent: Name | None = None
    lesson: LessonText | None = None
    model: Name | None = None
    metric: ShortName | None = None
    goal: Goal | None = None
    treated: Name | None = None
    errors: Literal["fail", "skip"] | None = None
    dry_run: bool = False


def form(context: RequestContext) -> str:
    files = list_rule_files(context.project).items
    with context.project.reading() as views:
        return context.render("import.html", choice=choose(views, context.query), files=files)


def upload(context: RequestContext, body: bytes) -> dict[str, object]:
    # Not at the top, so that a server loads the readers only if they are used.
    from memory_service.transfer.importing import import_upload
    from memory_service.transfer.reading import Choices, ReadError, read_file
    from memory_service.transfer.summary import summary

    sent: _Upload = decode(_Upload, body, is_query=False)
    defaults = {
        name: getattr(sent, name) for name in ("lesson", "model", "metric", "goal", "agent")
    }
    with TemporaryDirectory() as folder:
        file = _saved(sent.file, Path(folder, "file"))
        control = str(_saved(sent.control, Path(folder, "control"))) if sent.control else None
        choices = Choices(
            treated=sent.treated, control=control, errors=sent.errors, model=sent.model
        )
        try:
            reading = read_file(file, defaults, choices)
        except ReadError as error:
            raise InvalidInputError(str(error)) from None
    for rules in reading.files:
        rules.path = sent.path or file.name
    act = partial(perform_as, context.token, IMPORT) if context.token else HANDLERS[IMPORT].run
    imported = import_upload(partial(act, context.project), reading, dry_run=sent.dry_run)
    lines = summary(reading, imported, context.project.name, dry_run=sent.dry_run)
    return {"summary": "\n".join([*(f"Warning: {each}" for each in reading.warnings), *lines])}


def _saved(file: _File, folder: Path) -> Path:
    """Saves an upload in the folder under its own name, which tells its format."""
    path = folder / PureWindowsPath(file.name).name
    try:
        folder.mkdir()
        path.write_bytes(file.content)
    except OSError as error:
        raise InvalidInputError(
            f"The file {file.name!r} cannot be read: {error.strerror}"
        ) from None
    return path
