"""Sorting the log's records into one body of evidence for each model and metric."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lessonledger.wire.common import as_terms, parse_where
from lessonledger.wire.reports import ReportQuery
from lessonledger.wire.trials import Verdict
from memory_service.evidence.meta import Codes
from memory_service.views.evidence.columns import Columns, Records, decode_conditions
from memory_service.views.rulings import Rulings

from .body import Body

Mask = NDArray[np.bool_]
ModelAndMetric = tuple[str, str]

_NO_ROWS = np.empty(0, np.intp)


class Gathered:
    def __init__(self, records: Records, rulings: Rulings, query: ReportQuery) -> None:
        self._records = records
        self._rulings = rulings
        self._query = query

    def bodies(self) -> dict[ModelAndMetric, Body]:
        records = self._records
        outcomes, owners = records.outcomes, records.coins.seqs
        trials = dict(_grouped(records.trials, np.flatnonzero(self._asked(records.trials))))
        tosses = dict(_grouped(outcomes, np.flatnonzero(self._asked(outcomes)[owners]), owners))
        return {
            key: Body(records, trials.get(key, _NO_ROWS), tosses.get(key, _NO_ROWS))
            for key in sorted(trials.keys() | tosses.keys(), key=lambda key: key[::-1])
        }

    def last_verdicts(self, lesson: str, model: str, metric: str) -> dict[str, Verdict]:
        """Each agent's. A verdict that came with a trial is about that trial's metric."""
        given = self._verdicts.get((lesson, model), ())
        return {agent: verdict for agent, about, verdict in given if about in (None, metric)}

    @cached_property
    def _verdicts(self) -> Mapping[tuple[str, str], list[tuple[str, str | None, Verdict]]]:
        labels = self._records.verdicts.labels
        rows = np.flatnonzero(self._asked(self._records.verdicts))
        names = ("lesson", "model", "agent", "metric", "verdict")
        found: dict[tuple[str, str], list[tuple[str, str | None, Verdict]]] = {}
        for lesson, model, *said in zip(*(labels[n].values(rows) for n in names), strict=True):
            found.setdefault((lesson, model), []).append(tuple(said))
        return found

    def _asked(self, runs: Columns) -> Mask:
        query = self._query
        asked = np.ones(len(runs.seqs), bool)
        if query.model is not None:
            asked &= runs.labels["model"].where(self._rulings.model(query.model).__eq__)
        if query.metric is not None:
            asked &= runs.labels["metric"].where(lambda name: name in (None, query.metric))
        if terms := parse_where(query.where).items():
            conditions = runs.labels["conditions"]
            asked &= conditions.where(lambda each: terms <= as_terms(decode_conditions(each)))
        return asked


def _grouped(
    runs: Columns, rows: Codes, owners: Codes | None = None
) -> Iterator[tuple[ModelAndMetric, Codes]]:
    """`owners` gives the run of each row, unless they are one for one."""
    models, metrics = runs.labels["model"], runs.labels["metric"]
    groups = models.codes * len(metrics.names) + metrics.codes
    groups = groups[rows if owners is None else owners[rows]]
    order = np.argsort(groups, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        if len(places):
            model, metric = divmod(groups.item(places[0]), len(metrics.names))
            yield (models.names[model], metrics.names[metric]), rows[places]
