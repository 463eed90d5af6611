"""Lessons from rule files, and from the files of other memory tools."""
