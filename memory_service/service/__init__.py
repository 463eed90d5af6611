"""The use cases. This is the only place that joins the ledger, the views and the mathematics."""

# Importing a module of use cases is what registers its handlers.
from . import (  # noqa: F401
    claims,
    corrections,
    decisions,
    duplicates,
    episodes,
    events,
    lessons,
    listing,
    metrics,
    observations,
    outcomes,
    playbook,
    reports,
    transfers,
    trials,
)
from .dispatch import HANDLERS, Service
from .project import MustWaitError, Project

__all__ = ["HANDLERS", "MustWaitError", "Project", "Service"]
