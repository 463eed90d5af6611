"""The mathematics' results as wire types."""

from typing import Any, TypeVar

import msgspec

from lessonledger.wire.metrics import Metric
from lessonledger.wire.reports import EpisodeEffect
from memory_service.evidence import meta

T = TypeVar("T")

_NO_ESTIMATE = dict.fromkeys(("estimate", "se", "low", "high"))


def as_wire(result: object, kind: type[T]) -> T | None:
    return None if result is None else msgspec.convert(result, kind, from_attributes=True)


def fields_of(found: meta.Estimate | None) -> dict[str, Any]:
    if found is None:
        return _NO_ESTIMATE
    return {"estimate": found.estimate, "se": found.se, "low": found.low, "high": found.high}


def effect_fields(total: meta.Total, metric: Metric) -> dict[str, Any]:
    """Weighting by chances can take an early estimate past what a rate allows."""
    fields = fields_of(meta.effect_of(total))
    if metric.kind == "yes_no" and fields is not _NO_ESTIMATE:
        for name in ("estimate", "low", "high"):
            if fields[name] is not None and abs(fields[name]) > 1:
                fields[name] = 1.0 if fields[name] > 0 else -1.0
    return fields


def episode_effects(
    found: meta.EpisodeTotals | None, labels: int, metric: Metric
) -> list[EpisodeEffect | None]:
    if found is None:
        return [None] * labels
    counts = (each.tolist() for each in (found.episodes, found.given, found.withheld))
    return [
        EpisodeEffect(
            **effect_fields(total, metric),
            count=count,
            given=given,
            withheld=withheld,
            control_mean=total.control_mean,
        )
        if count
        else None
        for total, count, given, withheld in zip(found.totals.each(), *counts, strict=True)
    ]
