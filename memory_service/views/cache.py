"""Views kept in memory from one transaction to the next.

Views follow from the log alone, so they are still right if the log still ends in the same hash.
A transaction takes them for itself, since it may change them; any that overlaps it starts cold.
"""

import threading
from collections import OrderedDict

from sqlalchemy import select

from lessonledger.errors import UnavailableError
from memory_service.ledger.chain import Head
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Session, Statement, matching
from memory_service.ledger.tables import heads

from .codec import unpacker
from .project import Summary, Views
from .tables import TOO_NEW, VERSION, summaries, view_version

_MOST_BYTES = 16_000_000
"""As stored. Decoded, they take about four times as much."""
_BYTES_WHEN_EMPTY = 2_000
_TOO_OLD = "The database was replaced by one of an earlier release. Restart to upgrade it."

_SUMMARY = select(summaries.c.state).where(*matching(summaries, "project")).scalar_subquery()
_STATE = Statement(
    select(view_version.c.laid_out, _SUMMARY, heads.c.seq, heads.c.at, heads.c.hash).outerjoin_from(
        view_version, heads, *matching(heads, "project")
    )
)
_unpack = unpacker(Summary)


class ViewCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: OrderedDict[str, tuple[Views, int]] = OrderedDict()
        self._bytes = 0

    def take(self, session: Session, project: str) -> Views:
        [(version, packed, *end)] = session.rows(_STATE, project=project)
        if version != VERSION:
            raise UnavailableError(TOO_NEW if version > VERSION else _TOO_OLD)
        if packed is None and end[0]:
            raise UnavailableError(f"The views of {project!r} are missing. Run verify and rebuild")
        head, summary = (Head(*end), _unpack(packed)) if end[0] else (Head(), Summary())
        with self._lock:
            views = self._remove(project)
        if views is None or views.log.head != head or views.summary != summary:
            return Views(Log(session, project, head), summary)
        views.log.session = session
        return views

    def give_back(self, views: Views) -> None:
        """Only after a commit, or a transaction that changed nothing."""
        views.log.suspend()
        with self._lock:
            other = self._remove(views.log.project)
            if other is not None and other.log.head.seq > views.log.head.seq:
                views = other
            if (size := views.size + _BYTES_WHEN_EMPTY) <= _MOST_BYTES:
                self._idle[views.log.project] = (views, size)
                self._bytes += size
            while self._bytes > _MOST_BYTES:
                self._remove(next(iter(self._idle)))

    def _remove(self, project: str) -> Views | None:
        views, size = self._idle.pop(project, (None, 0))
        self._bytes -= size
        return views
