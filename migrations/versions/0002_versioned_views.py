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
