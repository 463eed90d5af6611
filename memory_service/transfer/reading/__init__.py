"""Read a file of trials or lessons into the requests that the API takes."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..playbook_file import has_playbook
from .lessons.ace_playbook import is_playbook
from .lessons.folders import read_folder
from .lessons.memory_exports import read_export
from .lessons.rule_files import read_rules
from .results import ReadError, Reading
from .tables.delimited import delimited_table, names_trial_columns
from .tables.records import json_records, record_table
from .tables.workbooks import workbook_tables
from .text import read_text, tidy
from .trials import read_trials

__all__ = ["ReadError", "Reading", "read_file"]

MAX_FILE_BYTES = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv")
MARKDOWN = (".md", ".markdown", ".mdc")

_EXPORT = re.compile(r'{\s*"format":\s*"lessonledger-export"')


def read_file(path: Path | str, defaults: Mapping[str, str | None] | None = None) -> Reading:
    """Read a whole file, or raise `ReadError` with every row that needs fixing.

    `defaults` may hold `lesson`, `model`, `metric`, `goal` and `agent`, for rows that give none.
    """
    path = Path(path)
    given = {name: tidy(value) for name, value in (defaults or {}).items() if value and tidy(value)}
    try:
        if path.is_dir():
            return read_folder(path, given)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ReadError(f"The file is over {MAX_FILE_BYTES // 10**6} MB. Import it in parts.")
        if path.suffix.lower() in WORKBOOKS:
            return read_trials(workbook_tables(path), given)
        text = read_text(path)
        if _is_rule_file(path, text):
            return read_rules(path, given)
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error}.") from None
    if not text.strip():
        raise ReadError("The file is empty. Export it again.")
    return _read_text(text, path.suffix.lower(), given)


def _is_rule_file(path: Path, text: str) -> bool:
    """An empty one counts, since its rules may all have been removed."""
    suffix = path.suffix.lower()
    if suffix in MARKDOWN or path.name.endswith("rules"):
        return True
    if suffix in DELIMITED or suffix in JSON or not text.strip():
        return False
    is_data = text.lstrip().startswith(("{", "[")) or names_trial_columns(text)
    return has_playbook(text) or is_playbook(text) or not is_data


def _read_text(text: str, suffix: str, defaults: Mapping[str, str]) -> Reading:
    if suffix not in DELIMITED and (suffix in JSON or text.lstrip().startswith(("{", "["))):
        if _EXPORT.match(text):
            raise ReadError("This is an export of a whole log. Use `lessonledger restore`.")
        lessons = read_export(json_records(text), defaults)
        return lessons or read_trials([record_table(json_records(text))], defaults)
    return read_trials([delimited_table(text)], defaults)
