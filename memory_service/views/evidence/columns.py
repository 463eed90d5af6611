"""What the reader finds, as columns for reports, with no lasting object for each trial or coin.

Trials and verdicts are also stored as columns, a block of the log at a time and before any
correction, since a report could not decode a million events in a second.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, insert, select

from lessonledger.wire.common import Scalar
from memory_service.evidence.meta.estimates import Floats
from memory_service.evidence.meta.labels import Codes, Labels
from memory_service.ledger.facts import Arm, EpisodeOpened, Paired, seq_of
from memory_service.ledger.facts import lesson_id as wording_id
from memory_service.ledger.sql import Statement, matching

from ..codec import pack
from ..episodes import EpisodeState
from ..mentions import WHOLE_MEMORY
from ..tables import blocks
from . import audited
from .reader import BLOCK, Reader, Stated, dataset_key

_CHUNK = 2_000
_ROWS_A_DECODING = 40
"""So many rows of a block are read in the time that one event takes."""

decode_conditions = msgspec.json.Decoder(dict[str, Scalar]).decode
_encode = msgspec.json.Encoder().encode

_BLOCKS = Statement(
    select(blocks.c.seq, blocks.c.state)
    .where(*matching(blocks, "project"), blocks.c.seq <= bindparam("until"))
    .order_by(blocks.c.seq)
)
_ADD_BLOCK = Statement(insert(blocks))

_LABELS: dict[str, Any] = {
    **dict.fromkeys(("agent", "model", "metric", "verdict", "dataset", "ran_at"), str | None),
    **dict.fromkeys(("treated", "control"), Arm | None),
    "paired": Paired | None,
    "conditions": bytes,
    "shared_control": int | None,
    "planned_share": float | None,
}
"""The fields of a trial, and their types. A verdict has only some."""
_Block = tuple[bytes, bytes, dict[str, tuple[msgspec.Raw, bytes]]]


class Columns(NamedTuple):
    """The fields of many rows, by name."""

    seqs: Codes
    labels: Mapping[str, Labels[Any]]
    numbers: Mapping[str, Floats] = {}

    def take(self, rows: NDArray[Any]) -> "Columns":
        labels = {name: each.take(rows) for name, each in self.labels.items()}
        numbers = {name: each[rows] for name, each in self.numbers.items()}
        return Columns(self.seqs[rows], labels, numbers)

    @staticmethod
    def of(
        seqs: Sequence[int], rows: Sequence[Any], labels: Iterable[str], numbers: Iterable[str] = ()
    ) -> "Columns":
        def column(name: str) -> list[Any]:
            values = [getattr(row, name, None) for row in rows]
            return list(map(_encode, values)) if name == "conditions" else values

        return Columns(
            np.array(seqs, np.intp),
            {name: Labels.of(column(name)) for name in labels},
            {name: np.array(column(name), float) for name in numbers},
        )

    @staticmethod
    def joined(parts: Sequence["Columns"]) -> "Columns":
        first = parts[0]
        return Columns(
            np.concatenate([part.seqs for part in parts]),
            {name: Labels.joined([part.labels[name] for part in parts]) for name in first.labels},
            {
                name: np.concatenate([part.numbers[name] for part in parts])
                for name in first.numbers
            },
        )


class _Outcome(NamedTuple):
    agent: str
    conditions: Mapping[str, Scalar]
    model: str
    metric: str
    value: float | None
    residual: float


class _Coin(NamedTuple):
    lesson: str
    chance: float
    given: bool
    retested: bool


class Records:
    """The evidence on some lessons, or on all, that stood at one event.

    What was retired or retested is kept. A rerun of a dataset is not.
    """

    def __init__(self, reader: Reader, lessons: Collection[str] | None, until: int) -> None:
        rulings = reader.rulings
        wordings = None if lessons is None else [w for id in lessons for w in rulings.wordings(id)]
        stated = _statements(reader, wordings, until)
        if audits := audited.as_trials(reader, wordings, until):
            stated = Columns.joined([stated, _of_statements(audits)])
            stated = stated.take(np.argsort(stated.seqs, kind="stable"))
        stated = _as_corrected(reader, stated)
        self.verdicts = stated.take(stated.labels["verdict"].where(bool))
        """With the trials that gave one. The others have no metric."""
        counts = stated.labels["metric"].where(bool) & ~_reruns(stated)
        self.trials = stated if counts.all() else stated.take(counts)
        episodes, count = reader.episodes(wordings, until), 0
        parts: list[tuple[Columns, Columns]] = []
        while not parts or len(parts[-1][0].seqs):
            parts.append(_outcomes(reader, episodes, lessons, until, count))
            count += len(parts[-1][0].seqs)
        self.outcomes, self.coins = (Columns.joined(each) for each in zip(*parts, strict=True))
        """A row for each metric of each episode that counts. Coins' `seqs` are those rows."""


