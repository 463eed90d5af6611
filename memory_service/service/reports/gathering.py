"""Sorting the log's records into one body of evidence for each model and metric."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lessonledger.wire.common import as_terms, parse_where
from lessonledger.wire.reports import ReportQuery
from lessonledger.wire.trials import Verdict
from memory_service.evidence.meta import Codes, Labels
from memory_service.views.columns import Columns, Records, decode_conditions
from memory_service.views.rulings import Rulings

from .body import Body

Mask = NDArray[np.bool_]
ModelAndMetric = tuple[str, str]

_NO_ROWS = np.empty(0, np.intp)


class Gathered:
    """Evidence that was retired or retested is kept. A repeat on one dataset is not."""

    def __init__(self, records: Records, rulings: Rulings, query: ReportQuery) -> None:
        self._records = records
        self._rulings = rulings
        self._query = query
        self._asked_statements = self._asked(records.statements)

    def bodies(self) -> dict[ModelAndMetric, Body]:
        records, rulings = self._records, self._rulings
        statements, outcomes, coins = records.statements, records.outcomes, records.coins
        retested = self._retested(statements.labels("lesson"), statements)
        is_trial = statements.labels("metric").where(bool)
        counted = self._asked_statements & is_trial & ~self._repeats(retested)
        trials = dict(self._grouped(statements, np.flatnonzero(counted)))
        tosses, retested_coins = {}, np.empty(0, bool)
        if len(coins.seqs):
            asked = np.flatnonzero(self._asked(outcomes)[coins.seqs])
            tosses = dict(self._grouped(outcomes, asked, coins.seqs))
            retested_coins = self._retested(coins.labels("lesson"), outcomes, coins.seqs)
        bodies = {}
        for key in sorted(trials.keys() | tosses.keys(), key=lambda key: key[::-1]):
            rows = trials.get(key, _NO_ROWS), tosses.get(key, _NO_ROWS)
            has_retested = bool(retested[rows[0]].any() or retested_coins[rows[1]].any())
            bodies[key] = Body(records, rulings, *rows, has_retested=has_retested)
        return bodies

    def last_verdicts(self, lesson: str, model: str, metric: str) -> dict[str, Verdict]:
        """Each agent's. A verdict that came with a trial is about that trial's metric."""
        given = self._verdicts.get((lesson, model), ())
        return {agent: verdict for agent, about, verdict in given if about in (None, metric)}

    @cached_property
    def _verdicts(self) -> Mapping[tuple[str, str], list[tuple[str, str | None, Verdict]]]:
        labels, rulings = self._records.statements.labels, self._rulings
        rows = np.flatnonzero(self._asked_statements & labels("verdict").where(bool))
        names = ("lesson", "model", "agent", "metric", "verdict")
        found: dict[tuple[str, str], list[tuple[str, str | None, Verdict]]] = {}
        for wording, model, *said in zip(*(labels(n).values(rows) for n in names), strict=True):
            found.setdefault((rulings.root(wording), rulings.model(model)), []).append(tuple(said))
        return found

    def _asked(self, runs: Columns) -> Mask:
        query, model = self._query, self._rulings.model
        asked = np.ones(len(runs.seqs), bool)
        if query.model is not None:
            wanted = model(query.model)
            asked &= runs.labels("model").where(lambda name: model(name) == wanted)
        if query.metric is not None:
            asked &= runs.labels("metric").where(lambda name: name in (None, query.metric))
        if terms := parse_where(query.where).items():
            conditions = runs.labels("conditions")
            asked &= conditions.where(lambda each: terms <= as_terms(decode_conditions(each)))
        return asked

    def _retested(self, wordings: Labels[str], runs: Columns, owners: Codes | None = None) -> Mask:
        """`owners` gives the run of each wording, unless they are one for one."""
        if not self._rulings.retests:
            return np.zeros(len(wordings), bool)
        rows = np.arange(len(wordings))
        owners = rows if owners is None else owners
        each = (
            wordings.values(rows),
            runs.labels("model").values(owners),
            runs.seqs[owners].tolist(),
        )
        return np.fromiter(map(self._rulings.is_superseded_by_retest, *each), bool)

    def _repeats(self, retested: Mask) -> Mask:
        """As in the gate, a retest lets a dataset be used once more."""
        labels, rulings = self._records.statements.labels, self._rulings
        repeats = labels("dataset").where(bool)
        if len(rows := np.flatnonzero(repeats)):
            lessons, models = labels("lesson").map(rulings.root), labels("model").map(rulings.model)
            columns = (lessons, models, labels("metric"), labels("dataset"))
            uses = zip(
                *(each.values(rows) for each in columns), retested[rows].tolist(), strict=True
            )
            repeats[rows[np.unique(Labels.of(uses).codes, return_index=True)[1]]] = False
        return repeats

    def _grouped(
        self, runs: Columns, rows: Codes, owners: Codes | None = None
    ) -> Iterator[tuple[ModelAndMetric, Codes]]:
        models, metrics = runs.labels("model").map(self._rulings.model), runs.labels("metric")
        groups = models.codes * len(metrics.names) + metrics.codes
        groups = groups[rows if owners is None else owners[rows]]
        order = np.argsort(groups, kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if len(places):
                model, metric = divmod(groups.item(places[0]), len(metrics.names))
                yield (models.names[model], metrics.names[metric]), rows[places]
