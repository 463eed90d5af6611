"""Counting and timing requests, for Prometheus.

The counts are plain numbers in shared memory, and prometheus-client only formats them. Its own
multiprocess mode needs a folder of mapped files, which a killed server would leave behind.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

from ..shared_memory import CELLS_A_WORKER, SharedMemory

if TYPE_CHECKING:
    from prometheus_client import Metric

Route = tuple[str, str]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
_STATUSES = ("2xx", "3xx", "4xx", "5xx", "401", "403", "429", "503")
# A route's cells: one for each bucket, one for longer requests, their sum, then each status.
_SUM = len(_SECONDS) + 1
_WIDTH = _SUM + 1 + len(_STATUSES)
_STATUS_CELL = {
    status: _SUM + 1 + _STATUSES.index(name if name in _STATUSES else f"{name[0]}xx")
    for status in range(200, 600)
    for name in [str(status)]
}


class RequestMetrics:
    def __init__(self, shared: SharedMemory, worker: int) -> None:
        self._shared = shared
        self._cells = memoryview(shared.counts[worker]).cast("B").cast("d")
        self._starts: dict[Route, int] = {}

    def watch(self, routes: Iterable[Route]) -> None:
        """Sorted, so that every worker gives a route the same cells."""
        self._starts = {r: _WIDTH * n for n, r in enumerate([("", "other"), *sorted(set(routes))])}
        assert _WIDTH * len(self._starts) <= CELLS_A_WORKER

    def count(self, route: Route, status: int, seconds: float) -> None:
        cells, start = self._cells, self._starts.get(route, 0)
        cells[start + bisect_left(_SECONDS, seconds)] += 1
        cells[start + _SUM] += seconds
        cells[start + _STATUS_CELL[status]] += 1

    def families(self) -> "Iterator[Metric]":
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        labels = ["method", "route"]
        answers = CounterMetricFamily(
            "lessonledger_requests", "Requests answered.", labels=[*labels, "status"]
        )
        times = HistogramMetricFamily(
            "lessonledger_request_seconds", "Time to answer a request.", labels=labels
        )
        for route, start in self._starts.items():
            rows = [row[start : start + _WIDTH] for row in self._shared.counts]
            cells = [sum(column) for column in zip(*rows, strict=True)]
            if any(cells):
                buckets = zip([*map(str, _SECONDS), "+Inf"], accumulate(cells[:_SUM]), strict=True)
                times.add_metric(route, list(buckets), cells[_SUM])
                for status, count in zip(_STATUSES, cells[_SUM + 1 :], strict=True):
                    answers.add_metric([*route, status], count)
        yield from (answers, times)
