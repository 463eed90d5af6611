"""lm-evaluation-harness: `results_DATE.json`, and a `samples_TASK_DATE.jsonl` for each task."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from lessonledger.wire.trials import MAX_ARM

from ..results import quoted
from ..tables.records import Record, json_records
from ..text import read_text
from .runs import Run, Sample, shaped

TOOL = "lm-evaluation-harness"

_PASS_RATES = ("acc", "acc_norm", "exact_match", "em", "math_verify", "prompt_level_strict_acc")
_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")


class _Metric(Struct):
    metric: Any = None
    aggregation: Any = None


class _Task(Struct):
    metric_list: list[_Metric] = []


class _Config(Struct):
    model: Any = None
    model_args: Any = None


class _Size(Struct):
    effective: Annotated[int, Meta(ge=1, le=MAX_ARM)]


class _Results(Struct):
    results: dict[str, dict[str, Any]] = {}
    configs: dict[str, _Task] = {}
    config: _Config = field(default_factory=_Config)
    model_name: str = ""
    higher_is_better: dict[str, dict[str, bool | None]] = {}
    sizes: dict[str, _Size] = field(name="n-samples", default={})

    @property
    def model(self) -> str:
        """The harness makes up a new name in each run for a model whose arguments give none."""
        is_real = self.model_name and self.model_name in str(self.config.model_args)
        return self.model_name if is_real else str(self.config.model or "")

    def is_mean(self, task: str, metric: str) -> bool:
        """Whether the metric is the mean of its questions' values, which a perplexity is not."""
        listed = self.configs.get(task, _Task()).metric_list
        usual = (each.aggregation in (None, "mean") for each in listed if each.metric == metric)
        return all(usual) and not metric.endswith("perplexity")

    def less_is_better(self, scorers: Iterable[str]) -> set[str]:
        each_task = self.higher_is_better.values()
        lower = {name for task in each_task for name, higher in task.items() if higher is False}
        return {scorer for scorer in scorers if scorer.partition(",")[0] in lower}


class _Line(Struct):
    doc_id: int | str
    filter: str = "none"
    metrics: list[str] | None = None


def is_results(document: dict[str, Any]) -> bool:
    return isinstance(document.get("results"), dict) and "n-shot" in document


def is_sample(record: dict[str, Any]) -> bool:
    return {"doc_id", "filtered_resps"} <= record.keys()


def read_results(path: Path, document: Any) -> Run:
    """By the samples beside it if the run logged them, and else by its totals."""
    results = shaped(document, _Results, f"the results of {TOOL}")
    date = path.stem.removeprefix("results_")
    files = {task: path.parent / f"samples_{task}_{date}.jsonl" for task in results.sizes}
    logged = {task: file for task, file in files.items() if file.is_file()}
    if not logged:
        run = _run([_totals(task, results) for task in results.sizes], results)
        run.warnings.append(
            "The run has only totals, so its questions cannot be paired. With --log_samples, the "
            "same run would give a tighter interval."
        )
        return run
    samples = [
        sample
        for task, file in logged.items()
        for sample in _samples(json_records(read_text(file)), task, results)
    ]
    run = _run(samples, results)
    for task in files.keys() - logged.keys():
        run.warnings.append(f"The samples of {quoted(task)} are missing, so it was left out.")
    return run


def read_samples(path: Path, records: Iterable[Record]) -> Run:
    """The file's name gives its task, and the results file beside it the model."""
    named, results = _SAMPLES.fullmatch(path.name), _Results()
    if named and (beside := path.with_name(f"results_{named[2]}.json")).is_file():
        _, document = next(json_records(read_text(beside)), ("", None))
        results = shaped(document, _Results, f"the results of {TOOL}")
    return _run(list(_samples(records, named[1] if named else "", results)), results)


def _run(samples: list[Sample], results: _Results) -> Run:
    scorers = {scorer for sample in samples for scorer in sample.scores}
    return Run(TOOL, samples, less_is_better=results.less_is_better(scorers))


def _totals(task: str, results: _Results) -> Sample:
    size, figures, passes = results.sizes[task].effective, results.results.get(task, {}), {}
    for name, rate in figures.items():
        metric = name.partition(",")[0]
        if metric in _PASS_RATES and isinstance(rate, int | float) and 0 <= rate <= 1:
            passes[name.removesuffix(",none")] = round(rate * size)
    error = "" if passes else "its totals have no pass rate, so it needs --log_samples"
    return Sample(task, task, passes, error, model=results.model, dataset=task, of=size)


def _samples(records: Iterable[Record], task: str, results: _Results) -> Iterator[Sample]:
    """A question has a line for each filter. Those are ways of scoring it, and not repeats."""
    questions: dict[int | str, Sample] = {}
    for place, record in records:
        line = shaped(record, _Line, f"a sample of {TOOL} at {place}")
        new = Sample(f"{task} {place}".strip(), line.doc_id, {}, model=results.model, dataset=task)
        scores = questions.setdefault(line.doc_id, new).scores
        # Before `metrics` was logged, a line's only other numbers were its scores.
        numbers = (name for name, value in record.items() if isinstance(value, int | float))
        for metric in line.metrics or [n for n in numbers if n not in ("doc_id", "target")]:
            # A list is the material of a metric over the whole corpus, such as BLEU.
            if not isinstance(record.get(metric), list | dict) and results.is_mean(task, metric):
                name = metric if line.filter == "none" else f"{metric},{line.filter}"
                scores[name] = record.get(metric)
    return iter(questions.values())
