"""Texts to vectors whose inner product is their cosine."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from lessonledger.errors import InvalidInputError
from memory_service.similarity.loading import Lazy
from memory_service.similarity.passages import passages, pieces
from memory_service.similarity.runtimes import MiniLM, Runtime, SentenceTransformer, Vectors, unit

DEFAULT_ENCODER = "all-MiniLM-L6-v2-int8"

_RECIPE = 1
"""Part of the stored name. Raise it when the same model and text would give another vector."""

# Anything but Latin letters, their accents, and the usual punctuation and signs.
_FOREIGN = re.compile(r"[^\x00-\u036f\u1e00-\u1eff\u2000-\u22ff\u3000-\u3003\ufe0f\uff00-\uff5e]+")
_THREADED_FROM = 16


class Encoder:
    """The default model, or a hub name or folder for sentence-transformers.

    Making one costs nothing. The first use loads the model, and raises `ModelUnavailableError` if
    it cannot. Any thread may call it. A text's vector depends on that text alone.
    """

    def __init__(self, model: str | None = None) -> None:
        model = model or DEFAULT_ENCODER
        if model != DEFAULT_ENCODER and find_spec("sentence_transformers") is None:
            raise InvalidInputError(
                f"The encoder {model} needs sentence-transformers. "
                "Install Lesson Ledger with the extra `encoders`, or leave `encoder` unset."
            )
        self.name = f"{model}#{_RECIPE}{_contents(model)}"
        self.model: Lazy[Runtime] = Lazy(
            model, MiniLM if model == DEFAULT_ENCODER else partial(SentenceTransformer, model)
        )

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each lesson, made from the whole of its text."""
        runtime = self.model.get()
        embed = partial(_embed, runtime)
        if len(texts) < _THREADED_FROM:
            rows = list(map(embed, texts))
        else:
            from tqdm import tqdm

            with ThreadPoolExecutor(runtime.threads) as pool:
                done = pool.map(embed, texts)
                rows = list(tqdm(done, "Encoding", len(texts), leave=False, disable=None, delay=1))
        return np.array(rows, dtype=np.float32).reshape(len(texts), runtime.width)

    def encode_query(self, text: str) -> Vectors:
        """Return one row for a short query or task, and up to eight for a long one."""
        return self.encode(passages(text))


def _contents(model: str) -> str:
    """Tell apart the models that one folder has held, so that their vectors never mix."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return ""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return "-" + hashlib.blake2b(repr(stamps).encode(), digest_size=8).hexdigest()


def _embed(runtime: Runtime, text: str) -> Vectors:
    parts = pieces(text)
    if len(parts) == 1:
        return _embed_piece(runtime, parts[0])
    return unit(np.sum([len(part) * _embed_piece(runtime, part) for part in parts], axis=0))


def _embed_piece(runtime: Runtime, text: str) -> Vectors:
    """Embed what the model can read, and match the rest by its spelling.

    To a model, all text in a script that it does not know looks alike.
    """
    if text.isascii():
        return runtime.embed(text)
    text = unicodedata.normalize("NFC", text)
    unread = [run for run in _FOREIGN.findall(text) if not runtime.reads(run)]
    if not unread:
        return runtime.embed(text)
    rest = _FOREIGN.sub(lambda run: " " if run[0] in unread else run[0], text)
    spelling = _spelling(unread, runtime.width)
    read = sum(map(str.isalnum, rest))
    if not read:
        return spelling
    # An unread character counts by its bytes, since a Chinese one says more than a Latin letter.
    share = read / (read + sum(len(run.encode(errors="replace")) for run in unread))
    return unit(share**0.5 * runtime.embed(rest) + (1 - share) ** 0.5 * spelling)


def _spelling(runs: Sequence[str], width: int) -> Vectors:
    """Sum a fixed random direction for each short string of characters in the runs."""
    grams: set[str] = set()
    for run in runs:
        size = 2 if run[0] >= "\u2e80" else 3  # from here on, a character is a syllable or a word
        grams.update(run[at : at + size].lower() for at in range(max(len(run) - size + 1, 1)))
    noise = b"".join(
        hashlib.shake_128(gram.encode(errors="replace")).digest(width) for gram in grams
    )
    directions = np.frombuffer(noise, dtype=np.uint8).reshape(len(grams), width)
    return unit((directions - 127.5).sum(axis=0).astype(np.float32))
