"""The two ways of running an embedding model. Each takes one short text at a time.

Dynamic int8 quantisation takes its scale from the whole batch, and padding changes the rounding of
a float model, so a text that shared a run with others would get a vector that depends on them.
"""

import math
import os
import threading
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.loading import cached_first, fetch, quiet_weights

Vectors = NDArray[np.float32]

_MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
_MINILM_TOKENS = 512
_WEIGHTS, _TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"

# Sentences with nothing in common, to find what a model adds to every text.
_UNRELATED = [
    "Water the ferns on Sunday.",
    "The invoice is overdue.",
    "Compile with warnings on.",
    "Who won the final?",
    "Glaciers carve valleys.",
    "Tune the violin first.",
    "Book a window seat.",
    "Primes have two divisors.",
    "My knee hurts.",
    "The senate voted late.",
    "Knead the dough gently.",
    "Owls hunt at night.",
    "Replace the brake pads.",
    "Translate this poem.",
    "Rome fell slowly.",
    "Wool shrinks when washed.",
]
_CROWDED = 0.3


def unit(vector: Vectors) -> Vectors:
    length = float(vector @ vector) ** 0.5
    return vector / length if length else vector


class Runtime(Protocol):
    width: int
    threads: int
    """How many texts are worth running at once."""

    def embed(self, text: str) -> Vectors:
        """Return a vector of length 1."""

    def reads(self, foreign: str) -> bool:
        """Say whether the model knows this run of non-Latin characters."""


class MiniLM:
    """all-MiniLM-L6-v2 as int8 on onnxruntime.

    The weights of this file use only 7 bits, so sums cannot saturate on an x86 without VNNI.
    """

    width = 384
    threads = min(os.cpu_count() or 1, 8)

    def __init__(self) -> None:
        folder = fetch(_MINILM, _MINILM_COMMIT, [_TOKENIZER, _WEIGHTS])
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()  # in case the host program imported it first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # texts are short: cores do better on one text each
        self._session = onnxruntime.InferenceSession(
            str(folder / _WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))
        tokenizer.no_padding()
        tokenizer.no_truncation()  # the file asks for both
        self._start, self._end = tokenizer.encode("").ids
        # BERT's tokens never cross a space, so those of a word can be kept for the next text.
        self._ids_of = lru_cache(maxsize=16384)(lambda word: tokenizer.encode(word).ids[1:-1])

    def embed(self, text: str) -> Vectors:
        words = chain.from_iterable(map(self._ids_of, text.split(" ")))
        ids = [self._start, *islice(words, _MINILM_TOKENS - 2), self._end]
        rows = np.array([[ids], [[1] * len(ids)], [[0] * len(ids)]], dtype=np.int64)
        inputs = {"input_ids": rows[0], "attention_mask": rows[1], "token_type_ids": rows[2]}
        return unit(self._session.run(None, inputs)[0][0].sum(axis=0))

    def reads(self, foreign: str) -> bool:
        return False


class SentenceTransformer:
    """Any hub model or folder that sentence-transformers can load."""

    threads = 1  # torch spreads one text over the cores by itself

    def __init__(self, name: str) -> None:
        self._model = _load_named(name)
        self._lock = threading.Lock()  # a transformers tokenizer changes its own state as it runs
        self._most_tokens: float = self._model.max_seq_length or math.inf
        samples = np.stack([self._run(text) for text in _UNRELATED])
        self.width: int = samples.shape[1]
        # Some models (E5, BGE) give any two texts a cosine near 0.8. Taking out the part that all
        # texts share lets one set of thresholds serve every model.
        background = (samples @ samples.T)[np.triu_indices(len(samples), 1)].mean()
        self._shared: Vectors = samples.mean(axis=0) * np.float32(background > _CROWDED)

    def embed(self, text: str) -> Vectors:
        if len(text) > 1 and len(self._tokens(text)) > self._most_tokens:
            half = len(text) // 2  # the model would silently drop the end
            return unit(self.embed(text[:half]) + self.embed(text[half:]))
        return unit(self._run(text) - self._shared)

    def reads(self, foreign: str) -> bool:
        return getattr(self._model.tokenizer, "unk_token_id", None) not in self._tokens(foreign)

    def _tokens(self, text: str) -> list[int]:
        tokenizer = self._model.tokenizer
        with self._lock:
            if hasattr(tokenizer, "model_max_length"):  # it is from transformers
                return list(tokenizer.encode(text, verbose=False))
            return list(tokenizer.encode(text).ids)

    def _run(self, text: str) -> Vectors:
        with self._lock:
            vector = self._model.encode(text, show_progress_bar=False)
        return unit(np.asarray(vector, dtype=np.float32))


def _load_named(name: str) -> Any:
    def load(source: str, local_files_only: bool) -> Any:
        from sentence_transformers import SentenceTransformer as Model

        with quiet_weights():
            return Model(source, local_files_only=local_files_only)

    folder = Path(name).expanduser()
    if folder.is_dir():
        return load(str(folder), True)
    if folder.is_absolute() or name.startswith("."):
        raise FileNotFoundError("there is no such folder")
    repository = name if "/" in name else f"sentence-transformers/{name}"
    return cached_first(repository, lambda local: load(repository, local))
