"""Why the service believes what it does: pooled reports, and what the dashboard shows."""

from .pooled import pool_evidence, report_on

__all__ = ["pool_evidence", "report_on"]
