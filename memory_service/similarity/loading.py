"""Getting a model: from the cache without a network call, else from the hub, else a clear error."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

Model = TypeVar("Model")

RETRY_SECONDS = 60.0
PATIENCE: ContextVar[float | None] = ContextVar("patience", default=10.0)
"""How many seconds a caller waits for a download that brings nothing. None is for ever."""
_STALLED_AGAIN_SECONDS = 0.5
_PROBE_SECONDS = 5.0

_log = logging.getLogger("lessonledger")
_warned_about: set[str] = set()
_troubled: dict[Path, threading.Thread] = {}
"""The downloads that have failed or stalled in this process, by their folder."""

# Both libraries read these once, when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class ModelUnavailableError(RuntimeError):
    """A model is neither on this machine nor to be had from the hub."""


class Lazy(Generic[Model]):
    """A model that loads once, on first need, in whichever thread needs it first.

    A failure is repeated at once for `RETRY_SECONDS`, so that a machine with no network does not
    wait for it on every call. The first call after that tries again. A process warns of it once.
    """

    def __init__(self, name: str, load: Callable[[], Model]) -> None:
        self.name = name
        self._load = load
        self._lock = threading.Lock()
        self._model: Model | None = None
        self._retry_at = 0.0
        self.error: str | None = None

    @property
    def loaded(self) -> bool:
        return self._model is not None

    def get(self, *, warn: bool = True) -> Model:
        with self._lock:
            if self._model is not None:
                return self._model
            if self.error and time.monotonic() < self._retry_at:
                raise ModelUnavailableError(self.error)
            try:
                self._model = self._load()
            except Exception as cause:  # the hub, onnxruntime and torch share no narrower base
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self.error = _explain(self.name, cause)
                if warn and self.name not in _warned_about:
                    _warned_about.add(self.name)
                    _log.warning("%s %s", self.error, _MEANWHILE)
                raise ModelUnavailableError(self.error) from cause
            self.error = None
            _warned_about.discard(self.name)
            return self._model


_MEANWHILE = (
    "Until it loads, lessons are matched by their words alone. "
    "`lessonledger download` fetches it, however long that takes."
)


def _explain(name: str, cause: Exception) -> str:
    reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
    return (
        f"The model {name} could not be loaded: {reason}. It must be a folder, be in the "
        "Hugging Face cache (HF_HOME), or be reachable on the hub for one download."
    )


def fetch(repository: str, revision: str, files: Sequence[str]) -> Path:
    """Return the folder that holds these files of one commit, downloading any that it lacks."""
    folder = _cache(repository) / "snapshots" / revision

    def download() -> None:
        _probe(repository, revision)
        for file in files:
            hf_hub_download(repository, file, revision=revision)

    if not all((folder / file).exists() for file in files):
        from huggingface_hub import hf_hub_download

        _unless_stalled(_cache(repository), download)
    return folder


def cached_first(repository: str, load: Callable[[bool], Model]) -> Model:
    """Call `load(local_files_only)` for a model whose files sentence-transformers chooses."""
    cache = _cache(repository, os.environ.get("SENTENCE_TRANSFORMERS_HOME"))
    if cache.is_dir():
        try:
            return load(True)
        except (OSError, ValueError):
            pass  # an earlier download was cut short, and the one below completes it
    _unless_stalled(cache, lambda: _probe(repository, None))
    import_module("sentence_transformers")  # which takes so long that it would pass for a stall
    return _unless_stalled(cache, lambda: load(False))


def _unless_stalled(folder: Path, download: Callable[[], Model]) -> Model:
    """Wait while `folder` grows. The hub's client would retry a silent server for minutes.

    A download that is given up on goes on in the background, so a later try may find its files.
    """
    earlier = _troubled.get(folder)
    if earlier and earlier.is_alive():
        raise TimeoutError("its download has stalled")
    result: Future[Model] = Future()

    def run() -> None:
        try:
            result.set_result(download())
        except Exception as error:  # noqa: BLE001 - raised again in the thread that waits
            result.set_exception(error)

    thread = _troubled[folder] = threading.Thread(target=run, name="download", daemon=True)
    patience = PATIENCE.get() if earlier is None else _STALLED_AGAIN_SECONDS
    size = _size(folder)
    thread.start()
    while not wait([result], patience).done:
        if size == (size := _size(folder)):
            raise TimeoutError("its download has stalled")
    model = result.result()
    del _troubled[folder]
    return model


def _size(folder: Path) -> int:
    total = 0
    for file in folder.glob("blobs/*"):
        with suppress(FileNotFoundError):  # renamed on completion
            total += file.stat().st_size
    return total


@contextmanager
def quiet_weights() -> Iterator[None]:
    """Silence the bar that transformers draws as it reads weights, but not those of downloads."""
    from transformers.utils import logging

    def hidden(make: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
        return make(*arguments, **options | {"disable": True})

    before = logging.set_tqdm_hook(hidden)
    try:
        yield
    finally:
        logging.set_tqdm_hook(before)


def _cache(repository: str, home: str | None = None) -> Path:
    """Find a model by the cache's documented layout: the hub's own look-up is slow to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(home or HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))


def _probe(repository: str, revision: str | None) -> None:
    """Fail in seconds where a download would keep retrying for minutes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    url = hf_hub_url(repository, "config.json", revision=revision)
    with suppress(EntryNotFoundError):  # the hub answered; some models have no such file
        get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
