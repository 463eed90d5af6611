"""How views pack their state into a column."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

import msgspec
import numpy as np

T = TypeVar("T")

pack = msgspec.msgpack.Encoder(enc_hook=lambda vector: vector.astype("<f8").tobytes()).encode


def unpacker(kind: type[T]) -> Callable[[bytes], T]:
    return msgspec.msgpack.Decoder(kind, dec_hook=lambda _, raw: np.frombuffer(raw, "<f8")).decode


def fingerprint(text: str) -> str:
    """Short enough for any index, however long the text."""
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