def save_block(reader: Reader, seq: int, latest: Sequence[tuple[int, Stated]]) -> None:
    """Store the trials and verdicts of the block that ends with this event.

    `latest` holds all of them from some event on, which therefore need not be read again.
    """
    known = [each for each in latest if seq - BLOCK < each[0] <= seq]
    unread = reader.statements(None, seq - BLOCK, known[0][0] - 1 if known else seq)
    found = _of_statements(unread + known)
    if len(found.seqs):
        labels = {
            name: (each.names, each.codes.astype("<u2").tobytes())
            for name, each in found.labels.items()
        }
        seqs = (each.astype("<i8").tobytes() for each in (found.seqs, found.numbers["wording"]))
        reader.log.session.add(_ADD_BLOCK, (reader.log.project, seq, pack((*seqs, labels))))


def _statements(reader: Reader, wordings: list[str] | None, until: int) -> Columns:
    parts, after = [], 0
    if wordings is None or reader.count_statements(wordings) * _ROWS_A_DECODING > until:
        after = until - until % BLOCK
        rows = reader.log.session.rows(_BLOCKS, project=reader.log.project, until=after)
        parts = [_of_block(state) for _, state in rows]
    found = Columns.joined([*parts, _of_statements(reader.statements(wordings, after, until))])
    if wordings is None or not parts:
        return found
    return found.take(
        np.flatnonzero(np.isin(found.numbers["wording"], list(map(seq_of, wordings))))
    )


def _of_statements(found: Iterable[tuple[int, Stated]]) -> Columns:
    seqs, facts = tuple(zip(*found, strict=True)) or ((), ())
    wordings = np.array([seq_of(fact.wording or fact.lesson) for fact in facts], float)
    return Columns.of(seqs, facts, _LABELS)._replace(numbers={"wording": wordings})


def _of_block(state: bytes) -> Columns:
    seqs, wordings, packed = msgspec.msgpack.decode(state, type=_Block)
    labels = {
        name: Labels(_decode_names[name](names), np.frombuffer(codes, "<u2"))
        for name, (names, codes) in packed.items()
    }
    return Columns(np.frombuffer(seqs, "<i8"), labels, {"wording": np.frombuffer(wordings, "<i8")})


def _as_corrected(reader: Reader, found: Columns) -> Columns:
    rulings = reader.rulings
    if rulings.retracted:
        found = found.take(np.flatnonzero(~np.isin(found.seqs, list(rulings.retracted))))
    wordings = Labels.of_numbers(found.numbers["wording"].astype(np.intp)).map(wording_id)
    models, retested = found.labels["model"], np.zeros(len(found.seqs), bool)
    if rulings.retests:
        pairs = wordings.paired_with(models)
        retested = np.array([rulings.retested_at(*pair) for pair in pairs.names])[pairs.codes]
        retested = found.seqs < retested
    corrected = {"lesson": wordings.map(rulings.root), "model": models.map(rulings.model)}
    return Columns(found.seqs, {**found.labels, **corrected}, {"retested": retested.astype(float)})


def _reruns(found: Columns) -> NDArray[np.bool_]:
    """Of the trials that agree in `Entry.dataset`, all but the first."""
    reruns = found.labels["dataset"].where(bool)
    if len(rows := np.flatnonzero(reruns)):
        part = found.take(rows)
        datasets = part.labels["metric"].paired_with(part.labels["dataset"])
        same: Labels[Any] = datasets.map(lambda each: dataset_key(*each))
        retested = Labels.of_numbers(part.numbers["retested"].astype(np.intp))
        for other in (part.labels["lesson"], part.labels["model"], retested):
            same = same.paired_with(other)
        reruns[rows[np.unique(same.codes, return_index=True)[1]]] = False
    return reruns


def _outcomes(
    reader: Reader,
    episodes: Iterator[tuple[EpisodeOpened, EpisodeState]],
    lessons: Collection[str] | None,
    until: int,
    start: int,
) -> tuple[Columns, Columns]:
    """The next outcomes, numbered from `start`, and their coins. None are left when it is empty."""
    rulings = reader.rulings
    seqs, outcomes, owners, coins = [], list[_Outcome](), list[int](), list[_Coin]()
    for fact, episode in episodes:
        seq, run = episode.seq, (fact.agent, fact.conditions, rulings.model(fact.model))
        tossed = [
            _Coin(id, coin.chance, coin.given, seq < rulings.retested_at(coin.lesson, fact.model))
            for id, coin in reader.coins(fact).items()
            if id != WHOLE_MEMORY and (lessons is None or id in lessons)
        ]
        for metric, found in reader.outcomes(episode, fact, until).items() if tossed else ():
            if found.residual is not None and not (found.is_queued or found.in_outage):
                owners += [start + len(outcomes)] * len(tossed)
                coins += tossed
                outcomes.append(_Outcome(*run, metric, found.value, found.residual))
                seqs.append(seq)
        if len(outcomes) >= _CHUNK:
            break
    return (
        Columns.of(seqs, outcomes, _Outcome._fields[:4], _Outcome._fields[4:]),
        Columns.of(owners, coins, _Coin._fields[:1], _Coin._fields[1:]),
    )


_decode_names = {
    name: msgspec.msgpack.Decoder(list[kind]).decode  # type: ignore[valid-type]
    for name, kind in _LABELS.items()
}
