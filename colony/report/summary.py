"""The figures of summary.json."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct

from colony.exams import Record, Winner
from colony.folder import FORMAT
from colony.lessons.teacher import Fate
from colony.models.cost import Cost
from colony.parts import Child
from colony.report.history import History


class Half(Struct, frozen=True):
    children: int
    crashes: int
    crash_rate: float | None
    code_length: float | None
    best_score: float | None

    @classmethod
    def of(cls, children: Sequence[Child], board: str = "") -> "Half":
        scored = [c for c in children if c.status == "scored" and c.evaluation.board == board]
        crashes = sum(child.status == "crashed" for child in children)
        return cls(
            len(children),
            crashes,
            crashes / len(children) if children else None,
            fmean(len(child.candidate.source) for child in children) if children else None,
            max((child.score for child in scored), default=None),
        )


class Leader(Struct, frozen=True):
    name: str
    score: float
    details: dict[str, Any]


class Summary(Struct, frozen=True, kw_only=True):
    format: int
    model: str
    simulated: bool
    arm: str
    agent: str
    seed: int
    ended: str
    reason: str
    warnings: list[str]
    generations: int
    children: int
    """Those that have code. A model call that gave none is counted in `unborn`."""
    crashes: int
    clones: int
    unborn: int
    crash_rate: float | None
    halves: tuple[Half, Half]
    coverage: float
    champion: str | None
    strength: float | None
    """The champion's share of the points on problems that selection never saw."""
    familiar: float | None = None
    """Its share against the seeds and the opponents of breeding, on new maps."""
    records: list[Record]
    winners: list[Winner] = []
    tool_calls: dict[str, int]
    top_tool_share: float | None
    trials: int
    canonised: int
    trial_effect: float | None
    """The crash rate with a lesson minus that without, averaged over this colony's trials."""
    lessons: list[Fate]
    model_calls: int
    cost: Cost
    best_score: float | None = None
    """The champion's."""
    boards: dict[str, Leader] = {}
    claims: list[Fate] = []
    """Those that children inherited, under `merge`."""

    def leading_score(self, board: str) -> float | None:
        return self.boards[board].score if board in self.boards else None


def summarise(history: History) -> Summary:
    settings, children, exam = history.run.settings, history.children, history.exam
    statuses = Counter(child.status for child in history.attempts)
    middle = len(history.attempts) // 2
    calls = Counter({lift.name: 0 for lift in history.lifts if lift.refused is None})
    for child in children:
        calls.update(child.evaluation.tool_calls)
    effects = [(t.treated_crashes - t.control_crashes) / t.size for t in history.trials]
    board = history.champion.evaluation.board if history.champion else ""
    boards = sorted({child.evaluation.board for child in history.scored} - {""})
    leaders = {name: history.records(name)[-1] for name in boards}
    return Summary(
        format=FORMAT,
        model=settings.model_name,
        simulated=settings.simulated,
        arm=settings.arm,
        agent=history.run.agent,
        seed=settings.seed,
        ended=history.ending.how,
        reason=history.ending.reason,
        warnings=history.warnings,
        generations=len(history.attempts) // history.ending.litter,
        children=len(children),
        crashes=statuses["crashed"],
        clones=statuses["clone"],
        unborn=statuses["unborn"],
        crash_rate=Half.of(children).crash_rate,
        halves=(
            Half.of([child for child in children if child.number <= middle], board),
            Half.of([child for child in children if child.number > middle], board),
        ),
        coverage=history.archive.coverage,
        champion=history.champion.name if history.champion else None,
        strength=exam.strength if exam else None,
        familiar=exam.familiar if exam else None,
        records=exam.records if exam else [],
        winners=exam.winners if exam else [],
        tool_calls=dict(calls.most_common()),
        top_tool_share=max(calls.values()) / calls.total() if calls.total() else None,
        trials=len(effects),
        canonised=sum(trial.canonised for trial in history.trials),
        trial_effect=fmean(effects) if effects else None,
        lessons=history.fates,
        model_calls=len(history.calls),
        cost=Cost.total([Cost.of(call) for call in history.calls]),
        best_score=history.champion.score if history.champion else None,
        boards={name: Leader(c.name, c.score, c.evaluation.details) for name, c in leaders.items()},
        claims=history.claims,
    )
