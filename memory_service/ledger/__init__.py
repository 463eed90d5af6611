"""The append-only log, and the databases that hold it. Knows no statistics."""
