"""The results of Inspect, promptfoo, lm-evaluation-harness and Harbor, as each writes them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from ..results import ReadError, quoted
from ..tables.records import Record, json_records
from ..text import read_text
from . import harbor, inspect_ai, lm_eval, promptfoo
from .runs import Run

__all__ = ["Run", "run_in_archive", "run_in_folder", "run_in_json"]

# Inspect's logs, then lm-evaluation-harness's, which lie in a folder named after the model.
_LOGS = ("*.eval", "????-??-??T*_*.json", "results_????-*.json", "*/results_????-*.json")


def run_in_archive(path: Path) -> Run:
    return inspect_ai.read_log(inspect_ai.archived_log(path))


def run_in_json(path: Path, first: Record, rest: Iterable[Record]) -> Run | None:
    """None unless the first record shows one of the tools. Only then are the rest read."""
    document, records = first[1], chain([first], rest)
    if not isinstance(document, dict):
        return None
    if inspect_ai.is_log(document):
        return _joined({place: inspect_ai.read_log(log) for place, log in records})
    if promptfoo.is_output(document):
        runs = [promptfoo.read_output(_field(output, "results")) for _, output in records]
        return Run(promptfoo.TOOL, [sample for run in runs for sample in run.samples])
    if promptfoo.is_result(document):
        return promptfoo.read_output({"results": [result for _, result in records]})
    if lm_eval.is_results(document):
        return lm_eval.read_results(path, document)
    if lm_eval.is_sample(document):
        return lm_eval.read_samples(path, records)
    if harbor.is_trial(document):
        return harbor.read_trials([trial for _, trial in records])
    if harbor.is_job(document):
        return _harbor_job(path.parent, document)
    return None


def run_in_folder(folder: Path) -> Run | None:
    """A Harbor job, or the logs of one run on several benchmarks. None for any other folder."""
    job = _document(folder / "result.json") if (folder / "result.json").is_file() else {}
    trial = next(folder.glob("*/result.json"), None)
    if harbor.is_job(job) or (trial and harbor.is_trial(_document(trial))):
        return _harbor_job(folder, job)
    if trial and harbor.is_job(_document(trial)):
        raise ReadError(f"This is a folder of Harbor jobs. Name one, such as {trial.parent}.")
    runs = {}
    for path in sorted({path for pattern in _LOGS for path in folder.glob(pattern)}):
        with _naming(path):
            if run := run_in_archive(path) if path.suffix == ".eval" else _run_in_file(path):
                runs[str(path.relative_to(folder))] = run
    return _joined(runs) if runs else None


def _run_in_file(path: Path) -> Run | None:
    return run_in_json(path, ("", _document(path)), ())


def _harbor_job(folder: Path, job: dict[str, Any]) -> Run:
    trials = job.get("trial_results") or list(map(_document, sorted(folder.glob("*/result.json"))))
    if not trials:
        raise ReadError("These are the totals of a Harbor job. Import the job's whole folder.")
    planned = job.get("n_total_trials")
    return harbor.read_trials(trials, planned if isinstance(planned, int) else 0)


def _joined(runs: dict[str, Run]) -> Run:
    """Two logs of one benchmark are most likely the two arms, which must never be averaged."""
    joined, homes = Run(next(iter(runs.values())).tool, []), dict[tuple[str, str], str]()
    for name, run in runs.items():
        for subject in {(each.benchmark or each.dataset, each.model) for each in run.samples}:
            if homes.setdefault(subject, name) != name:
                raise ReadError(
                    f"{homes[subject]} and {name} are both runs of {quoted(subject[0])}. Import "
                    "the one that had the lesson, and name the other with --control."
                )
        joined.samples += run.samples
        joined.warnings += run.warnings
        joined.less_is_better |= run.less_is_better
    return joined


def _document(path: Path) -> dict[str, Any]:
    with _naming(path):
        _, document = next(json_records(read_text(path)), ("", None))
    return document if isinstance(document, dict) else {}


def _field(document: Any, name: str) -> Any:
    return document.get(name) if isinstance(document, dict) else None


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise error.within(Path(*path.parts[-2:])) from None
