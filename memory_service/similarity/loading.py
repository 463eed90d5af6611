"""Getting a model: from the cache without a network call, else from the hub, else a clear error."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

Model = TypeVar("Model")

RETRY_SECONDS = 60.0
_PROBE_SECONDS = 5.0

# Both libraries read these once, when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


class ModelUnavailableError(RuntimeError):
    """A model is neither on this machine nor to be had from the hub."""


class Lazy(Generic[Model]):
    """A model that loads once, on first need, in whichever thread needs it first.

    A failure is repeated at once for `RETRY_SECONDS`, so that a machine with no network does not
    wait for it on every call. The first call after that tries again.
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

    def get(self) -> Model:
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
                raise ModelUnavailableError(self.error) from cause
            self.error = None
            return self._model


def _explain(name: str, cause: Exception) -> str:
    reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
    return (
        f"The model {name} could not be loaded: {reason}. It must be a folder, be in the "
        "Hugging Face cache (HF_HOME), or be reachable on the hub for one download."
    )


def fetch(repository: str, revision: str, files: Sequence[str]) -> Path:
    """Return the folder that holds these files of one commit, downloading any that it lacks."""
    folder = _cache(repository) / "snapshots" / revision
    for file in files:
        if not (folder / file).exists():
            from huggingface_hub import hf_hub_download

            _probe(repository, revision)
            hf_hub_download(repository, file, revision=revision)
    return folder


def cached_first(repository: str, load: Callable[[bool], Model]) -> Model:
    """Call `load(local_files_only)` for a model whose files sentence-transformers chooses."""
    if _cache(repository, os.environ.get("SENTENCE_TRANSFORMERS_HOME")).is_dir():
        try:
            return load(True)
        except (OSError, ValueError):
            pass  # an earlier download was cut short, and the one below completes it
    _probe(repository, None)
    return load(False)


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
