"""The tables of record. Triggers, made by the migrations, keep them append-only."""

from sqlalchemy import BigInteger, Column, Index, MetaData, Table, Text

metadata = MetaData()

events = Table(
    "events",
    metadata,
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    # Text, not JSONB, which would rewrite what was hashed.
    Column("body", Text, nullable=False),
    Column("key", Text),
    Column("request_hash", Text),
    Column("text_hash", Text),
    Column("hash", Text, nullable=False),
    Column("labels_hash", Text),
    Index("events_by_key", "project", "key", unique=True, info={"only where present": "key"}),
    sqlite_with_rowid=False,
)

# Free text lies beside the chain, which holds only its salted hash. So it can be blanked for
# good while the chain still verifies.
texts = Table(
    "texts",
    metadata,
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("salt", Text),
    Column("prose", Text),
    sqlite_with_rowid=False,
)

# So do the values that may name a person: see `labels.py`.
labels = Table(
    "labels",
    metadata,
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("content", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Where each chain ends. Without it, nothing would show that the last events had been cut off.
heads = Table(
    "heads",
    metadata,
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Keys of writes that changed nothing, with the event that answered them. Without these, a late
# retry of such a write could undo a correction made in between.
repeats = Table(
    "repeats",
    metadata,
    Column("project", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("request_hash", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Who may use a server. No part of any log, so an export leaves them behind.
tokens = Table(
    "tokens",
    metadata,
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

# How far each webhook has got in each project's changes. No part of any log either.
deliveries = Table(
    "deliveries",
    metadata,
    Column("receiver", Text, primary_key=True),
    Column("project", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("sent", BigInteger, nullable=False),
    Column("until", BigInteger, nullable=False),
    Column("problem", Text),
    sqlite_with_rowid=False,
)
