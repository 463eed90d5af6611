"""The pages about a project as a whole."""

from lessonledger.wire.reports import ReportQuery
from memory_service.service.decisions.decider import Decider
from memory_service.service.reports import board, report_on

from ..documents import FORMATS
from ..documents.page import words_for
from .choice import choose
from .visit import Download, Visit

_ROWS = 30
_LONG_LOG = 5_000


def overview(visit: Visit) -> str:
    with visit.project.reading() as views:
        choice = choose(views, visit.query)
        sorted_out = board.board_of(choice.decider)
        if not any(sorted_out.lines.values()):
            return visit.render("empty.html")
        gain = board.gain_of(choice.decider, sorted_out.lines["act"])
        events = views.log.head.seq
    return visit.render("overview.html", choice=choice, board=sorted_out, gain=gain, events=events)


def receivers(visit: Visit) -> str:
    with visit.project.reading() as views:
        choice = choose(views, visit.query)
        ids, older = board.page_of_lessons(views, visit.query.cursor, _ROWS)
        metric = choice.decider.metric.name
        columns = [board.lines_of(Decider(views, model, metric), ids) for model in choice.models]
    rows = list(zip(*columns, strict=True))
    return visit.render("receivers.html", choice=choice, rows=rows, older=older)


def report(visit: Visit) -> str | Download:
    asked, query = visit.read(ReportQuery), visit.query
    with visit.project.reading() as views:
        choice, events = choose(views, query), views.log.head.seq
        # Pooling rereads the evidence, so on a long log it waits to be asked for.
        if events > _LONG_LOG and not (query.run or query.format or asked.lesson):
            return visit.render(
                "report.html", report=None, events=events, asked=asked, choice=choice
            )
        found = report_on(views, asked)
    if query.format is None:
        return visit.render("report.html", **words_for(found), asked=asked, choice=choice)
    form, mark = FORMATS[query.format], "\ufeff" * (query.format == "csv")
    return Download(
        f"{found.project}-report{form.suffix}", form.media_type, mark + form.write(found)
    )
