"""Data in and out.

A user's file reaches the log in three steps: `reading` turns it into trials or lessons,
`importing` hands those to the service, and `summary` says what happened. `archive` moves a whole
log, and `playbook_file` writes the lessons to follow as Markdown.
"""
