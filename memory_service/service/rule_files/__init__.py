"""Bringing the memory in step with rule files.

`versions` finds what each file held when it was last imported, `pairing` says what became of
each of those rules, and `syncing` writes that to the log.
"""
