"""Why the service believes what it does.

A report goes `pooled` → `gathering` → a `body` for each model and metric → `groups` and
`receivers`. The dashboard also reads `lesson_list`, `lesson_history` and `timeline`.
"""

from .pooled import pool_evidence, report_on

__all__ = ["pool_evidence", "report_on"]
