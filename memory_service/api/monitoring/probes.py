"""What an orchestrator and Prometheus ask."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from litestar import Response, get
from litestar.handlers import HTTPRouteHandler

from lessonledger.errors import UnavailableError
from memory_service.ledger.log import Log, project_names
from memory_service.ledger.opening import check_revision
from memory_service.service import Service

from ..security.authentication import Authenticator
from .metrics import RequestMetrics

if TYPE_CHECKING:
    from prometheus_client import Metric


def probes(
    service: Service,
    authenticator: Authenticator,
    metrics: RequestMetrics,
    release: str,
    workers: int,
) -> list[HTTPRouteHandler]:
    @get("/health")
    async def health() -> dict[str, object]:
        """Leaves the database out: restarting this server would not bring it back."""
        models = service.meaning.health()
        lacking = any(model["state"] == "unavailable" for model in models.values())
        if authenticator.needs_token:  # anyone may ask, and a model's name or error may hold a path
            models = {name: {"state": model["state"]} for name, model in models.items()}
        return {"status": "degraded" if lacking else "ok", "version": release, **models}

    @get("/ready", sync_to_thread=True)
    def ready() -> dict[str, str]:
        check_revision(service.database)
        return {"status": "ready"}

    @get("/metrics", sync_to_thread=True)
    def scrape() -> Response[bytes]:
        from prometheus_client import CONTENT_TYPE_LATEST, ProcessCollector, generate_latest

        class Everything:
            def collect(self) -> "Iterator[Metric]":
                yield from metrics.families()
                yield from _store_families(service)
                if workers == 1:  # or each scrape would meet another process
                    yield from ProcessCollector(registry=None).collect()

        media_type = CONTENT_TYPE_LATEST.removesuffix("; charset=utf-8")
        return Response(generate_latest(Everything()), media_type=media_type)

    return [health, ready, scrape]


def _store_families(service: Service) -> "Iterator[Metric]":
    from prometheus_client.core import GaugeMetricFamily

    try:
        with service.database.reading() as session:
            sizes = [Log(session, name).head.seq for name in project_names(session)]
    except UnavailableError:
        sizes = None
    yield GaugeMetricFamily("lessonledger_database_up", "1 if it answers.", sizes is not None)
    if sizes is not None:
        yield GaugeMetricFamily("lessonledger_projects", "Projects in the store.", len(sizes))
        yield GaugeMetricFamily("lessonledger_events", "Events in all their logs.", sum(sizes))
