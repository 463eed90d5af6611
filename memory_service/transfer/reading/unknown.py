"""What a file that cannot be imported seems to be, and what to import instead."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .results import ReadError, quoted
from .tables import columns
from .tables.naming import listed

_UNPACK = "Unpack it, and import what it holds."
_AS_CSV = "Save its table as CSV or JSON Lines."
_AS_TEXT = "Save its text as Markdown, or its table as CSV."
_EFFECT_SIZES = "effect sizes that were already worked out. Give each arm's own figures."
_FROM_PROMPTFOO = "For promptfoo's results, run `promptfoo eval -o results.json`."

_BY_FIRST_BYTES = {
    rb"PK\x03\x04.*xl/": "an Excel workbook. End its name in .xlsx.",
    rb"PK\x03\x04.*word/": f"a Word document. {_AS_TEXT}",
    rb"PK\x03\x04": f"a zip archive. {_UNPACK}",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY": f"a compressed file. {_UNPACK}",
    rb"\xd0\xcf\x11\xe0": "an old Office file. If it is a workbook, end its name in .xls.",
    rb"PAR1\x15|ARROW1\x00": f"a Parquet or Arrow file. {_AS_CSV}",
    rb"\x80[\x02-\x05]": f"a Python pickle. {_AS_CSV}",
    rb"SQLite format 3\x00": f"a SQLite database. Open a ledger with --db. {_FROM_PROMPTFOO}",
    rb"%PDF-": f"a PDF. {_AS_TEXT}",
    rb"\x89PNG|\xff\xd8\xff": "a picture. Import the figures that it was drawn from.",
    rb"\xff\xfe|\xfe\xff": 'UTF-16 text. Save it as UTF-8 (in Excel, "CSV UTF-8").',
}
_BY_SUFFIX = {
    (".yaml", ".yml", ".toml"): f"a configuration, or results saved as one. {_FROM_PROMPTFOO}",
    (".html", ".htm", ".xml"): f"a web page or an XML report. {_AS_CSV} {_FROM_PROMPTFOO}",
    (".rm5",): "a RevMan review. Export the data rows of one analysis as CSV.",
    (".py", ".js", ".ts", ".ipynb"): "a program. Import the results that it writes.",
}
_MISLEADING = {
    ("comparison_number", "outcome_number"): (
        "RevMan's export of a whole review, in which totals stand among the studies. Keep the "
        "studies of one outcome, and delete the Comparison Number column."
    ),
    ("grader_reason",): f"promptfoo's table for people. {_FROM_PROMPTFOO}",
}
_BY_FIELDS = {
    ("yi",): _EFFECT_SIZES,
    ("te", "sete"): _EFFECT_SIZES,
    ("prompts", "providers"): f"a promptfoo configuration. {_FROM_PROMPTFOO}",
    ("messages",): "a chat transcript, which has no scores.",
    ("mcpservers",): "a configuration of MCP servers.",
    ("resolved_ids",): "a SWE-bench report. Write it as rows of task and passed, one file a run.",
}


def refuse_other_kinds(path: Path) -> None:
    """Refuse what is neither a table, JSON nor prose, before it is read as one of them."""
    with path.open("rb") as file:
        start = file.read(4096)
    kinds = [kind for sign, kind in _BY_FIRST_BYTES.items() if re.match(sign, start, re.DOTALL)]
    kinds += [kind for suffixes, kind in _BY_SUFFIX.items() if path.suffix.lower() in suffixes]
    if kinds:
        raise ReadError(f"This seems to be {kinds[0]}")


def refuse_known_fields(headings: Collection[str], *, readable: bool = False) -> None:
    """A `readable` table has columns that we know, and is refused only if they would mislead."""
    names = set(map(columns.column_name, headings))
    for fields, kind in (_MISLEADING if readable else _MISLEADING | _BY_FIELDS).items():
        if names.issuperset(fields):
            raise ReadError(f"This seems to be {kind}")


def unknown_table(place: str, headings: Collection[str], names: Collection[str]) -> ReadError:
    """`names` are the headings as they were understood."""
    if columns.MEASUREMENTS.intersection(names):
        problem = f"{place} lacks {', '.join(columns.missing_columns(names))}"
    else:
        problem = "No row names the columns of a table of results"
    return ReadError(
        f"{problem}. This seems to be a table of {listed(headings) or 'nothing'}. "
        f"{columns.EXPECTED} If yours go by other names, pass --column OURS=THEIRS."
    )


def unknown_json(place: str, value: Any) -> ReadError:
    """`value` is the file's first record."""
    if not isinstance(value, dict):
        return ReadError(f"{place}: {quoted(value)} is not an object. Write one for each trial.")
    refuse_known_fields(value)
    return ReadError(
        f"This seems to be JSON with the fields {listed(value) or 'left empty'}. That is not how "
        "Inspect, promptfoo, lm-evaluation-harness or Harbor write results, nor a known export of "
        "lessons. If each record is a result, name its fields with --column OURS=THEIRS, such as "
        "--column task=name --column score=points."
    )
