"""A report as a document to read or to keep."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from lessonledger.wire.reports import Report

from .prose import as_markdown, as_text
from .spreadsheet import as_csv


class Format(NamedTuple):
    write: Callable[[Report], str]
    suffix: str
    media_type: str


def _as_json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report)).decode() + "\n"


def _as_html(report: Report) -> str:
    from .page import as_html

    return as_html(report)


FORMATS = {
    "text": Format(as_text, ".txt", "text/plain"),
    "json": Format(_as_json, ".json", "application/json"),
    "markdown": Format(as_markdown, ".md", "text/markdown"),
    "csv": Format(as_csv, ".csv", "text/csv"),
    "html": Format(_as_html, ".html", "text/html"),
}
