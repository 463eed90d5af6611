"""The views' tables. All is derived from the log: `rebuild` refills every one but the caches."""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, MetaData, Table, Text

VERSION = 2
"""Raise it with any change to these tables, to what they hold, or to how that is worked out."""
TOO_NEW = "A later release has rebuilt the database's views. Upgrade Lesson Ledger."

view_version = Table(
    "view_version",
    MetaData(),
    Column("laid_out", BigInteger, nullable=False),
    Column("filled", BigInteger, nullable=False),
    Column("tables", Text, nullable=False),
)
"""One row: the version whose tables exist, the last that filled them all, and their names."""

metadata = MetaData()
caches = MetaData()
"""Tables that take the encoder to fill. Rows may be deleted at any time, and are made again."""


def _view(name: str, key: dict[str, Any], *rest: Column[Any] | Index, narrow: bool = True) -> Table:
    """`narrow` rows live in the key's own tree: bad in SQLite for wide or indexed ones."""
    primary = [Column(column, kind, primary_key=True) for column, kind in key.items()]
    project = Column("project", Text, primary_key=True)
    return Table(name, metadata, project, *primary, *rest, sqlite_with_rowid=not narrow)


def _sparse_index(name: str, present: str, *columns: str) -> Index:
    """`version` makes it partial. Saying so here would import every dialect at start-up."""
    return Index(name, "project", *columns, info={"only where present": present})


def _state() -> Column[bytes]:
    return Column("state", LargeBinary, nullable=False)


_POOL_KEY = {"lesson": Text, "model": Text, "metric": Text}

summaries = _view("summaries", {}, _state())

rulings = _view("rulings", {}, _state(), narrow=False)
ruling_events = _view("ruling_events", {"seq": BigInteger})

# One row for each distinct text in a scope, whether or not it has been merged into another.
lessons = _view(
    "lessons",
    {"id": Text},
    Column("seq", BigInteger, nullable=False),
    Column("fingerprint", Text),
    Column("scope", Text, nullable=False),
    Column("family", Text),
    Column("spot", BigInteger, nullable=False),
    Column("incumbent", BigInteger),
    Column("any_task", BigInteger),
    Column("disputed", BigInteger),
    Column("changed", BigInteger, nullable=False),
    _state(),
    Index("lessons_in_order", "project", "seq"),
    Index("lessons_by_text", "project", "fingerprint"),
    Index("lessons_on_the_wheel", "project", "scope", "spot"),
    _sparse_index("lessons_by_family", "family", "family", "scope", "spot"),
    _sparse_index("incumbent_lessons", "incumbent", "incumbent", "scope"),
    _sparse_index("lessons_for_any_task", "any_task", "any_task", "scope"),
    _sparse_index("disputed_lessons", "disputed", "disputed"),
    Index("lessons_by_change", "project", "changed", "seq"),
    narrow=False,
)

# Two wordings that are `likely_same`, by the events that named them.
duplicates = _view(
    "duplicates",
    {"later": BigInteger, "earlier": BigInteger},
    Column("waiting", BigInteger),
    Index("duplicates_by_earlier", "project", "earlier"),
    _sparse_index("waiting_duplicates", "waiting", "later", "earlier", "waiting"),
    narrow=False,
)

# Every event that names a wording. Where it changed what a trial, a verdict or an episode counts
# for, `began` is the event of that; otherwise it is 0.
mentions = _view("mentions", {"lesson": Text, "seq": BigInteger, "began": BigInteger})
# Each time that a wording was written down.
wordings = _view("wordings", {"lesson": Text, "seq": BigInteger})

