"""Expired episodes whose real outcomes may yet come, and how much those could take back.

Late outcomes count as they arrive, so until all are in, a lesson that only speeds tasks up looks
as if it helped them succeed.
"""

from msgspec import Struct

_LATE_SHARE_TO_DOUBT = 0.02


class Overdue(Struct, array_like=True):
    """An episode's lever is `given − chance`: its score is that times its residual."""

    waiting: int = 0
    late: int = 0
    treated_levers: float = 0.0
    control_levers: float = 0.0
    largest_rise: float = 0.0
    largest_fall: float = 0.0

    def expire(self, lever: float) -> None:
        self._move(lever, 1)

    def arrive(self, lever: float, score_change: float) -> None:
        self._move(lever, -1)
        self.late += 1
        self.largest_rise = max(self.largest_rise, score_change / lever)
        self.largest_fall = max(self.largest_fall, -score_change / lever)

    def score_at_risk(self, episodes: int) -> float:
        """What is lost if every missing outcome goes as far against the lesson as any late one.

        Nothing, while late outcomes are rare: an agent that has not reported is then dead.
        """
        if not self.waiting or self.late < _LATE_SHARE_TO_DOUBT * (episodes - self.waiting):
            return 0.0
        return self.control_levers * self.largest_rise + self.treated_levers * self.largest_fall

    def _move(self, lever: float, count: int) -> None:
        self.waiting += count
        self.treated_levers += count * max(lever, 0.0)
        self.control_levers += count * max(-lever, 0.0)
