"""The use cases. This is the only place that joins the ledger, the views and the mathematics."""

from .dispatch import HANDLERS, Service
from .project import Project

__all__ = ["HANDLERS", "Project", "Service"]
