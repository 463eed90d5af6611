"""Read a file of trials or lessons into the requests that the API takes."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..playbook_file import has_playbook
from .choices import Choices
from .lessons.ace_playbook import is_playbook
from .lessons.folders import read_folder
from .lessons.memory_exports import read_export
from .lessons.rule_files import read_rules
from .result_files import JSON, read_results
from .results import ReadError, Reading
from .tables.records import json_records
from .text import check_size, read_text, tidy
from .unknown import unknown_json

__all__ = ["Choices", "ReadError", "Reading", "read_file"]

MARKDOWN = (".md", ".markdown", ".mdc")

_EXPORT = re.compile(r'{\s*"format":\s*"lessonledger-export"')


def read_file(
    path: Path | str,
    defaults: Mapping[str, str | None] | None = None,
    choices: Choices | None = None,
) -> Reading:
    """Read a whole file or folder, or raise `ReadError` with every row that needs fixing.

    `defaults` may hold `lesson`, `model`, `metric`, `goal`, `agent` and `dataset`, for rows that
    give none.
    """
    path, choices = Path(path), choices or Choices()
    given = {name: tidy(value) for name, value in (defaults or {}).items() if value and tidy(value)}
    try:
        reading = _read(path, given, choices)
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error}.") from None
    if reading.kind == "lessons" and (choices.treated or choices.control or choices.columns):
        raise ReadError(
            f"This is {reading.format}, and --treated, --control and --column are for results."
        )
    return reading


def _read(path: Path, defaults: Mapping[str, str], choices: Choices) -> Reading:
    if path.is_dir():
        return _read_folder(path, defaults, choices)
    # An empty rule file counts, since its rules may all have been removed.
    if path.suffix.lower() in MARKDOWN or path.name.endswith("rules"):
        check_size(path)
        return read_rules(path, defaults)
    return read_results(path, defaults, choices) or _read_lessons(path, defaults)


def _read_folder(path: Path, defaults: Mapping[str, str], choices: Choices) -> Reading:
    """A repository with a log in it is still a folder of rules, unless a comparison is meant."""
    if "lesson" in defaults or choices.control or choices.treated:
        return read_results(path, defaults, choices) or read_folder(path, defaults)
    try:
        return read_folder(path, defaults)
    except ReadError:
        if reading := read_results(path, defaults, choices):
            return reading
        raise


def _read_lessons(path: Path, defaults: Mapping[str, str]) -> Reading:
    text = read_text(path)
    if path.suffix.lower() not in JSON and (
        has_playbook(text) or is_playbook(text) or not text.lstrip().startswith(("{", "["))
    ):
        return read_rules(path, defaults)
    if _EXPORT.match(text):
        raise ReadError("This is an export of a whole log. Use `lessonledger restore`.")
    if lessons := read_export(json_records(text), defaults):
        return lessons
    raise unknown_json(*next(json_records(text), ("line 1", {})))
