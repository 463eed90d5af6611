"""The dashboard, and reports as documents."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from litestar.types import ControllerRouterHandler

    from memory_service.service import Service


def pages(service: "Service") -> "list[ControllerRouterHandler]":
    # Imported here, so that writing a report does not load the web framework.
    from .routes import dashboard

    return [dashboard(service)]
