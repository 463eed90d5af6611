"""The one way from the log to evidence.

The `reader` says what each event counts for, and the `reducer` adds that up. The `store` runs
them on each write. A `replay` runs them again from a snapshot, for a correction or a past moment.
"""
