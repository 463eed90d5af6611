"""Counting failures, until one has come often enough to be worth a lesson."""

from lessonledger.wire.common import Page
from lessonledger.wire.observations import (
    LIST_OBSERVATIONS,
    OBSERVE,
    Failure,
    NewObservation,
    ObservationQuery,
    Observed,
)
from memory_service.ledger.facts import FailureSeen, Prose
from memory_service.ledger.log import Event
from memory_service.ledger.masking import masked
from memory_service.views import failures
from memory_service.views.project import Views

from ..dispatch import handles
from ..paging import page_of
from ..project import Project
from ..writing import append
from . import kinds
from .signatures import signature

RIPE = 5

_COUNTS = {None: range(1, 2**62), True: range(RIPE, 2**62), False: range(1, RIPE)}


@handles(OBSERVE, "write")
def observe(project: Project, request: NewObservation) -> Observed:
    signed = signature(masked(request.text))
    failure = kinds.read(project, request.text)

    def write(views: Views) -> Event:
        first, count = failures.find(views.log, signed) or (views.log.head.seq + 1, 0)
        fact = FailureSeen(
            agent=request.agent,
            model=request.model,
            first=first,
            count=count + 1,
            conditions=request.conditions,
            failure=kinds.kind_of(views, failure) if failure else None,
        )
        return append(views, fact, Prose(text=request.text, signature=signed), request)

    event = project.write(lambda views: views.log.already_written(request) or write(views))
    assert isinstance(event.fact, FailureSeen)
    count, kind = event.fact.count, event.fact.failure
    return Observed(signed, count, count >= RIPE, event.seq, kind=kind)


@handles(LIST_OBSERVATIONS, "read")
def list_observations(project: Project, query: ObservationQuery) -> Page[Failure]:
    with project.reading() as views:
        found = []
        for seq, count in failures.after(
            views.log, query.after, _COUNTS[query.ripe], query.limit + 1
        ):
            prose, kind = (event := views.log[seq]).prose, getattr(event.fact, "failure", None)
            found.append(
                Failure(
                    prose.signature or "", count, count >= RIPE, seq, prose.text or "", kind=kind
                )
            )
        return page_of(found, query.limit, lambda failure: failure.seq)
