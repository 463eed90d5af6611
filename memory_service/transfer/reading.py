"""Read a file of trials or lessons into the bodies that the API takes."""

from collections.abc import Mapping
from pathlib import Path

from memory_service.transfer.items import Item, ReadError, Reading
from memory_service.transfer.records import json_records, record_table
from memory_service.transfer.sheets import delimited_table, workbook_tables
from memory_service.transfer.text import read_text, tidy
from memory_service.transfer.trial_tables import read_trials

__all__ = ["Item", "ReadError", "Reading", "read_file"]

MAX_FILE_BYTES = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")


def read_file(path: Path | str, defaults: Mapping[str, str | None] | None = None) -> Reading:
    """Read a whole file, or raise `ReadError` with every row that needs fixing.

    `defaults` may hold `lesson`, `model`, `metric`, `goal` and `agent`, for rows that give none.
    """
    path = Path(path)
    given = {name: tidy(value) for name, value in (defaults or {}).items() if value and tidy(value)}
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ReadError(f"The file is over {MAX_FILE_BYTES // 10**6} MB. Import it in parts.")
        if path.suffix.lower() in WORKBOOKS:
            return read_trials(workbook_tables(path), given)
        text = read_text(path)
    except OSError as error:
        raise ReadError(f"The file cannot be opened: {error}.") from None
    if not text.strip():
        raise ReadError("The file is empty. Export it again.")
    if path.suffix.lower() in JSON:
        return read_trials([record_table(json_records(text))], given)
    return read_trials([delimited_table(text)], given)
