"""Run by `memory_service.ledger.opening`, inside a transaction that holds the migration lock."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table=context.config.attributes["version_table"],
)
context.run_migrations()
