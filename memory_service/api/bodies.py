"""Weighing JSON before it is decoded: as objects, ten megabytes of `[],` would take hundreds."""

import numpy as np

from lessonledger.errors import TooLargeError

# Each is more than a body of the most crowded trials can hold.
_LIMITS = ((b"[{", 500_000, "arrays and objects"), (b",", 2_000_000, "values"))


def check_weight(body: bytes) -> None:
    for marks, most, what in _LIMITS:
        if sum(map(body.count, marks)) > most and _outside_strings(body, marks) > most:
            raise TooLargeError(f"The body holds over {most:,} {what}")


def _outside_strings(body: bytes, marks: bytes) -> int:
    plain = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = ~np.logical_xor.accumulate(plain == ord('"'))
    return sum(int(np.count_nonzero(outside & (plain == mark))) for mark in marks)
