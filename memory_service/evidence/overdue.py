"""Expired episodes whose real outcomes may yet come, and how much those could take back.

Late outcomes count as they arrive, so until all are in, a lesson that only speeds tasks up looks
as if it helped them succeed.
"""

from msgspec import Struct

_LATE_SHARE_TO_DOUBT = 0.02


class Overdue(Struct, array_like=True):
    """An episode's `assignment` is `given − chance`: its score is that times its residual."""

    waiting: int = 0
    late: int = 0
    treated: float = 0.0
    control: float = 0.0
    largest_rise: float = 0.0
    largest_fall: float = 0.0

    def wait(self, assignment: float, count: int = 1) -> None:
        self.waiting += count
        self.treated += count * max(assignment, 0.0)
        self.control += count * max(-assignment, 0.0)

    def arrive(self, assignment: float, score_change: float) -> None:
        self.wait(assignment, -1)
        self.late += 1
        self.largest_rise = max(self.largest_rise, score_change / assignment)
        self.largest_fall = max(self.largest_fall, -score_change / assignment)

    def worst_case(self, unseen_change: float) -> float:
        """What is lost if every missing outcome goes as far against the lesson as any late one."""
        if not self.waiting:
            return 0.0
        if not self.late:
            return (self.control + self.treated) * unseen_change
        return self.control * self.largest_rise + self.treated * self.largest_fall

    def score_at_risk(self, peers: int) -> float:
        """Nothing, while few of `peers` episodes were late: a silent agent is then dead."""
        return self.worst_case(0.0) if self.late >= _LATE_SHARE_TO_DOUBT * peers else 0.0
