"""The dashboard."""

from litestar.types import ControllerRouterHandler

from memory_service.service import Service


def pages(service: Service) -> list[ControllerRouterHandler]:
    return []
