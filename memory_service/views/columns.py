"""Evidence read from the log as columns, with no lasting object for each trial or coin."""

from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from lessonledger.wire.common import Scalar
from memory_service.evidence.meta.estimates import Floats
from memory_service.evidence.meta.labels import Codes, Labels, numbering
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Row

from .entries import counted_reports
from .episodes import unpack_episode
from .records import evidence_pages

decode_conditions = msgspec.json.Decoder(dict[str, Scalar]).decode
_NO_CONDITIONS = Raw(b"{}")


# These read the same JSON as the types in `ledger.facts`, in half the time: they check nothing,
# and leave conditions undecoded.
class _Arm(Struct, frozen=True, gc=False):
    total: int
    count: int = 0
    mean: float | None = None
    sd: float | None = None


class _Paired(Struct, frozen=True, gc=False):
    treated_only: float
    control_only: float
    both: float
    neither: float


class _Run(Struct, kw_only=True, gc=False):
    agent: str
    model: str
    metric: str | None = None
    conditions: Raw = _NO_CONDITIONS


class _Statement(_Run, kw_only=True):
    """A trial, or a verdict, which has no metric."""

    lesson: str
    wording: str | None = None
    treated: _Arm | None = None
    control: _Arm | None = None
    paired: _Paired | None = None
    verdict: str | None = None
    dataset: str | None = None
    shared_control: float = 1.0
    planned_share: float = np.nan
    ran_at: str | None = None


class _Coin(Struct, gc=False):
    lesson: str
    chance: float
    given: bool


class _Outcome(_Run, kw_only=True):
    """An episode, and how one of its metrics came out."""

    candidates: list[_Coin] = []
    value: float = 0.0
    residual: float = 0.0


_decode_statements = msgspec.json.Decoder(_Statement).decode_lines
_decode_episode = msgspec.json.Decoder(_Outcome).decode


class Columns:
    """The fields of many rows, by name. Add all the rows before reading any."""

    def __init__(self, labels: Sequence[str], numbers: Sequence[str]) -> None:
        self._numberings = {name: numbering() for name in labels}
        self._parts: dict[str, list[NDArray[Any]]] = {
            name: [] for name in ("seq", *labels, *numbers)
        }

    def add(self, seqs: Sequence[int], rows: Sequence[object]) -> None:
        for name, parts in self._parts.items() if rows else ():
            values = seqs if name == "seq" else map(attrgetter(name), rows)
            if name in self._numberings:
                values = map(bytes, values) if name == "conditions" else values
                values = map(self._numberings[name].__getitem__, values)
            is_whole = name == "seq" or name in self._numberings
            parts.append(np.fromiter(values, np.intp if is_whole else float, len(rows)))

    @property
    def seqs(self) -> Codes:
        return self._joined("seq", np.intp)

    def labels(self, name: str) -> Labels[Any]:
        return Labels(list(self._numberings[name]), self._joined(name, np.intp))

    def numbers(self, name: str) -> Floats:
        return self._joined(name, np.float64)

    def _joined(self, name: str, kind: type[Any]) -> NDArray[Any]:
        if len(parts := self._parts[name]) != 1:
            parts[:] = [np.concatenate(parts) if parts else np.empty(0, kind)]
        return parts[0]


class Records:
    """The evidence on some wordings, or on all, that stood at one event."""

    def __init__(
        self, log: Log, wordings: Collection[str] | None, retracted: Mapping[int, int], until: int
    ) -> None:
        run = ("agent", "model", "metric", "conditions")
        self.statements = Columns(
            labels=(*run, "lesson", "verdict", "dataset", "ran_at", "treated", "control", "paired"),
            numbers=("shared_control", "planned_share"),
        )
        """Trials and verdicts. Here and in `coins`, `lesson` is the wording that was tested."""
        self.outcomes = Columns(labels=run, numbers=("value", "residual"))
        """A row for each metric of each episode that counts."""
        self.coins = Columns(labels=("lesson",), numbers=("chance", "given"))
        """Their `seqs` are rows of `outcomes`."""
        self._outcome_count = 0
        self._wordings, self._retracted, self._until = wordings, retracted, until
        for page in evidence_pages(log, wordings, until):
            self._add_statements([row for row in page if not row[2] and row[0] not in retracted])
            self._add_episodes([row for row in page if row[2]])

    def _add_statements(self, rows: list[Row]) -> None:
        statements = _decode_statements("\n".join([row[1] for row in rows]))
        for merged in filter(attrgetter("wording"), statements):
            merged.lesson = merged.wording or merged.lesson
        self.statements.add([row[0] for row in rows], statements)

    def _add_episodes(self, rows: list[Row]) -> None:
        seqs, outcomes, owners, coins = [], [], list[int](), list[_Coin]()
        for seq, body, state in rows:
            reports = counted_reports(unpack_episode(state), self._retracted, self._until)
            episode = _decode_episode(body)
            if not (tossed := self._tossed(episode.candidates)):
                continue
            # A late outcome takes the place of the expiry that stood in for it.
            for metric, report in {metric: report for metric, report, _ in reports}.items():
                value, residual = report.values[metric], report.residuals[metric]
                outcomes.append(replace(episode, metric=metric, value=value, residual=residual))
                seqs.append(seq)
                owners += [self._outcome_count] * len(tossed)
                coins += tossed
                self._outcome_count += 1
        self.outcomes.add(seqs, outcomes)
        self.coins.add(owners, coins)

    def _tossed(self, candidates: list[_Coin]) -> list[_Coin]:
        wanted = self._wordings
        return [c for c in candidates if 0 < c.chance < 1 and (not wanted or c.lesson in wanted)]
