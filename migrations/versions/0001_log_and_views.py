"""The log, the triggers that keep it append-only, and the views.

Never alter `events` or `texts` in Alembic's batch mode: on SQLite it drops their triggers.
"""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, LargeBinary, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_log()
    _create_views()
    _create_caches()
    _create_tokens()
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    for statement in _sqlite_triggers() if on_sqlite else _postgresql_triggers():
        op.execute(statement)


def _table(name, key, required=None, optional=None, *, narrow=True):
    op.create_table(
        name,
        *(Column(c, kind, primary_key=True) for c, kind in {"project": Text, **key}.items()),
        *(Column(c, kind, nullable=False) for c, kind in (required or {}).items()),
        *(Column(c, kind) for c, kind in (optional or {}).items()),
        sqlite_with_rowid=not narrow,
    )


def _index(name, table, *columns, present=None, unique=False):
    where = text(f"{present} IS NOT NULL") if present else None
    op.create_index(
        name,
        table,
        ["project", *columns],
        unique=unique,
        sqlite_where=where,
        postgresql_where=where,
    )


def _create_log():
    _table(
        "events",
        {"seq": BigInteger},
        {"at": BigInteger, "kind": Text, "body": Text, "hash": Text},
        {"key": Text, "request_hash": Text, "text_hash": Text},
    )
    _index("events_by_key", "events", "key", present="key", unique=True)
    _table("texts", {"seq": BigInteger}, optional={"salt": Text, "prose": Text})
    _table("repeats", {"key": Text}, {"seq": BigInteger, "request_hash": Text})
    _table("heads", {}, {"seq": BigInteger, "at": BigInteger, "hash": Text})


def _create_views():
    state = {"state": LargeBinary}
    pool_key = {"lesson": Text, "model": Text, "metric": Text}
    _table("projects", {}, state)
    _table("rulings", {}, state, narrow=False)
    _table("ruling_events", {"seq": BigInteger})
    _table(
        "lessons",
        {"id": Text},
        {"seq": BigInteger, "scope": Text, "spot": BigInteger, "changed": BigInteger, **state},
        {"fingerprint": Text, "family": Text, "incumbent": BigInteger, "any_task": BigInteger},
        narrow=False,
    )
    _index("lessons_in_order", "lessons", "seq")
    _index("lessons_by_text", "lessons", "fingerprint")
    _index("lessons_on_the_wheel", "lessons", "scope", "spot")
    _index("lessons_by_family", "lessons", "family", "scope", "spot", present="family")
    _index("incumbent_lessons", "lessons", "scope", present="incumbent")
    _index("lessons_for_any_task", "lessons", "scope", present="any_task")
    _index("lessons_by_change", "lessons", "changed", "seq")
    pair = {"later": BigInteger, "earlier": BigInteger}
    _table("duplicates", pair, optional={"waiting": BigInteger}, narrow=False)
    _index("duplicates_by_earlier", "duplicates", "earlier")
    _index("waiting_duplicates", "duplicates", *pair, "waiting", present="waiting")
    _table("mentions", {"lesson": Text, "seq": BigInteger})
    _table("wordings", {"lesson": Text, "seq": BigInteger})
    ranks = {"family": Text, "family_score": Double, "promise": Double, "harm": Double}
    _table("pools", pool_key, state, ranks, narrow=False)
    by_family = ("model", "metric", "family", "family_score")
    _index("pools_by_family", "pools", *by_family, present="family_score")
    _index("promising_pools", "pools", "model", "metric", "promise", present="promise")
    _index("harmful_pools", "pools", "model", "metric", "harm", present="harm")
    _table("datasets", {**pool_key, "dataset": Text}, {"seq": BigInteger})
    _table("verdicts", {"lesson": Text, "model": Text}, {"count": BigInteger})
    _table("waypoints", {"lesson": Text, "seq": BigInteger}, state, narrow=False)
    _table("families", {"family": Text, "model": Text, "metric": Text}, state, narrow=False)
    _table("streams", {"model": Text, "metric": Text}, state)
    _table(
        "episodes",
        {"seq": BigInteger},
        {"model": Text, "metric": Text, "closed": BigInteger, "entered": BigInteger, **state},
        {"unit": Text},
        narrow=False,
    )
    _index("episodes_in_line", "episodes", "model", "metric", "entered", "seq", "closed")
    _index("episodes_by_unit", "episodes", "unit", present="unit")
    _table(
        "failures",
        {"first": BigInteger},
        {"count": BigInteger},
        {"fingerprint": Text},
        narrow=False,
    )
    _index("failures_by_signature", "failures", "fingerprint")


def _create_caches():
    _table("vectors", {"seq": BigInteger, "encoder": Text}, {"vector": LargeBinary}, narrow=False)


def _create_tokens():
    op.create_table(
        "tokens",
        Column("hash", Text, primary_key=True),
        Column("number", BigInteger, nullable=False),
        Column("project", Text),
        Column("rights", Text, nullable=False),
        Column("agent", Text),
        Column("note", Text, nullable=False),
        Column("created", BigInteger, nullable=False),
        Column("revoked", BigInteger),
        sqlite_with_rowid=False,
    )


_REFUSAL = "the log is append-only"
_NOT_BLANKING = (
    "NEW.salt IS NOT NULL OR NEW.prose IS NOT NULL "
    "OR NEW.seq <> OLD.seq OR NEW.project <> OLD.project"
)


def _sqlite_triggers():
    def taken(table, column):
        same = f"project = NEW.project AND {column} = NEW.{column}"
        return f"EXISTS (SELECT 1 FROM {table} WHERE {same})"

    # INSERT OR REPLACE deletes without firing a DELETE trigger, so inserts are checked too.
    refused = {
        ("events", "UPDATE"): "1",
        ("events", "DELETE"): "1",
        ("events", "INSERT"): f"{taken('events', 'seq')} OR {taken('events', 'key')}",
        ("texts", "UPDATE"): _NOT_BLANKING,
        ("texts", "DELETE"): "1",
        ("texts", "INSERT"): taken("texts", "seq"),
    }
    for (table, change), when in refused.items():
        yield (
            f"CREATE TRIGGER {table}_refuse_{change.lower()} BEFORE {change} ON {table} "
            f"WHEN {when} BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        )


def _postgresql_triggers():
    yield (
        "CREATE FUNCTION lessonledger_refuse() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION '{_REFUSAL}'; END $$"
    )
    for name, rule in {
        "events_refuse_change": "UPDATE OR DELETE OR TRUNCATE ON events FOR EACH STATEMENT",
        "texts_refuse_removal": "DELETE OR TRUNCATE ON texts FOR EACH STATEMENT",
        "texts_refuse_update": f"UPDATE ON texts FOR EACH ROW WHEN ({_NOT_BLANKING})",
    }.items():
        yield f"CREATE TRIGGER {name} BEFORE {rule} EXECUTE FUNCTION lessonledger_refuse()"
