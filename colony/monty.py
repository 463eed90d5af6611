"""Python that a model wrote, run in pydantic-monty: no files, no environment, no network."""

import atexit
import sys
import threading
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Final

from colony.errors import CrashError

if TYPE_CHECKING:
    from pydantic_monty import Monty, OSPolicy, ResourceLimits

LONGEST_SOURCE: Final = 100_000
_LONGEST_ERROR: Final = 300
_LONGEST_WAIT: Final = 120.0
#: The same program gives the same answer, whenever it runs.
_FROZEN: Final["OSPolicy"] = {
    "datetime": datetime(2000, 1, 1, tzinfo=UTC),
    "sleep": "zero",
    "random_start": {"seed": 0},
}
_starting = threading.Lock()


def run_python(*pieces: str, seconds: float = 2.0, megabytes: int = 64, **inputs: Any) -> Any:
    """Run each piece of source in turn, in one namespace, and give the last one's value.

    Other keywords become global variables. Whatever goes wrong in the code is a CrashError.
    """
    import pydantic_monty as monty

    for piece in pieces:
        check_source(piece)
    limits: ResourceLimits = {"max_feed_duration_secs": seconds, "max_memory": megabytes << 20}
    with _starting:
        workers = _workers()
    value = None
    try:
        with workers.checkout(limits=limits, os_policy=_FROZEN) as session:
            for place, piece in enumerate(pieces):
                given = None if place else inputs
                value = session.feed_run(piece, inputs=given, print_callback=lambda *_: None)
    except (monty.MontyRuntimeError, monty.MontySyntaxError, monty.MontyCrashedError) as error:
        # Without the figures of this one overrun, so that the memory sees one kind of failure.
        if str(error).startswith("TimeoutError") or getattr(error, "timed_out", False):
            raise CrashError(f"TimeoutError: it ran for more than {seconds:g} s") from None
        if str(error).startswith("MemoryError"):
            raise CrashError(f"MemoryError: it needed more than {megabytes} MB") from None
        raise CrashError(str(error)[:_LONGEST_ERROR]) from None
    return value


def check_source(source: str) -> None:
    if len(source) > LONGEST_SOURCE:
        raise CrashError(f"The program has more than {LONGEST_SOURCE:,} characters")


@cache
def _workers() -> "Monty":
    from pydantic_monty import Monty

    # Where it can be had, CPU time, so that a busy machine fails no candidate.
    on_linux = sys.platform == "linux"
    pool = Monty(request_timeout=_LONGEST_WAIT, execution_clock="cpu" if on_linux else "wall")
    atexit.register(pool.__exit__, None, None, None)
    return pool.__enter__()
