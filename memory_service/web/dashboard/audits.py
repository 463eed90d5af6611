"""Audits, each with its annotated file."""

from lessonledger.wire.audits import AuditQuery
from memory_service.service.audits.reading import find_audit, list_audits, pairs_of, result_of

from ..documents.audits import page_values
from .visit import Visit

_AUDITS = 200


def audits(visit: Visit) -> str:
    page = list_audits(visit.project, AuditQuery(limit=_AUDITS, after=visit.query.cursor))
    return visit.render("audits.html", page=page)


def audit(visit: Visit, id: str) -> str:
    with visit.project.reading() as views:
        found, pairs = result_of(views, id), list(pairs_of(views, find_audit(views, id)[0].seq))
    diff = found.document if found.against else None
    return visit.render("audit.html", **page_values(found, diff or "", pairs))
