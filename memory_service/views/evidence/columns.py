"""What the reader finds, as columns for reports, with no lasting object for each trial or coin."""

from collections.abc import Collection, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from lessonledger.wire.common import Scalar
from memory_service.evidence.meta.estimates import Floats
from memory_service.evidence.meta.labels import Codes, Labels, numbering
from memory_service.ledger.facts import EpisodeOpened, TrialRun

from ..episodes import EpisodeState
from ..mentions import WHOLE_MEMORY
from .reader import Entry, Reader

decode_conditions = msgspec.json.Decoder(dict[str, Scalar]).decode
_encode = msgspec.json.Encoder().encode
_CHUNK = 2_000

_RUN = {
    "agent": "fact.agent",
    "conditions": "fact.conditions",
    **{name: f"key.{name}" for name in ("lesson", "model", "metric")},
}
_TRIAL = {name: f"fact.{name}" for name in ("dataset", "ran_at", "treated", "control", "paired")}


class Columns:
    """The fields of many rows, by name. Add all the rows before reading any."""

    def __init__(self, labels: dict[str, str], numbers: dict[str, str]) -> None:
        """Each name comes with its path in a row."""
        self._numberings = {name: numbering() for name in labels}
        self._getters = {name: attrgetter(path) for name, path in (labels | numbers).items()}
        self._parts: dict[str, list[NDArray[Any]]] = {name: [] for name in ("seq", *self._getters)}

    def add(self, seqs: Sequence[int], rows: Sequence[object]) -> None:
        for name, parts in self._parts.items() if rows else ():
            values = seqs if name == "seq" else map(self._getters[name], rows)
            if name in self._numberings:
                values = map(_encode, values) if name == "conditions" else values
                values = map(self._numberings[name].__getitem__, values)
            is_whole = name == "seq" or name in self._numberings
            parts.append(np.array(list(values), np.intp if is_whole else float))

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


class _Outcome(NamedTuple):
    fact: EpisodeOpened
    model: str
    metric: str
    value: float | None
    residual: float


class _Coin(NamedTuple):
    lesson: str
    chance: float
    given: bool
    is_superseded: bool


class Records:
    """The evidence on some lessons, or on all, that stood at one event.

    What was retired or retested is kept. A rerun of a dataset is not.
    """

    def __init__(self, reader: Reader, lessons: Collection[str] | None, until: int) -> None:
        retested = {"retested": "is_superseded"}
        shares = {name: f"fact.{name}" for name in ("shared_control", "planned_share")}
        self.trials = Columns(_RUN | _TRIAL, shares | retested)
        self.verdicts = Columns(_RUN | {"verdict": "fact.verdict"}, {})
        """With the trials that gave one. The others have no metric."""
        run = {"agent": "fact.agent", "conditions": "fact.conditions"}
        self.outcomes = Columns(run | _plain("model", "metric"), _plain("value", "residual"))
        """A row for each metric of each episode that counts."""
        self.coins = Columns(_plain("lesson"), _plain("chance", "given") | retested)
        """Their `seqs` are rows of `outcomes`."""
        self._reader, self._lessons, self._until = reader, lessons, until
        self._datasets: set[object] = set()
        self._outcome_count = 0
        rulings = reader.rulings
        wordings = lessons and [each for id in lessons for each in rulings.wordings(id)]
        runs = reader.runs(wordings, until)
        while chunk := list(islice(runs, _CHUNK)):
            statements, episodes = [], []
            for seq, fact, episode in chunk:
                if not isinstance(fact, EpisodeOpened):
                    if seq not in rulings.retracted:
                        statements.append(reader.statement(seq, fact))
                elif episode is not None and not rulings.sets_aside(seq, episode.model):
                    episodes.append((fact, episode))
            self._add_statements(statements)
            self._add_episodes(episodes)

    def _add_statements(self, entries: list[Entry]) -> None:
        trials = [each for each in entries if isinstance(each.fact, TrialRun)]
        trials = [each for each in trials if not each.fact.dataset or self._is_first_run(each)]  # type: ignore[union-attr]
        verdicts = [each for each in entries if getattr(each.fact, "verdict", None)]
        for columns, rows in ((self.trials, trials), (self.verdicts, verdicts)):
            columns.add([each.position[1] for each in rows], rows)

    def _is_first_run(self, entry: Entry) -> bool:
        is_first = (dataset := entry.dataset) not in self._datasets
        self._datasets.add(dataset)
        return is_first

    def _add_episodes(self, episodes: list[tuple[EpisodeOpened, EpisodeState]]) -> None:
        reader, rulings, wanted = self._reader, self._reader.rulings, self._lessons
        seqs, outcomes, owners, coins = [], [], list[int](), list[_Coin]()
        for fact, episode in episodes:
            seq, model = episode.seq, rulings.model(fact.model)
            tossed = [
                _Coin(
                    id,
                    c.chance,
                    c.given,
                    rulings.is_superseded_by_retest(c.lesson, fact.model, seq),
                )
                for id, c in reader.coins(fact).items()
                if id != WHOLE_MEMORY and (wanted is None or id in wanted)
            ]
            for metric, found in reader.outcomes(episode, fact, self._until).items():
                if (
                    tossed
                    and found.residual is not None
                    and not (found.is_queued or found.in_outage)
                ):
                    outcomes.append(_Outcome(fact, model, metric, found.value, found.residual))
                    seqs.append(seq)
                    owners += [self._outcome_count] * len(tossed)
                    coins += tossed
                    self._outcome_count += 1
        self.outcomes.add(seqs, outcomes)
        self.coins.add(owners, coins)


def _plain(*names: str) -> dict[str, str]:
    return {name: name for name in names}
