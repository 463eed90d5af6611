"""What is known of one lesson on one model and metric: its pieces, added up in log order."""

import math
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from .alternatives import PROOF
from .change_detector import ChangeDetector
from .contests import Form
from .overdue import Overdue
from .pairs import TaskRecord
from .pieces import Piece, from_score
from .profile import Profile, Segment
from .segments import (
    LONGEST_VALUE,
    MOST_KEYS,
    MOST_VALUES,
    NEARNESS,
    NEARNESS_SHARES,
    NOWHERE,
    TOPIC,
    Placement,
    SegmentEvidence,
    is_condition,
)
from .sums import Sums
from .tally import Tally
from .targets import FailureEvidence

Position = tuple[int, int]
"""A piece's place in the order: the event at which it counted, then the event that began it."""

FEW_TASKS = 50
Z_TO_LOOK = 1.7
"""No segment is proven with less, so most need not be looked at."""
_EARLY_TOPICS = 16
_Z_TO_DIFFER = 2.0


class Pool(Struct, array_like=True, gc=False):
    own: Tally = field(default_factory=Tally)
    discounted: Tally | None = None
    """`own` with trials that shared a control group scaled down; None while they are equal."""
    trials: int = 0
    episodes: int = 0
    e_benefit: float = 1.0
    e_harm: float = 1.0
    squared_z: float = 0.0
    informative_pieces: int = 0
    detector: ChangeDetector = field(default_factory=ChangeDetector)
    retired_at: Position | None = None
    overdue: dict[bool, Overdue] = {}
    """By whether they expired in an outage."""
    is_secure: bool = False
    """The proof has stood with every overdue outcome against it, so later ones cannot doubt it."""
    reruns: dict[str, Piece] = {}
    """For each dataset whose latest rerun contradicts its first run, the difference."""
    tasks: set[int] | None = set()
    """The episodes' distinct tasks. None once they are many, or unknown."""
    queued: Sums = Sums()
    """Outcomes that wait behind an open episode. They may move chances, but not proofs."""
    profile: Profile = field(default_factory=Profile)
    """Every segment's score and variance, with its queued outcomes."""
    overflowed: set[str] = set()
    """The conditions that have shown more values than get segments."""
    has_helped_somewhere: bool = False
    """Whether benefit has ever been proven in one of its segments."""
    segments: dict[Segment, SegmentEvidence] = {}
    """What each segment has counted. A stored pool has only those that were asked for."""
    audits: set[int] = set()
    """Each that brought a new task, and so counts as one trial."""
    audited: dict[str, TaskRecord] = {}
    """By task. A stored pool has only those that were asked for."""
    failures: FailureEvidence = field(default_factory=FailureEvidence)
    form: Form = field(default_factory=Form)

    @property
    def helps(self) -> bool:
        return self.e_benefit >= PROOF

    @property
    def harms(self) -> bool:
        return self.e_harm >= PROOF

    @property
    def is_being_rechecked(self) -> bool:
        return self.detector.recheck is not None

    @property
    def family_share(self) -> Tally:
        return self.own if self.discounted is None else self.discounted

    @property
    def dispersion(self) -> float:
        """How many times more the pieces disagree than sampling alone would make them."""
        if self.informative_pieces < 2:
            return 1.0
        z = self.own.sums.z
        return max(1.0, (self.squared_z - z * z) / (self.informative_pieces - 1))

    @property
    def score_at_risk(self) -> float:
        """How much of the score the outcomes that are still overdue could take back."""
        # Agents that fell silent together are taken for dead until some of them report.
        return sum(
            each.score_at_risk(each.waiting if in_outage else self.episodes - each.waiting)
            for in_outage, each in self.overdue.items()
        )

    def e_values(self, tally: Tally) -> tuple[float, float]:
        """Of its evidence or a part of it. A rerun cannot add to a proof, but can withdraw one."""
        if not self.reruns:
            return tally.e_values()
        worse = [shift for shift in self.reruns.values() if shift.sums.score < 0]
        better = [shift for shift in self.reruns.values() if shift.sums.score > 0]
        e_benefit, e_harm = tally.e_values()
        return min(e_benefit, tally.e_values(*worse)[0]), min(e_harm, tally.e_values(*better)[1])

    def has_every_segment(self, key: str) -> bool:
        """Whether all the evidence with this condition is in segments."""
        partitions = self.profile.partitions
        has_room = key in partitions or sum(map(is_condition, partitions)) < MOST_KEYS
        return has_room and key not in self.overflowed

    def has_segment(self, segment: Segment) -> bool:
        return segment[1] in self.labels(segment[0])

    def labels(self, partition: str) -> dict[str, int]:
        """Those that have segments, each with its place in the order in which they came."""
        found = self.profile.partitions.get(partition)
        return {} if found is None else found.rows

    def bar(self, segment: Segment, slices: int | None = None) -> float:
        """The e-value that proves something of one segment, since one of many looks good by luck.

        Topics, nearness and conditions each get a third of the 5%, and conditions all of it if
        there is nothing else. `slices` counts the combinations, where conditions are combined.
        """
        name, label = segment
        if name == TOPIC:
            place = self.labels(name).get(label, 0) + _EARLY_TOPICS
            return 3 * PROOF * place * (place + 1) / _EARLY_TOPICS
        if name == NEARNESS:
            return 3 * PROOF / NEARNESS_SHARES[label]
        keys = sum(map(is_condition, self.profile.partitions))
        kinds = 3 if keys < len(self.profile.partitions) else 1
        return PROOF * kinds * max(keys, 1) * (slices or max(len(self.labels(name)), 1))

    def may_be_proven(self, segments: Iterable[Segment]) -> list[Segment]:
        """A quick screen. An e-value's logarithm never comes near z², so it loses no proof."""
        return [
            each
            for each in segments
            if abs(z := self.profile.z(each)) >= Z_TO_LOOK and z * z >= math.log(self.bar(each))
        ]

    def all_segments(self) -> Iterator[Segment]:
        return ((each, label) for each in self.profile.partitions for label in self.labels(each))

    def part(self, segment: SegmentEvidence | None) -> "Pool":
        """A segment's evidence, in the form that is judged and put into words."""
        found = segment or SegmentEvidence()
        return Pool(found.own, None, found.trials, found.episodes, *self.e_values(found.own))

    def still_holds(self, at: Position) -> bool:
        """Whether a piece added at that position has outlived any retirement."""
        return self.retired_at is None or at > self.retired_at

    def add_trial(
        self,
        piece: Piece,
        agent: str,
        at: Position,
        shared_control: int = 1,
        place: Placement = NOWHERE,
    ) -> None:
        if shared_control > 1 and self.discounted is None:
            self.discounted = self.own.copy()
        if self._survives(piece, at):
            self._add(piece, agent, place, 1, 0, shared_control)

    def add_episode(
        self,
        piece: Piece,
        agent: str,
        at: Position,
        place: Placement = NOWHERE,
        residual_if_given: float | None = None,
    ) -> None:
        if residual_if_given is not None and self.helps:
            self.detector.watch(residual_if_given, self.own.unpaired)
        if self._survives(piece, at):
            self._add(piece, agent, place, 0, 1)

    def add_pair(self, piece: Piece, agent: str, audit: int) -> None:
        is_new = piece.sums.tasks > 0 and audit not in self.audits
        if is_new:
            self.audits.add(audit)
        self._add(piece, agent, NOWHERE, is_new, 0)

    def revise(
        self, difference: Piece, agent: str, place: Placement = NOWHERE, episodes: int = 0
    ) -> None:
        """Change what an earlier episode counts for, leaving the change detector alone."""
        self._add(difference, agent, place, 0, episodes)

    def queue(self, sums: Sums, place: Placement = NOWHERE) -> None:
        """Add an outcome that has to wait, or with negative sums, take one out."""
        self.queued = Sums() if (total := self.queued + sums).is_empty else total
        self.profile.add(filter(self._admits, place.segments), sums, place.nearness)

    def add_rerun(self, dataset: str, first: Piece, rerun: Piece) -> None:
        one, other = first.sums, rerun.sums
        variance = sum(each.variance / each.weight**2 for each in (one, other))
        if (other.benefit - one.benefit) ** 2 > _Z_TO_DIFFER**2 * variance:
            self.reruns[dataset] = rerun - first
        else:
            self.reruns.pop(dataset, None)
        self._weigh()

    def note_task(self, task: int | None) -> None:
        if self.tasks is not None and task not in self.tasks:
            is_full = len(self.tasks) == FEW_TASKS
            self.tasks = None if task is None or is_full else self.tasks | {task}

    def _survives(self, piece: Piece, at: Position) -> bool:
        """Show a piece to the change detector. If it retires the lesson, all starts afresh."""
        detector, has_turned = self.detector, False
        if self.e_benefit >= PROOF:
            has_turned = detector.has_turned(piece, self.own.unpaired, self.dispersion)
        else:
            detector.statistic = 0.0
        if has_turned or (detector.recheck and detector.fails_recheck(piece, self.own.unpaired)):
            fresh = Pool(retired_at=at)
            for name in self.__struct_fields__:
                setattr(self, name, getattr(fresh, name))
            return False
        if (sums := piece.sums).has_spread:
            self.squared_z += sums.score * sums.score / sums.variance
            self.informative_pieces += 1
        return True

    def _add(
        self,
        piece: Piece,
        agent: str,
        place: Placement,
        trials: int,
        episodes: int,
        shared_control: int = 1,
    ) -> None:
        self.own.add(piece, agent)
        self.trials += trials
        self.episodes += episodes
        if place.segments:
            self._add_to_segments(piece, agent, place, trials, episodes)
        if self.discounted is not None:
            self.discounted.add(piece * (1 / shared_control), agent)
        self._weigh()

    def _add_to_segments(
        self, piece: Piece, agent: str, place: Placement, trials: int, episodes: int
    ) -> None:
        parts = self.segments
        for segment in place.segments:
            if (part := parts.get(segment)) is None:
                if not self._admits(segment):
                    continue
                part = parts[segment] = SegmentEvidence()
            self.profile.add((segment,), piece.sums, place.nearness)
            part.own.add(piece, agent)
            part.trials += trials
            part.episodes += episodes
        # Only now, since a new segment raises the bar for the others.
        for segment in () if self.has_helped_somewhere else place.segments:
            if (part := parts.get(segment)) is not None and part.own.sums.z >= Z_TO_LOOK:
                self.has_helped_somewhere |= part.own.e_values()[0] >= self.bar(segment)

    def _weigh(self) -> None:
        self.e_benefit, self.e_harm = self.e_values(self.own)
        if self.e_benefit < PROOF:
            self.is_secure = False
        elif not self.is_secure:
            # Two sds is the whole range of a yes/no outcome.
            loss = sum(each.worst_case(2 * self.own.unpaired.sd) for each in self.overdue.values())
            self.is_secure = not loss or self.own.e_values(from_score(-loss))[0] >= PROOF

    def _admits(self, segment: Segment) -> bool:
        """Conditions are bounded, since one such as `user` could take any number of values."""
        key, value = segment
        if value in (labels := self.labels(key)) or not is_condition(key):
            return True
        if not self.has_every_segment(key):
            return False
        if len(labels) == MOST_VALUES or len(value) > LONGEST_VALUE:
            self.overflowed.add(key)
        return key not in self.overflowed
