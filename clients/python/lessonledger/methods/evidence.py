"""Recording evidence, and saying what is measured."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, cast

from ..caller import Caller, Conditions, LessonLike, subject
from ..errors import InvalidInputError
from ..steps import Steps, call, method
from ..wire.common import Goal, Receipt
from ..wire.metrics import DECLARE_METRIC, LIST_METRICS, LIST_MODELS, Kind, Metric
from ..wire.trials import RECORD_TRIALS, RECORD_VERDICT, TrialReceipt, Verdict

Figures = Sequence[float] | Mapping[str, float]

_ARM: dict[int, tuple[str, ...]] = {2: ("count", "total"), 3: ("mean", "sd", "total")}
_SHAPES: dict[str, dict[int, tuple[str, ...]]] = {
    "treated": _ARM,
    "control": _ARM,
    "paired": {4: ("treated_only", "control_only", "both", "neither")},
}


class EvidenceMethods(Caller):
    @method
    def record_trial(
        self,
        lesson: LessonLike,
        *,
        treated: Figures | None = None,
        control: Figures | None = None,
        paired: Figures | None = None,
        metric: str | None = None,
        goal: Goal | None = None,
        conditions: Conditions | None = None,
        verdict: Verdict | None = None,
        note: str | None = None,
        dataset: str | None = None,
        shared_control: int | None = None,
        planned_share: float | None = None,
        at: date | str | None = None,
        model: str | None = None,
        key: str | None = None,
    ) -> Steps[TrialReceipt]:
        """Record a randomised comparison with and without a lesson.

        An arm is `(count, total)` or `(mean, sd, total)`. Tasks run both ways are
        `paired=(treated_only, control_only, both, neither)`.
        """
        named = _spelled_out({"treated": treated, "control": control, "paired": paired})
        answer = yield from call(
            RECORD_TRIALS,
            **subject(lesson),
            **named,
            agent=self.agent,
            model=self._model(model),
            metric=metric,
            goal=goal,
            conditions=conditions,
            verdict=verdict,
            note=note,
            dataset=dataset,
            shared_control=shared_control,
            planned_share=planned_share,
            at=at,
            key=key,
        )
        return cast(TrialReceipt, answer)

    @method
    def record_trials(self, trials: Iterable[Mapping[str, Any]]) -> Steps[list[TrialReceipt]]:
        """Record up to 10,000 trials, all or none. Each holds the arguments of `record_trial`."""
        return self._batch(RECORD_TRIALS, map(_spelled_out, trials))

    @method
    def record_verdict(
        self,
        lesson: LessonLike,
        verdict: Verdict,
        *,
        note: str | None = None,
        conditions: Conditions | None = None,
        model: str | None = None,
        key: str | None = None,
    ) -> Steps[Receipt]:
        """Record an opinion. It is kept and shown, and never opens the gate."""
        who = {**subject(lesson), "agent": self.agent, "model": self._model(model)}
        return call(
            RECORD_VERDICT, **who, verdict=verdict, note=note, conditions=conditions, key=key
        )

    @method
    def declare_metric(
        self,
        name: str,
        goal: Goal | None = None,
        *,
        kind: Kind | None = None,
        window: float | timedelta | None = None,
        default: float | None = None,
        guardrail: bool | None = None,
        key: str | None = None,
    ) -> Steps[Metric]:
        """Declare a metric, or correct it. Whatever is left out stays as it was."""
        return call(
            DECLARE_METRIC,
            name=name,
            goal=goal,
            kind=kind,
            window=window.total_seconds() if isinstance(window, timedelta) else window,
            default=default,
            guardrail=guardrail,
            agent=self.agent,
            key=key,
        )

    @method
    def metrics(self) -> Steps[list[Metric]]:
        """The project's metrics, each with its goal."""
        return (yield from call(LIST_METRICS)).items

    @method
    def models(self) -> Steps[list[str]]:
        """The names of the models that have evidence or episodes in this project."""
        return (yield from call(LIST_MODELS)).items


def _spelled_out(trial: Mapping[str, Any]) -> dict[str, Any]:
    fields = dict(trial)
    if fields.get("lesson") is not None:
        fields |= subject(fields.pop("lesson"))
    for field, shapes in _SHAPES.items():
        if isinstance(figures := fields.get(field), tuple | list):
            if len(figures) not in shapes:
                choices = " or ".join(f"({', '.join(names)})" for names in shapes.values())
                raise InvalidInputError(f"`{field}` must be {choices}")
            fields[field] = dict(zip(shapes[len(figures)], figures, strict=True))
    return fields
