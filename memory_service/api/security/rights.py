"""What each route asks of a token. A route that is not named here is closed to all."""

from litestar.types import Scope

from lessonledger.errors import AccessError
from memory_service.mcp.over_http import project_of
from memory_service.service import HANDLERS
from memory_service.service.access import require
from memory_service.service.tokens import Right, Token
from memory_service.web.routes import PAGES, UPLOAD

OPEN = frozenset(
    {
        "/health",
        "/ready",
        "/openapi.json",
        "/schema/openapi.json",
        "/sign-in",
        "/sign-out",
        "/static/dashboard.js",
        "/static/icon.svg",
        "/static/style.css",
    }
)
"""These show nothing of any project, and need no token."""

# Each tool call comes back as a request of its own.
_MCP = ("/mcp", "/v1/projects/{project}/mcp")
_METRICS = "/metrics"

RIGHTS: dict[tuple[str, str], Right] = {
    **{(each.method, each.route): handler.right for each, handler in HANDLERS.items()},
    **{("GET", path): "read" for path in (*PAGES, _METRICS)},
    **{("POST", path): "read" for path in _MCP},
    ("POST", UPLOAD): "write",
}


def check(token: Token, scope: Scope) -> None:
    route = scope["path_template"]
    right = RIGHTS.get((str(scope.get("method")), route))
    project = project_of(scope) if route in _MCP else scope["path_params"].get("project")
    require(token, right, project)
    if route == _METRICS and token.project is not None:
        raise AccessError("The metrics cover every project, so they need a token for all projects")
