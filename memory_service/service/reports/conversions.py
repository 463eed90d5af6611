"""The mathematics' results as wire types."""

import math
from typing import Any, TypeVar

import msgspec

from lessonledger.wire.metrics import Metric
from lessonledger.wire.reports import EpisodeEffect
from memory_service.evidence import meta

T = TypeVar("T")


def as_wire(result: object, kind: type[T]) -> T | None:
    return None if result is None else msgspec.convert(result, kind, from_attributes=True)


def fields_of(found: meta.Interval) -> dict[str, Any]:
    estimate, se, low, high = found
    return {"estimate": estimate, "se": se, "low": low, "high": high}


def effects_on(metric: Metric, totals: meta.Totals) -> list[meta.Interval]:
    return meta.effects(totals, bound=1 if metric.kind == "yes_no" else math.inf)


def episode_effects(
    found: meta.EpisodeTotals | None, labels: int, metric: Metric
) -> list[EpisodeEffect | None]:
    if found is None:
        return [None] * labels
    counts = (each.tolist() for each in (found.episodes, found.given, found.withheld))
    rows = zip(effects_on(metric, found.totals), found.totals.control_means(), *counts, strict=True)
    return [
        EpisodeEffect(
            **fields_of(effect), count=count, given=given, withheld=withheld, control_mean=control
        )
        if count
        else None
        for effect, control, count, given, withheld in rows
    ]
