"""Audits, each with its annotated file."""

from lessonledger.wire.audits import AuditQuery
from memory_service.service.audits.reading import find_audit, list_audits, pairs_of, result_of

from ..documents.audits import page_values
from .request_context import RequestContext

_AUDITS = 200


def audits(context: RequestContext) -> str:
    page = list_audits(context.project, AuditQuery(limit=_AUDITS, after=context.query.cursor))
    return context.render("audits.html", page=page)


def audit(context: RequestContext, id: str) -> str:
    with context.project.reading() as views:
        found, pairs = result_of(views, id), list(pairs_of(views, find_audit(views, id)[0].seq))
    diff = found.document if found.against else None
    return context.render("audit.html", **page_values(found, diff or "", pairs))
