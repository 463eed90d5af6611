"""Numbers that all the workers of one server see: their counts, and each token's allowance."""

import math
import time
from ctypes import c_double
from multiprocessing.sharedctypes import RawArray

CELLS_A_WORKER = 4_096
_ALLOWANCES = 65_536
_BURST_SECONDS = 2.0


class SharedMemory:
    """Made before the workers start, and handed to each."""

    def __init__(self, workers: int) -> None:
        self.counts = [RawArray(c_double, CELLS_A_WORKER) for _ in range(workers)]
        self._paid_until = RawArray(c_double, _ALLOWANCES)

    def admit(self, token: int, rate: float) -> int:
        """Count a request and return 0, or return the seconds until the token may ask again.

        The generic cell rate algorithm. It takes no lock, which a killed worker could leave held;
        two workers in the same microsecond may let one extra request through.
        """
        slot, now = token % _ALLOWANCES, time.monotonic()
        paid_until: float = max(self._paid_until[slot], now)
        if (early := paid_until - now - _BURST_SECONDS) > 0:
            return math.ceil(early)
        self._paid_until[slot] = paid_until + 1 / rate
        return 0
