"""The litestar application."""

from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from litestar import Litestar, Request, Response, get
from litestar.exceptions import NotAuthorizedException, NotFoundException

from lessonledger.wire.common import MAX_BODY_BYTES
from memory_service.mcp.over_http import McpOverHttp
from memory_service.service import HANDLERS, Service
from memory_service.web import pages
from memory_service.web.routes import error_page, wants_a_page

from .limiter import ConcurrencyLimiter
from .middleware import OuterMiddleware
from .monitoring.metrics import RequestMetrics
from .monitoring.probes import probes
from .openapi import openapi_document
from .problems import as_problem
from .routes import route
from .security.authentication import Authenticator
from .security.sign_in import sign_in_page, sign_in_routes
from .shared_memory import SharedMemory


class Options(NamedTuple):
    """What `serve` is told, beyond its address."""

    workers: int
    rate_limit: float
    """Requests a second for each token, over all the workers; 0 for no limit."""
    access_log: bool
    notify: tuple[str, ...] = ()
    """The webhooks that are told of each change of decision."""
    signing_keys: tuple[bytes, ...] = ()


def create_app(
    service: Service,
    options: Options,
    shared: SharedMemory,
    worker: int = 0,
    *,
    public: bool = False,
) -> OuterMiddleware:
    authenticator = Authenticator(service, shared, options.rate_limit, public=public)
    metrics = RequestMetrics(shared, worker)
    mcp = McpOverHttp(lambda: wrapped, lambda scope: scope["auth"] and scope["auth"].agent)
    app = _assemble(service, authenticator, metrics, mcp, options.workers)
    metrics.watch(routes_of(app))
    wrapped = OuterMiddleware(app, authenticator, metrics, access_log=options.access_log)
    return wrapped


def _assemble(
    service: Service,
    authenticator: Authenticator,
    metrics: RequestMetrics,
    mcp: McpOverHttp,
    workers: int,
) -> Litestar:
    # Two, so that requests that wait for a model's download leave threads for the others.
    limiter, model_limiter = ConcurrencyLimiter("request"), ConcurrencyLimiter("model-request")
    release = version("lessonledger")
    document = cache(lambda: openapi_document(HANDLERS, release))

    @get(["/openapi.json", "/schema/openapi.json"], sync_to_thread=True)
    def openapi() -> dict[str, object]:
        return document()

    def close() -> None:
        for finish in (authenticator.stop, limiter.close, model_limiter.close, service.close):
            finish()

    operations = [route(service, limiter, model_limiter, operation) for operation in HANDLERS]
    return Litestar(
        [
            openapi,
            *probes(service, authenticator, metrics, release, workers),
            *sign_in_routes(authenticator),
            *pages(service),
            *mcp.routes,
            *operations,
        ],
        middleware=[authenticator.middleware],
        exception_handlers={Exception: _refusal},
        request_max_body_size=MAX_BODY_BYTES,
        openapi_config=None,
        logging_config=None,
        lifespan=[mcp.lifespan],
        on_startup=[lambda: authenticator.start()],
        on_shutdown=[close],
    )


def routes_of(app: Litestar) -> list[tuple[str, str]]:
    """The method and path of each. One that takes any method is listed under POST."""
    return [
        (method, each.path_format)
        for each in app.routes
        for method in each.methods or ["POST"]
        if method != "OPTIONS"
    ]


def _refusal(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    answer = as_problem(request, error)
    if not wants_a_page(request):
        return answer
    if isinstance(error, NotAuthorizedException):
        return sign_in_page(request)
    is_unknown = isinstance(error, NotFoundException)
    detail = "There is no page at this address" if is_unknown else answer.content.detail
    return error_page(request, answer.content.status, detail, answer.headers)
