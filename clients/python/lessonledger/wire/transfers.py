"""Moving data in and out in bulk."""

import re
from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from .common import Operation, Page, PageSize, Request, Seq
from .lessons import NewLesson, Remembered
from .rule_files import FilePath, RuleChange, RuleFile
from .trials import NewTrial

IMPORT_KEY = "import-1-"
"""Begins a key that was made from what its item means, so that a known one is the same item."""

IMPORT_AGENT = "import"
"""The author of the items of a file that names none."""

Tasks = Annotated[str, Meta(pattern=r"^[0-3(][0-9a-f()* \n]*$")]
"""The rows of a per-task file. The first line has a digit for each: 0 if only the treated run
passed, 1 if only the control run, 2 if both, 3 if neither. Any other scores are a hex fingerprint
in brackets. Each further line is a column, as fingerprints between spaces: that of its name, after
a star if it names the task, then that of each cell."""

OUTCOME = re.compile(r"[0-3]|\([0-9a-f]+\)")


class Import(Request, kw_only=True):
    trials: list[NewTrial] = []
    lessons: list[NewLesson] = []
    outdated: list[NewLesson] = []
    """Memories to archive, if an earlier import brought them with this `source` and `id`."""
    files: list[RuleFile] = []
    """The memory is brought in step with each."""
    missing: list[FilePath] = []
    """The files of earlier imports that no longer exist, by which a renamed one is recognised."""
    folder: FilePath | None = None
    """If `files` are all of a folder's: the rules of the `missing` ones there are removed."""
    tasks: dict[str, Tasks] = {}
    """By the key of a paired trial: its tasks, by which a longer run of them is recognised."""
    dry_run: bool = False
    """Check everything against the store, and store nothing."""

    def check(self) -> None:
        if sum(map(bool, (self.trials, self.lessons or self.outdated, self.files))) > 1:
            raise ValueError("Give only one of `trials`, `lessons` and `files`")
        paths = [file.path for file in self.files if file.tracked]
        if len(set(paths)) < len(paths):
            raise ValueError("Each of `files` needs a `path` of its own")
        items = self.trials or self.lessons
        if len({item.key for item in items} - {None}) < len(items):
            raise ValueError("Each item needs a `key` of its own")
        keys = {trial.key for trial in self.trials}
        for key, tasks in self.tasks.items():
            outcomes, *columns = tasks.split("\n")
            lengths = {len(OUTCOME.findall(outcomes)), *(len(c.split()) - 1 for c in columns)}
            if len(lengths) > 1 or key not in keys or not key.startswith(IMPORT_KEY):
                raise ValueError(f"`tasks` does not fit an imported trial with key {key!r}")


class Remark(Struct, frozen=True):
    item: int
    """Its position in the request, from 0."""
    text: str


class Imported(Struct, kw_only=True):
    new: int = 0
    known: int = 0
    """How many items had been imported before, and so added nothing."""
    remarks: list[Remark] = []
    lessons: list[Remembered | None] = []
    """What each lesson became. None for one that was imported before, and since redacted."""
    changes: list[RuleChange] = []
    notes: list[str] = []


class ChainEnd(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The last event of a project. Its hash vouches for every event before it."""

    project: str
    events: Seq
    at: Annotated[datetime, Meta(tz=True)]
    hash: str
    needs_token: bool = False
    """Whether its store does. One that it is restored into will too."""


class ExportedEvent(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """An event as it is stored. `fact`, `prose` and `labels` are hashed byte for byte."""

    project: str
    seq: Seq
    at: Annotated[datetime, Meta(tz=True)]
    kind: str
    fact: Raw
    prose: Raw
    """Null if there was none, or if it has been redacted, which keeps `text_hash`."""
    key: str | None = None
    salt: str | None = None
    text_hash: str | None = None
    request_hash: str | None = None
    labels: Raw | UnsetType = UNSET
    """The fact's conditions, scope, tags, unit, dataset and family, which can be redacted."""
    labels_hash: str | None = None
    hash: str


class ExportQuery(Request, kw_only=True):
    after: Seq = 0
    until: Seq = 10**18
    limit: PageSize = 1_000


IMPORT: Operation[Import, Imported] = Operation(
    "import_items",
    "POST",
    "/imports",
    Import,
    Imported,
    "Add the trials or lessons of a file, all or nothing, leaving out those added before",
)
LIST_CHAIN_ENDS: Operation[Request, Page[ChainEnd]] = Operation(
    "list_chain_ends",
    "GET",
    "/chain-ends",
    Request,
    Page[ChainEnd],
    "The last event of every project, at one moment",
    in_project=False,
)
EXPORT: Operation[ExportQuery, Page[ExportedEvent]] = Operation(
    "export_events",
    "GET",
    "/export",
    ExportQuery,
    Page[ExportedEvent],
    "The log as it is stored, with all that a restore needs",
)
