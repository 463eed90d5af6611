"""The litestar application."""

from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

from litestar import Litestar, get
from litestar.types import ASGIApp

from lessonledger.wire.common import MAX_BODY_BYTES
from memory_service.service import HANDLERS, Service
from memory_service.web import pages

from .guard import loopback_guard
from .openapi import openapi_document
from .problems import as_problem
from .routes import route

# Writers mostly wait for a shared commit, so more threads than cores pay off.
_THREADS = 48


def create_app(service: Service) -> ASGIApp:
    threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="request")
    # Apart, so that requests held up by a download leave threads for trials and decisions.
    model_threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="model-request")
    release = version("lessonledger")

    @get("/health", sync_to_thread=True)
    def health() -> dict[str, object]:
        models = service.meaning.health()
        lacking = any(model["state"] == "unavailable" for model in models.values())
        with service.database.reading():
            return {"status": "degraded" if lacking else "ok", "version": release, **models}

    @get(["/openapi.json", "/schema/openapi.json"], sync_to_thread=True)
    def openapi() -> dict[str, object]:
        return openapi_document(HANDLERS, release)

    routes = [
        route(service, model_threads if handler.waits_for_models else threads, operation)
        for operation, handler in HANDLERS.items()
    ]
    app = Litestar(
        [health, openapi, *pages(service), *routes],
        exception_handlers={Exception: as_problem},
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
        on_shutdown=[
            lambda: threads.shutdown(),
            lambda: model_threads.shutdown(),
            lambda: service.close(),
        ],
    )
    return loopback_guard(app)
