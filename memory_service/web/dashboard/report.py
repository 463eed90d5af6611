"""The report, to read or to download."""

from msgspec import structs

from lessonledger.wire.reports import Report, ReportQuery
from memory_service.service.reports import report_on
from memory_service.views import overview
from memory_service.views.project import Views

from ..documents import FORMATS
from ..documents.page import words_for
from . import typing_in
from .choice import choose
from .request_context import Download, RequestContext

_LONG_LOG = 5_000


def report(context: RequestContext) -> str | Download:
    query, found = context.query, None
    with context.project.reading() as views:
        choice, events = choose(views, query), views.log.head.seq
        # Pooling rereads the evidence, so on a long log it waits to be asked for.
        is_wanted = events <= _LONG_LOG or query.run or query.format or query.lesson
        needs_terms = events <= _LONG_LOG or context.typed("where") or context.typed("by")
        known = overview.conditions(views.log) if needs_terms else []
        with context.forgiving():
            found = _report(views, context, known) if is_wanted else None
        began = views.log[1].at if events else None
    if found is None or query.format is None:
        words = words_for(found) if found else {"report": None}
        return context.render(
            "report.html", **words, choice=choice, events=events, known=known, began=began
        )
    form, mark = FORMATS[query.format], "\ufeff" * (query.format == "csv")
    return Download(
        f"{found.project}-report{form.suffix}", form.media_type, mark + form.write(found)
    )


def _report(views: Views, context: RequestContext, known: list[tuple[str, str]]) -> Report:
    asked = context.read(ReportQuery)
    by = asked.by and typing_in.in_case_of(asked.by, ["agent", "lesson", *dict(known)])
    asked = structs.replace(asked, where=typing_in.as_known(asked.where, known), by=by)
    if context.query.format in ("csv", "json") and not context.typed("limit"):
        asked.limit = views.log.head.seq + 1  # a file to compute with has every trial
    return report_on(views, asked)
