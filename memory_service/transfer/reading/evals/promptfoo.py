"""What `promptfoo eval -o` writes, as JSON or JSON Lines."""

from collections import defaultdict
from typing import Any

from msgspec import Struct, field

from ..results import fingerprint
from .runs import Run, Sample, shaped

TOOL = "promptfoo"

_WHAT = "promptfoo's results"
_ERROR = 2  # Its `failureReason` for a run that broke, where 1 is a failed assertion.


class _Named(Struct):
    id: str | None = None
    label: str | None = None
    raw: str | None = None


class _Test(Struct):
    vars: dict[str, Any] | None = None
    description: Any = None
    assertions: Any = field(name="assert", default=None)


class _Result(Struct, rename="camel"):
    success: bool
    score: float | None = None
    named_scores: dict[str, Any] = {}
    error: Any = None
    failure_reason: int | None = None
    grading_result: Any = None
    prompt_idx: int | None = None
    test_idx: int | None = None
    prompt: _Named = field(default_factory=_Named)
    provider: _Named = field(default_factory=_Named)
    vars: dict[str, Any] | None = None
    test_case: _Test = field(default_factory=_Test)


class _Summary(Struct):
    results: list[_Result]
    prompts: list[_Named] = []
    timestamp: str = ""


def is_output(document: dict[str, Any]) -> bool:
    summary = document.get("results")
    return isinstance(summary, dict) and isinstance(summary.get("results"), list)


def is_result(record: dict[str, Any]) -> bool:
    return {"testIdx", "promptIdx", "success"} <= record.keys()


def read_output(summary: Any) -> Run:
    found = shaped(summary, _Summary, _WHAT)
    labels = defaultdict(set)
    for result in found.results:
        labels[result.provider.id].add(result.provider.label)
    samples = []
    for number, result in enumerate(found.results, 1):
        variant = _prompt(result, found.prompts)
        # One model under two labels is a comparison of its settings, such as a system prompt.
        if len(labels[result.provider.id]) > 1:
            variant = f"{result.provider.label}: {variant}"
        scores = {"success": result.success, "score": result.score, **result.named_scores}
        samples.append(
            Sample(
                f"result {number}",
                _task(result),
                {} if _broke(result) else scores,
                str(result.error or ""),
                model=result.provider.id or "",
                variant=variant,
                at=found.timestamp,
            )
        )
    return Run(TOOL, samples)


def _prompt(result: _Result, prompts: list[_Named]) -> str:
    index = result.prompt_idx
    listed = prompts[index] if index is not None and 0 <= index < len(prompts) else _Named()
    return result.prompt.label or listed.label or listed.raw or f"prompt {index}"


def _task(result: _Result) -> str:
    """A test is known by what it asks, since `--repeat` gives each repeat its own `testIdx`."""
    given = result.test_case.vars or result.vars or {}
    asked = {name: value for name, value in given.items() if not name.startswith("__")}
    described = [result.test_case.description, result.test_case.assertions]
    identity = asked or (described if any(described) else result.test_idx)
    hint = next(iter(asked.values()), described[0] or "test")
    return f"{str(hint)[:30]} ({fingerprint(identity)[:12]})"


def _broke(result: _Result) -> bool:
    if result.failure_reason is None:
        return bool(result.error) and not result.grading_result
    return result.failure_reason == _ERROR
