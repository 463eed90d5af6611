"""Signing in to the dashboard: a token, kept in a cookie that only its own pages can use."""

import re
from typing import Any

from litestar import Request, Response, get, post
from litestar.datastructures import Cookie
from litestar.exceptions import NotAuthorizedException
from litestar.handlers import HTTPRouteHandler
from litestar.response import Redirect

from memory_service.web.rendering import render
from memory_service.web.routes import html

from .authentication import COOKIE, Authenticator

_OWN_PAGE = re.compile(r"/projects/[!-~]*")


def sign_in_routes(authenticator: Authenticator) -> list[HTTPRouteHandler]:
    @get("/sign-in")
    async def ask() -> Response[str]:
        return html(render("sign_in.html", then="/", problem=None))

    @post("/sign-in", request_max_body_size=100_000)
    async def sign_in(request: Request[Any, Any, Any]) -> Response[Any]:
        form = await request.form()
        secret, then = str(form.get("token", "")).strip(), _own(str(form.get("then", "")))
        try:
            await authenticator.identify(secret)
        except NotAuthorizedException as refusal:
            return html(render("sign_in.html", then=then, problem=refusal.detail), 401)
        return _setting_cookie(request, then, secret)

    @post("/sign-out")
    async def sign_out(request: Request[Any, Any, Any]) -> Response[Any]:
        return _setting_cookie(request, "/sign-in", "")

    return [ask, sign_in, sign_out]


def sign_in_page(request: Request[Any, Any, Any]) -> Response[str]:
    """In place of the page that was asked for, to which it then leads."""
    query = request.scope["query_string"].decode("latin-1")
    then = _own(request.scope["path"] + (query and f"?{query}"))
    return html(render("sign_in.html", then=then, problem=None, retry=True), 401)


def _own(address: str) -> str:
    """So that a link cannot make the form lead to another site."""
    return address if _OWN_PAGE.fullmatch(address) else "/"


def _setting_cookie(request: Request[Any, Any, Any], then: str, secret: str) -> Redirect:
    cookie = Cookie(
        COOKIE,
        value=secret,
        max_age=None if secret else 0,
        httponly=True,
        samesite="strict",
        # Behind a proxy that ends TLS, only the browser knows that it was used.
        secure=request.headers.get("origin", "").startswith("https://"),
    )
    return Redirect(then, status_code=303, cookies=[cookie])
