"""Inspect's logs, as `.eval` archives and as JSON."""

import sys
import zlib
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from ..results import ReadError
from ..tables.records import decode_json
from ..text import MAX_FILE_BYTES
from .runs import Run, Sample, shaped

# Inspect packs its logs with Zstandard, which `zipfile` has read since Python 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

TOOL = "Inspect"

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_UNFINISHED = "an Inspect log that was never finished"
_RETRY = "Finish it with `inspect eval-retry`"


class _Score(Struct):
    value: Any = None


class _Sample(Struct):
    id: int | str
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    error: str | dict[str, Any] | None = None


class _Config(Struct):
    epochs_reducer: list[str] | None = None


class _Scorer(Struct):
    name: str


class _Eval(Struct):
    task: str
    model: str
    created: str = ""
    scorers: list[_Scorer] | None = None
    config: _Config = field(default_factory=_Config)


class _Log(Struct):
    eval: _Eval
    status: str = "success"
    samples: list[_Sample] | None = None


def is_log(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "status" in document


def archived_log(path: Path) -> Any:
    """The header and the samples' summaries. Transcripts, which may be gigabytes, stay packed."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if "header.json" not in sizes and "_journal/start.json" in sizes:
                raise ReadError(f"This is {_UNFINISHED}. {_RETRY}.")
            members = ("header.json", "summaries.json")
            if any(sizes.get(name, 0) > MAX_FILE_BYTES for name in members):
                raise ReadError(f"The log's list of samples is over {MAX_FILE_BYTES // 10**6} MB.")
            header, samples = (decode_json(archive.read(name).decode()) for name in members)
            return {**header, "samples": samples}
    except (zipfile.BadZipFile, zlib.error, ZstdError, KeyError, TypeError, UnicodeError) as error:
        raise ReadError(
            f"This is named as an Inspect log, but is not a whole one ({error}). Copy it again."
        ) from None


def read_log(document: Any) -> Run:
    log = shaped(document, _Log, "an Inspect log")
    # What an interrupted run lacks is not missing at random: it is what crashed or took longest.
    if log.status != "success":
        raise ReadError(f"This is {_UNFINISHED}: its status is {log.status!r}. {_RETRY}.")
    if not log.samples:
        raise ReadError("This Inspect log holds no samples. Run it without --no-log-samples.")
    run = Run(TOOL, [_sample(sample, log.eval) for sample in log.samples])
    if others := set(log.eval.config.epochs_reducer or ()) - {"mean"}:
        run.warnings.append(f"Epochs are averaged, where Inspect took {', '.join(sorted(others))}.")
    return run


def _sample(sample: _Sample, about: _Eval) -> Sample:
    scores, order = {}, [scorer.name for scorer in about.scorers or ()]
    given = (sample.scores or {}).items()
    for scorer, score in sorted(given, key=lambda each: [*order, each[0]].index(each[0])):
        parts = score.value if isinstance(score.value, dict) else {"": score.value}
        for part, value in parts.items():
            name = f"{scorer}.{part}" if part else scorer
            scores[name] = _GRADES.get(value, value) if isinstance(value, str) else value
    error = sample.error.get("message") if isinstance(sample.error, dict) else sample.error
    return Sample(
        f"sample {sample.id}, epoch {sample.epoch}",
        sample.id,
        scores,
        str(error or ""),
        model=about.model,
        benchmark=about.task,
        at=about.created,
    )
