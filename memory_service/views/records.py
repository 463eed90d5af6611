"""Many lessons' entries in one pass, which reads an episode once however many of them it tested."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, starmap
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Select, bindparam, case, literal_column, select

from memory_service.ledger.chain import Record
from memory_service.ledger.facts import EpisodeOpened, TrialRun
from memory_service.ledger.log import FACT, RECORDS, Event, Log, decode_fact
from memory_service.ledger.sql import Among, Row, Statement, listed, matching
from memory_service.ledger.tables import events

from .entries import Entry, of_episode, of_statement
from .episodes import unpack_episode
from .tables import episodes, mentions

_PAGE = 2_000


def _with_state(query: Select[Any]) -> Statement:
    same_event = (episodes.c.project == events.c.project, episodes.c.seq == events.c.seq)
    state: ScalarSelect[bytes] = select(episodes.c.state).where(*same_event).scalar_subquery()
    if_episode = case((events.c.kind == literal_column("'episode'"), state))
    return Statement(query.add_columns(if_episode).order_by(events.c.seq))


_KINDS: list[ColumnElement[str]] = [
    literal_column(f"'{kind}'") for kind in ("trial", "verdict", "episode")
]
_EVIDENCE = select(events.c.seq, FACT).where(
    *matching(events, "project"), events.c.kind.in_(_KINDS)
)
_NAMING = select(mentions.c.seq).where(
    *matching(mentions, "project"),
    Among(mentions.c.lesson, "wordings"),
    mentions.c.seq <= bindparam("until"),
)
_OF_WORDINGS = _with_state(_EVIDENCE.where(events.c.seq.in_(_NAMING)))
_KEYED = Statement(
    RECORDS.where(
        *matching(events, "project"),
        events.c.seq.in_(_NAMING),
        events.c.key.like(bindparam("prefix")),
    )
)
_BETWEEN = _with_state(
    _EVIDENCE.where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("until"))
)


def entries_of(
    log: Log, wordings: Collection[str], models: list[str], retracted: Mapping[int, int], until: int
) -> Iterator[Entry]:
    """The trials and coins of some wordings on some models, in the order in which they began."""
    only = next(iter(wordings)) if len(wordings) == 1 else None
    # Most events of other models need not be decoded.
    names_a_model = re.compile("|".join(re.escape(listed([name])[1:-1]) for name in models)).search
    for seq, body, state in chain.from_iterable(evidence_pages(log, wordings, until)):
        fact = decode_fact(body) if names_a_model(body) else None
        if isinstance(fact, TrialRun) and fact.model in models and seq not in retracted:
            yield of_statement(seq, fact)
        elif isinstance(fact, EpisodeOpened) and fact.model in models:
            entries = of_episode(unpack_episode(state), fact, retracted, until, only)
            yield from (entry for entry in entries if entry.wording in wordings)


def keyed_trials(
    log: Log, wordings: Collection[str], prefix: str, but: Collection[str | None]
) -> Iterator[Event]:
    """The trials of some wordings whose keys begin with `prefix`, but for those with these keys."""
    named = {"wordings": listed(wordings), "until": log.head.seq, "prefix": f"{prefix}%"}
    rows = log.session.rows(_KEYED, project=log.project, **named)
    return (Event.of(record) for record in starmap(Record, rows) if record.key not in but)


def evidence_pages(log: Log, wordings: Collection[str] | None, until: int) -> Iterator[list[Row]]:
    """The seq and body of each trial, verdict and episode, and the state of each episode."""
    rows, project = log.session.rows, log.project
    if wordings is None:
        for after in range(0, until, _PAGE):
            yield rows(_BETWEEN, project=project, after=after, until=min(after + _PAGE, until))
    else:
        found = rows(_OF_WORDINGS, project=project, wordings=listed(wordings), until=until)
        yield from (found[start : start + _PAGE] for start in range(0, len(found), _PAGE))
