"""The views get a version, and from here on are made by `memory_service.views.version`.

With its views gone, a server of the earlier release fails rather than writes stale ones.
"""

from alembic import op
from sqlalchemy import BigInteger, Column, Text

revision = "0002"
down_revision = "0001"

_VIEWS = """projects rulings ruling_events lessons duplicates mentions wordings pools datasets
verdicts waypoints families streams episodes failures"""


def upgrade() -> None:
    for name in _VIEWS.split():
        op.drop_table(name)
    version = op.create_table(
        "view_version",
        Column("laid_out", BigInteger, nullable=False),
        Column("filled", BigInteger, nullable=False),
        Column("tables", Text, nullable=False),
    )
    op.bulk_insert(version, [{"laid_out": 0, "filled": 0, "tables": ""}])
    _add_labels()
    op.create_table(
        "deliveries",
        Column("receiver", Text, primary_key=True),
        Column("project", Text, primary_key=True),
        Column("seq", BigInteger, nullable=False),
        Column("sent", BigInteger, nullable=False),
        Column("until", BigInteger, nullable=False),
        Column("problem", Text),
        sqlite_with_rowid=False,
    )


def _add_labels() -> None:
    """The values that may name a person leave the chain. Only a redaction may change them."""
    op.add_column("events", Column("labels_hash", Text))
    op.create_table(
        "labels",
        Column("project", Text, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("content", Text, nullable=False),
        sqlite_with_rowid=False,
    )
    not_erasing = (
        "NEW.content NOT LIKE '%[redacted %' OR NEW.seq <> OLD.seq OR NEW.project <> OLD.project"
    )
    if op.get_bind().dialect.name == "sqlite":
        taken = "EXISTS (SELECT 1 FROM labels WHERE project = NEW.project AND seq = NEW.seq)"
        for change, when in {"update": not_erasing, "delete": "1", "insert": taken}.items():
            op.execute(
                f"CREATE TRIGGER labels_refuse_{change} BEFORE {change} ON labels "
                f"WHEN {when} BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
            )
        return
    for name, rule in {
        "labels_refuse_removal": "DELETE OR TRUNCATE ON labels FOR EACH STATEMENT",
        "labels_refuse_update": f"UPDATE ON labels FOR EACH ROW WHEN ({not_erasing})",
    }.items():
        op.execute(f"CREATE TRIGGER {name} BEFORE {rule} EXECUTE FUNCTION lessonledger_refuse()")
