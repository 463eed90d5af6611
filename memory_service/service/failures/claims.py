"""Choosing the one agent that distils a ripe failure. The log's keys are the only state."""

import bisect
from functools import partial

from lessonledger.errors import InvalidInputError
from lessonledger.wire.claims import CLAIM_FAILURE, Claim, Claimed
from lessonledger.wire.common import Write
from memory_service.ledger.facts import FailureClaimed, FailureSeen
from memory_service.ledger.log import NO_PROSE, Event, Log, now
from memory_service.views.project import Views

from ..dispatch import handles
from ..project import Project
from ..writing import append

LEASE_SECONDS = 600
_MOST_CLAIMS = 2**20


@handles(CLAIM_FAILURE, "write")
def claim_failure(project: Project, claim: Claim) -> Claimed:
    """Safe to repeat whatever its `key`, since a sighting that holds the claim is told so again."""
    return Claimed(project.write(partial(_lesson_key, claim=claim)))


def _lesson_key(views: Views, claim: Claim) -> str | None:
    log, seen = views.log, views.log.get(claim.observation)
    if seen is None or not isinstance(seen.fact, FailureSeen):
        raise InvalidInputError(f"`observation` {claim.observation} is not an observation")
    key = f"distilled/{seen.fact.first}"
    if log.has_key(Write(key=key)):
        return None
    count = bisect.bisect(range(_MOST_CLAIMS), False, key=lambda n: not log.has_key(_nth(key, n)))
    holder = _holder(log, key, count)
    holds_it = holder == claim.observation
    if holds_it if claim.release else holder is None:
        fact = FailureClaimed(agent=claim.agent, observation=seen.seq, released=claim.release)
        append(views, fact, NO_PROSE, _nth(key, count))
    return key if not claim.release and (holds_it or holder is None) else None


def _nth(key: str, number: int) -> Write:
    return Write(key=f"{key}/claim/{number}")


def _holder(log: Log, key: str, count: int) -> int | None:
    """The sighting whose claim stands, if one does."""
    last: Event | None = log.already_written(_nth(key, count - 1)) if count else None
    if last is None or not isinstance(last.fact, FailureClaimed) or last.fact.released:
        return None
    return last.fact.observation if abs(now() - last.at) < LEASE_SECONDS * 1e6 else None