pools = _view(
    "pools",
    _POOL_KEY,
    Column("family", Text),
    Column("family_score", Double),
    Column("promise", Double),  # `gate.rank`
    Column("harm", Double),
    Column("lean", Double),
    _state(),
    _sparse_index("pools_by_family", "family_score", "model", "metric", "family", "family_score"),
    _sparse_index("promising_pools", "promise", "model", "metric", "promise"),
    _sparse_index("harmful_pools", "harm", "model", "metric", "harm"),
    _sparse_index("leaning_pools", "lean", "model", "metric", "lean"),
    narrow=False,
)
segments = _view("segments", {**_POOL_KEY, "name": Text}, _state(), narrow=False)
task_records = _view("task_records", {**_POOL_KEY, "task": Text}, _state())
datasets = _view(
    "datasets",
    {"lesson": Text, "dataset": Text, "seq": BigInteger},
    Column("model", Text, nullable=False),
)
blocks = _view("blocks", {"seq": BigInteger}, _state(), narrow=False)
snapshots = _view(
    "snapshots",
    {"lesson": Text, "seq": BigInteger},
    Column("ended", BigInteger, nullable=False),
    _state(),
    narrow=False,
)
_FAMILY_KEY = {"family": Text, "model": Text, "metric": Text}
families = _view("families", _FAMILY_KEY, _state(), narrow=False)
family_history = _view("family_history", {**_FAMILY_KEY, "seq": BigInteger}, _state(), narrow=False)
decisions = _view(
    "decisions",
    _POOL_KEY,
    Column("action", Text, nullable=False),
    Column("family", Text),
    Index("decisions_by_action", "project", "model", "metric", "action", "lesson"),
    _sparse_index("decisions_by_family", "family", "model", "metric", "family", "lesson"),
    narrow=False,
)
changes = _view(
    "changes",
    {"seq": BigInteger, **_POOL_KEY},
    Column("before", Text, nullable=False),
    Column("after", Text, nullable=False),
    Index("changes_by_lesson", "project", *_POOL_KEY, "seq"),
    narrow=False,
)
streams = _view("streams", {"model": Text, "metric": Text}, _state())
episodes = _view(
    "episodes",
    {"seq": BigInteger},
    Column("model", Text, nullable=False),
    Column("metric", Text, nullable=False),
    Column("unit", Text),
    Column("closed", BigInteger, nullable=False),
    Column("counted", BigInteger, nullable=False),
    _state(),
    Index("episodes_in_the_queue", "project", "model", "metric", "counted", "seq", "closed"),
    _sparse_index("episodes_by_unit", "unit", "unit"),
    narrow=False,
)

_GAIN_TERMS = ("exposure", "score", "weight", "variance")
outcomes = _view(
    "outcomes",
    {"seq": BigInteger, "metric": Text},
    Column("model", Text, nullable=False),
    Column("topic", BigInteger, nullable=False),
    Column("status", Text),
    Column("aside", BigInteger, nullable=False),
    Column("value", Double),
    Column("failure", BigInteger),
    *(Column(name, Text, nullable=False) for name in ("given", "withheld")),
    *(Column(name, BigInteger, nullable=False) for name in ("held_out", "size")),
    *(Column(name, Double, nullable=False) for name in _GAIN_TERMS),
)
activity = _view(
    "activity",
    {"kind": Text, "metric": Text, "model": Text, "number": BigInteger},
    *(
        Column(name, Double, nullable=False)
        for name in ("tasks", "total", "held_out", "lessons", "size", *_GAIN_TERMS)
    ),
)

topic_episodes = _view(
    "topic_episodes",
    {"topic": BigInteger, "number": BigInteger},
    Column("seq", BigInteger, nullable=False),
)

failures = _view(
    "failures",
    {"first": BigInteger},
    Column("fingerprint", Text),
    Column("count", BigInteger, nullable=False),
    Index("failures_by_signature", "project", "fingerprint"),
    narrow=False,
)

sightings = _view(
    "sightings",
    {"kind": BigInteger, "seq": BigInteger},
    Column("fingerprint", Text),
    Column("topic", BigInteger),
    Column("model", Text),
    Column("metric", Text),
    Column("episode", BigInteger),
    Column("task_topic", BigInteger),
    Column("complaint", LargeBinary),
    Index("sightings_in_order", "project", "seq"),
    _sparse_index("sightings_by_signature", "fingerprint", "fingerprint", "seq"),
    _sparse_index("sightings_by_topic", "topic", "topic", "seq"),
    _sparse_index("sightings_by_task", "task_topic", "task_topic", "seq"),
    narrow=False,
)
targets = _view(
    "targets",
    {"kind": BigInteger, "seq": BigInteger},
    Column("lesson", Text, nullable=False),
    Column("resemblance", BigInteger),
)
reflections = _view("reflections", {"kind": BigInteger, "seq": BigInteger})

vectors = Table(
    "vectors",
    caches,
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("encoder", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)
topic_means = Table(
    "topic_means",
    caches,
    Column("project", Text, primary_key=True),
    Column("encoder", Text, primary_key=True),
    Column("place", BigInteger, primary_key=True),
    _state(),
)
