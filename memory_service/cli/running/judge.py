"""Runs a session's check and reports it, in a process that outlives the hook that starts it."""

import os
import sys
from pathlib import Path

import msgspec

from lessonledger import LedgerError, Memory

from . import child


class Order(msgspec.Struct):
    check: str
    folder: str
    unit: str
    place: dict[str, str | None]


def main() -> None:
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=Order)
    if hasattr(os, "fork") and os.fork():
        return  # leaves the hook's tree of processes, which is killed as a whole
    status, said = child.run_check(order.check, folder=Path(order.folder), quiet=True)
    db, url, project = (order.place[name] or "" for name in ("db", "url", "project"))
    try:
        with Memory(url, project=project) if url else Memory.open(db, project=project) as memory:
            memory.report_outcome(status == 0, unit=order.unit, failure=said if status else None)
    except LedgerError as error:
        sys.exit(f"Error: {error.detail}")


if __name__ == "__main__":
    main()
