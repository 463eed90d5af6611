"""Evidence as the fold takes it in: one entry for each trial, verdict and coin flip."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select

from memory_service.evidence.pool import Position
from memory_service.ledger.facts import EpisodeOpened, Fact, TrialRun, VerdictGiven
from memory_service.ledger.log import FACT, Log, decode_fact
from memory_service.ledger.sql import Statement, matching
from memory_service.ledger.tables import events

from .episodes import EpisodeState, Report, unpack_episode
from .mentions import WHOLE_MEMORY
from .tables import episodes, mentions

_HISTORY = Statement(
    select(
        mentions.c.seq,
        select(FACT)
        .where(events.c.project == mentions.c.project, events.c.seq == mentions.c.seq)
        .scalar_subquery(),
        select(episodes.c.state)
        .where(episodes.c.project == mentions.c.project, episodes.c.seq == mentions.c.seq)
        .scalar_subquery(),
    )
    .where(*matching(mentions, "project", "lesson"))
    .where(mentions.c.seq > bindparam("after"), mentions.c.seq <= bindparam("until"))
)


class Exposure(NamedTuple):
    """One lesson's coin in one episode, and how one metric then came out."""

    metric: str
    chance: float
    given: bool
    value: float
    residual: float
    replaces: tuple[Position, float] | None
    """The position and residual of the expiry that stood in for this late outcome."""
    expired: bool = False


class Entry(NamedTuple):
    position: Position
    wording: str
    fact: TrialRun | VerdictGiven | EpisodeOpened
    exposure: Exposure | None = None

    @property
    def seq(self) -> int:
        """The event at which the trial was recorded or the episode began."""
        return self.position[1]

    @property
    def metric(self) -> str | None:
        if self.exposure is not None:
            return self.exposure.metric
        return self.fact.metric if isinstance(self.fact, TrialRun) else None


def of_statement(seq: int, fact: TrialRun | VerdictGiven) -> Entry:
    return Entry((seq, seq), fact.wording or fact.lesson, fact)


def standing_reports(
    episode: EpisodeState, retracted: Mapping[int, int], until: int
) -> list[Report]:
    return [r for r in episode.reports if r.seq <= until and r.seq not in retracted]


def counted_reports(
    episode: EpisodeState, retracted: Mapping[int, int], until: int
) -> Iterator[tuple[str, Report, Report | None]]:
    """Each metric's first outcome or expiry, and with a late outcome, the expiry it replaces."""
    reports = standing_reports(episode, retracted, until)
    if episode.seq in retracted or any(report.kind == "discarded" for report in reports):
        return
    counted: dict[str, Report] = {}
    for report in reports:
        for metric in report.residuals if report.entered <= until else ():
            earlier = counted.get(metric)
            if earlier is None or earlier.kind == "expired":
                counted[metric] = report
                yield metric, report, earlier


def of_episode(
    episode: EpisodeState,
    fact: EpisodeOpened,
    retracted: Mapping[int, int],
    until: int,
    only: str | None = None,
) -> Iterator[Entry]:
    """An entry for each coin and each report that counts."""
    coins = [(c.lesson, c.chance, c.given) for c in fact.candidates]
    coins.append((WHOLE_MEMORY, 1 - fact.holdout, not fact.held_out))
    coins = [coin for coin in coins if only in (None, coin[0]) and 0 < coin[1] < 1]
    for metric, report, earlier in counted_reports(episode, retracted, until):
        replaces = ((earlier.entered, episode.seq), earlier.residuals[metric]) if earlier else None
        value, residual = report.values[metric], report.residuals[metric]
        expired = report.kind == "expired"
        for wording, chance, given in coins:
            exposure = Exposure(metric, chance, given, value, residual, replaces, expired)
            yield Entry((report.entered, episode.seq), wording, fact, exposure)


def history(
    log: Log, wordings: Iterable[str], retracted: Mapping[int, int], until: int, after: int = 0
) -> list[Entry]:
    """Some wordings' entries that began between two events, in the order in which they counted."""
    entries: list[Entry] = []
    # Sorted here and in the live fold, so that two wordings in one episode tie the same way.
    for wording in sorted(wordings):
        for seq, body, state in log.session.rows(
            _HISTORY, project=log.project, lesson=wording, after=after, until=until
        ):
            fact: Fact = decode_fact(body)
            if isinstance(fact, EpisodeOpened):
                entries += of_episode(unpack_episode(state), fact, retracted, until, wording)
            elif isinstance(fact, TrialRun | VerdictGiven) and seq not in retracted:
                entries.append(of_statement(seq, fact))
    entries.sort(key=lambda entry: entry.position)
    return entries
