"""How far each receiver of changes has got in each project's feed.

The place is kept beside the log, so that replicas share it and a backup restores it. It moves only
once a change is delivered, which is what keeps the order. A lease merely saves sending one twice.
"""

import hashlib
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select

from lessonledger.wire.changes import Change
from memory_service.ledger.log import as_datetime, now
from memory_service.ledger.sql import Session, Statement, matching, upsert
from memory_service.ledger.tables import deliveries
from memory_service.views import overview

from .dispatch import Service
from .events import described

_LOCK = ":deliveries"
_ENROLMENT = ""
"""In place of a project: the row whose `until` is when the receiver was first named."""
_BACKLOG = timedelta(days=1)
_STALE_SECONDS = 3_600


class Place(NamedTuple):
    seq: int = 0
    """Every change up to this event has been delivered."""
    sent: int = 0
    """So have this many of the next event's."""
    until: int = 0
    """Before this time, some process is sending, or the receiver has asked for a rest."""
    problem: str | None = None


class Delivery(NamedTuple):
    id: str
    """The same at every try. It comes from the event's hash, so no restore gives it to another."""
    project: str
    change: Change
    place: Place
    next: Place


_FIELDS = [deliveries.c[name] for name in Place._fields]
_OF_RECEIVER = Statement(
    select(deliveries.c.project, *_FIELDS).where(*matching(deliveries, "receiver"))
)
_OF_PROJECT = Statement(select(*_FIELDS).where(*matching(deliveries, "project")))
_SAVE = upsert(deliveries, *Place._fields)


class Deliveries:
    def __init__(self, service: Service, url: str) -> None:
        """A receiver that is new to the store begins with the changes of the day before."""
        self._service, self._database = service, service.database
        self._receiver = _digest(url)  # a webhook's address is often its password

    def due(self) -> list[str]:
        """The projects that may have a change to send. It takes no lock, but to enrol."""
        with self._database.reading() as session:
            places, latest = self._places(session), overview.last_changes(session)
        if _ENROLMENT not in places:
            self._move(_ENROLMENT, None, Place(until=now()))
        return [
            project
            for project, seq in latest.items()
            if (place := places.get(project, Place())).seq < seq and place.until <= now()
        ]

    def take(self, project: str, seconds: float) -> Delivery | None:
        """The project's next change, leased for so long. None if there is none to send now."""
        with self._service.project(project).reading() as views:
            places = self._places(views.log.session)
            enrolled = as_datetime(places.get(_ENROLMENT, Place(until=now())).until)
            stored = places.get(project)
            place = stored or Place(overview.last_before(views, enrolled - _BACKLOG))
            feed = overview.changes(views.log, after=place.seq)
            upcoming = list(islice(feed, place.sent, place.sent + 2))
            changes, head = described(views, upcoming[:1]), views.log.head.seq
            event_hash = views.log[changes[0].seq].hash if changes else ""
        if not changes:
            self._move(project, stored, Place(head))
            return None
        change, leased = changes[0], place._replace(until=now() + int(seconds * 1e6))
        if place.until > now() or not self._move(project, stored, leased):
            return None
        has_sibling = upcoming[-1] is not upcoming[0] and upcoming[-1].seq == change.seq
        following = Place(place.seq, place.sent + 1) if has_sibling else Place(change.seq)
        id = "msg_" + _digest(event_hash, change.lesson, change.model, change.metric)
        return Delivery(id, project, change, leased, following)

    def done(self, delivery: Delivery) -> None:
        self._move(delivery.project, delivery.place, delivery.next)

    def failed(self, delivery: Delivery, problem: str, rest: float = 0) -> None:
        place = delivery.place._replace(until=now() + int(rest * 1e6), problem=problem)
        self._move(delivery.project, delivery.place, place)

    def _move(self, project: str, old: Place | None, new: Place) -> bool:
        """Compare and swap: nothing changes if another process has moved the place meanwhile."""
        with self._database.writing(_LOCK) as session:
            if is_unmoved := self._places(session).get(project) == old:
                session.add(_SAVE, (self._receiver, project, *new))
        return is_unmoved

    def _places(self, session: Session) -> dict[str, Place]:
        rows = session.rows(_OF_RECEIVER, receiver=self._receiver)
        return {project: Place(*place) for project, *place in rows}


def problems(session: Session, project: str) -> list[str]:
    """Why the project's changes are not getting through, to receivers that are still tried."""
    places = map(Place._make, session.rows(_OF_PROJECT, project=project))
    return [p.problem for p in places if p.problem and p.until > now() - _STALE_SECONDS * 10**6]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
