"""The dashboard's addresses. Whatever shows a project lies under /projects/{project}."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from litestar import Request, Response, Router, get
from litestar.handlers import HTTPRouteHandler

from lessonledger.errors import LedgerError
from memory_service.service import Service

from .dashboard import lesson, lists, project
from .dashboard.visit import Download, Visit
from .rendering import render, static_text, stylesheet

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_PAGES: dict[str, Callable[..., str | Download]] = {
    "": project.overview,
    "/lessons": lists.lessons,
    "/lessons/{id:str}": lesson.lesson,
    "/lessons/{id:str}/evidence": lesson.evidence,
    "/receivers": project.receivers,
    "/report": project.report,
    "/duplicates": lists.duplicates,
    "/log": lists.log,
}


def dashboard(service: Service) -> Router:
    @get("/", sync_to_thread=True)
    def home(request: Request[Any, Any, Any]) -> Response[str]:
        token = request.scope["auth"]
        names = [name for name in service.project_names() if token is None or token.sees(name)]
        return html(render("home.html", projects=names, origin=_origin(request), token=token))

    handlers = [
        home,
        *(_page(service, path, show) for path, show in _PAGES.items()),
        _static("style.css", "text/css", stylesheet()),
        _static("dashboard.js", "text/javascript", static_text("dashboard.js")),
        _static("icon.svg", "image/svg+xml", static_text("icon.svg")),
    ]
    return Router("/", route_handlers=handlers, exception_handlers={LedgerError: _error_page})


def _page(service: Service, path: str, show: Callable[..., str | Download]) -> HTTPRouteHandler:
    def respond(request: Request[Any, Any, Any]) -> Response[str]:
        name, *ids = request.path_params.values()
        asked = request.query_params.multi_items()
        answer = show(Visit(service.project(name), _origin(request), asked), *ids)
        if isinstance(answer, str):
            return html(answer)
        saved = {"Content-Disposition": f'attachment; filename="{answer.name}"'}
        return Response(answer.text, media_type=answer.media_type, headers=_HEADERS | saved)

    return get(f"/projects/{{project:str}}{path}", sync_to_thread=True)(respond)


def _static(name: str, media_type: str, text: str) -> HTTPRouteHandler:
    async def respond() -> Response[bytes]:
        headers = _HEADERS | {"Cache-Control": "max-age=300"}
        return Response(text.encode(), media_type=media_type, headers=headers)

    return get(f"/static/{name}")(respond)


def _error_page(_: Request[Any, Any, Any], error: LedgerError) -> Response[str]:
    title = HTTPStatus(error.status).phrase
    return html(render("error.html", title=title, detail=error.detail), error.status)


def html(page: str, status: int = 200) -> Response[str]:
    return Response(page, status_code=status, media_type="text/html", headers=_HEADERS)


def _origin(request: Request[Any, Any, Any]) -> str:
    return f"{request.url.scheme}://{request.url.netloc}"
