"""Running the application on a socket."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from functools import partial

import uvicorn

from lessonledger.errors import InvalidInputError, LedgerError, UnavailableError
from lessonledger.wire.common import is_loopback
from memory_service.bootstrap import open_service
from memory_service.service.tokens import Tokens

from .app import Options, create_app
from .bounded_http import BoundedHttp
from .monitoring.logs import log, start_logging
from .notifier import notifying
from .shared_memory import SharedMemory
from .workers import supervise

_GRACE_SECONDS = 25
# Longer than load balancers keep an idle connection, so that they never send into a closing one.
_KEEP_ALIVE_SECONDS = 75


def serve(
    location: str, host: str, port: int, options: Options, announce: Callable[[str], None]
) -> None:
    if not is_loopback(host):
        _insist_on_tokens(location, host)
    listener, address = _listen(host, port)
    open_service(location).close()  # migrates once, and meets any fault before there are workers
    start_logging()
    work = partial(_work, location, listener, options, SharedMemory(options.workers))
    if options.workers == 1:
        work(0, partial(announce, address))
    else:
        announce(address)
        supervise(options.workers, partial(_work_as_child, work))


def _insist_on_tokens(location: str, host: str) -> None:
    with closing(open_service(location)) as service:
        if not Tokens(service.database).exist():
            raise InvalidInputError(
                f"--host {host} would let anyone on the network write into your agents' prompts. "
                "Use a loopback address, or first make a token: "
                "lessonledger token create --project NAME"
            )


def _listen(host: str, port: int) -> tuple[socket.socket, str]:
    """Bound early, so that the first requests wait instead of being refused."""
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {name}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def _work_as_child(work: Callable[[int], None], worker: int) -> None:
    start_logging()
    try:
        work(worker)
    except LedgerError as error:
        log.error("cannot start", extra={"fields": {"cause": error.detail}})
        sys.exit(1)


def _work(
    location: str,
    listener: socket.socket,
    options: Options,
    shared: SharedMemory,
    worker: int,
    announce: Callable[[], None] = lambda: None,
) -> None:
    public = not is_loopback(listener.getsockname()[0])
    service = open_service(location)
    config = uvicorn.Config(
        create_app(service, options, shared, worker, public=public),
        http=BoundedHttp,
        ws="none",
        # Not uvicorn's access log: a question's URL holds the lesson's text.
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    gc.set_threshold(20_000)  # a batch makes thousands of objects that all live until its commit
    gc.freeze()  # or every large request would pay to trace all the imported modules again
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it has finished, which would make a clean stop fail.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    announce()
    with notifying(service, options.notify, options.signing_keys):
        server.run([listener])
    log.info("stopped")
