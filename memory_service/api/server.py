"""Running the application on a socket."""

import gc
import socket
from collections.abc import Callable

import uvicorn

from lessonledger.errors import InvalidInputError, UnavailableError
from memory_service.service import Service

from .app import create_app
from .guard import is_loopback


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Bound before anything else starts, so that early requests wait instead of being refused."""
    if not is_loopback(host):
        raise InvalidInputError(
            f"--host {host} would let anyone on the network write into your agents' prompts. "
            "Use a loopback address"
        )
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {name}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def run(service: Service, listener: socket.socket, announce: Callable[[], None]) -> None:
    # No access log: a question's URL holds the lesson's text.
    config = uvicorn.Config(
        create_app(service), access_log=False, log_level="warning", ws="none", proxy_headers=False
    )
    config.load()
    gc.freeze()  # or every large request would pay to trace all the imported modules again
    announce()
    uvicorn.Server(config).run([listener])
