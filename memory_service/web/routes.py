"""The dashboard's addresses. Whatever shows a project lies under /projects/{project}."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from litestar import Request, Response, Router, get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import RawBody

from lessonledger.errors import LedgerError
from lessonledger.wire.common import PROJECT_NAME
from memory_service.service import Service

from .dashboard import audits, episodes, importing, lesson, lists, playbook, project, report
from .dashboard.request_context import Download, RequestContext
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
    "/lessons/{id:str}/reword": lesson.reword,
    "/lessons/{id:str}/merge": lesson.merge,
    "/add": lesson.add,
    "/import": importing.form,
    "/review": lists.review,
    "/duplicates": lists.duplicates,
    "/topics": project.topics,
    "/episodes": episodes.episodes,
    "/episodes/{id:str}": episodes.episode,
    "/playbook": playbook.playbook,
    "/audits": audits.audits,
    "/audits/{id:str}": audits.audit,
    "/receivers": project.receivers,
    "/report": report.report,
    "/changes": lists.changes,
    "/log": lists.log,
}
PAGES = ("/", *(f"/projects/{{project}}{path.replace(':str', '')}" for path in _PAGES))
UPLOAD = "/projects/{project}/import"


def dashboard(service: Service) -> Router:
    @get("/", sync_to_thread=True)
    def home(request: Request[Any, Any, Any]) -> Response[str]:
        token = request.scope["auth"]
        names = [name for name in service.project_names() if token is None or token.sees(name)]
        if len(names) == 1:
            headers = _HEADERS | {"Location": f"/projects/{names[0]}"}
            return Response("", status_code=302, media_type="text/html", headers=headers)
        first = (token and token.project) or "default"
        page = render(
            "home.html", projects=names, first=first, origin=_origin(request), token=token
        )
        return html(page)

    @post("/projects/{project:str}/import", sync_to_thread=True, status_code=200)
    def upload(request: Request[Any, Any, Any], body: RawBody) -> Response[dict[str, object]]:
        try:
            return Response(importing.upload(_context(service, request), body))
        except LedgerError as error:
            return Response({"detail": error.detail}, status_code=error.status)

    styles = stylesheet() + static_text("pages.css", "audit.css")
    handlers = [
        home,
        upload,
        *(_page(service, path, show) for path, show in _PAGES.items()),
        _static("style.css", "text/css", styles),
        _static("dashboard.js", "text/javascript", static_text("dashboard.js")),
        _static("icon.svg", "image/svg+xml", static_text("icon.svg")),
    ]
    return Router("/", route_handlers=handlers)


def _page(service: Service, path: str, show: Callable[..., str | Download]) -> HTTPRouteHandler:
    def respond(request: Request[Any, Any, Any]) -> Response[str]:
        _, *ids = request.path_params.values()
        answer = show(context := _context(service, request), *ids)
        if isinstance(answer, str):
            return html(answer, context.problem.status if context.problem else 200)
        saved = {"Content-Disposition": f'attachment; filename="{answer.name}"'}
        return Response(answer.text, media_type=answer.media_type, headers=_HEADERS | saved)

    return get(f"/projects/{{project:str}}{path}", sync_to_thread=True)(respond)


def _context(service: Service, request: Request[Any, Any, Any]) -> RequestContext:
    opened, asked = service.project(request.path_params["project"]), request.query_params
    return RequestContext(opened, _origin(request), asked.multi_items(), request.scope["auth"])


def _static(name: str, media_type: str, text: str) -> HTTPRouteHandler:
    async def respond() -> Response[bytes]:
        headers = _HEADERS | {"Cache-Control": "max-age=300"}
        return Response(text.encode(), media_type=media_type, headers=headers)

    return get(f"/static/{name}")(respond)


def wants_a_page(request: Request[Any, Any, Any]) -> bool:
    """Whether to answer an error in HTML: for a page, or for a browser at an unknown address."""
    if request.method != "GET" or request.scope["path"].startswith("/v1/"):
        return False
    is_a_browser = "text/html" in request.headers.get("accept", "")
    return is_a_browser or request.scope.get("path_template") in PAGES


def error_page(
    request: Request[Any, Any, Any], status: int, detail: str, headers: dict[str, str]
) -> Response[str]:
    """An error page, which links back to the project if the visitor may see that."""
    _, first, name, *_ = f"{request.scope['path']}//".split("/")
    is_inside = first == "projects" and PROJECT_NAME.fullmatch(name) and status != 403
    values = {"title": HTTPStatus(status).phrase, "detail": detail, "inside": is_inside and name}
    page = html(render("error.html", token=request.scope.get("auth"), **values), status)
    page.headers.update(headers)
    return page


def html(page: str, status: int = 200) -> Response[str]:
    return Response(page, status_code=status, media_type="text/html", headers=_HEADERS)


def _origin(request: Request[Any, Any, Any]) -> str:
    return f"{request.url.scheme}://{request.url.netloc}"
