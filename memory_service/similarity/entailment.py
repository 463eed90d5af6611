"""The last check before a merge: does each text follow from the other?"""

import threading
from typing import Any

from memory_service.similarity.loading import Lazy, fetch, quiet_weights

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_COMMIT = "a150876415327c80daeff35ca6f68f5ed8cf5c24"
_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "model.safetensors",
)


class Entailment:
    """A cross-encoder that loads, with torch, on the first call. Any thread may call it."""

    name = ENTAILMENT_MODEL

    def __init__(self) -> None:
        self.model: Lazy[Any] = Lazy(ENTAILMENT_MODEL, _load)
        self._lock = threading.Lock()

    def __call__(self, premise: str, conclusion: str) -> float:
        """Return the probability that the conclusion follows from the premise."""
        model = self.model.get()
        with self._lock:
            scores = model.predict(
                [(premise, conclusion)], apply_softmax=True, show_progress_bar=False
            )
        return float(scores[0][model.config.label2id["entailment"]])


def _load() -> Any:
    folder = fetch(ENTAILMENT_MODEL, _COMMIT, _FILES)
    from sentence_transformers import CrossEncoder

    with quiet_weights():
        return CrossEncoder(str(folder), device="cpu", local_files_only=True)
