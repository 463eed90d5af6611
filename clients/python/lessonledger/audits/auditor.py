"""An audit from start to end: plan a pair, run it, record it, and learn what is still open."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from random import Random
from time import monotonic, sleep
from typing import Any, Literal, NamedTuple

from ..errors import ConflictError, InvalidInputError, SetupError, UnavailableError
from ..steps import Call, Steps, Work, call, new_key
from ..wire.audits import (
    FINISH_AUDIT,
    GET_AUDIT,
    OPEN_AUDIT,
    RECORD_PAIRS,
    Audit,
    OpenedAudit,
    RuleState,
)
from ..wire.common import Action
from .journal import Attempt, Began, Journal, Pair, Record, Review, Run, Side
from .schedule import Schedule
from .tasks import Task, digest
from .watch import SetUp, Streak

_SHARE_TO_CONFIRM = 0.06
_FEWEST_TO_CONFIRM, _ENOUGH_TO_CONFIRM = 5, 20
_TASKS_BEFORE_SETTLING = 30
"""Even a proven rule is randomised on this many tasks, to show where it has its effect."""
_LOOKS_AT_A_COMPARISON = 20
_BATCH = 200
_RETRY_SECONDS = 30


class Job(NamedTuple):
    name: str
    task: Task
    given: Sequence[int]


Start = Callable[[Job], "Future[Attempt]"]


class Progress(NamedTuple):
    runs: int
    budget: int
    stage: Literal["testing", "confirming", "comparing", "paused"]
    actions: list[Action]
    """One for each rule."""
    detail: str = ""
    """Why it is paused."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    tasks: Sequence[Task]
    request: dict[str, Any]
    """The fields of a `NewAudit`."""
    budget: int = 1500
    jobs: int = 1
    versions: tuple[list[int], list[int]] | None = None
    """What a run of the new and of the old version is given, if the audit only compares them."""
    prune: bool = False
    check_setup: bool = True
    passes_unaided: bool = False
    patience: float = 3600.0
    """For how many seconds an outage is waited out."""
    seed: int | None = None
    journal: Journal = field(default_factory=lambda: Journal(None))

    def __post_init__(self) -> None:
        for name, least in (("budget", 2), ("jobs", 1)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise InvalidInputError(f"`{name}` must be a whole number, {least} or more")


def open_audit(plan: Plan) -> Steps["Auditor"]:
    """Begins the audit, or takes it up where its journal ends."""
    request = {**plan.request, "tasks": len(plan.tasks)}
    identity = digest(request, [task.digest for task in plan.tasks], plan.versions)
    if not (entries := plan.journal.read()):
        lessons = [rule["lesson"] for rule in request["rules"] if "lesson" in rule]
        entries = [Began(new_key(), identity, lessons)]
        plan.journal.add(entries[0])
    began = entries.pop(0)
    if not isinstance(began, Began) or began.identity != identity:
        raise ConflictError("The folder holds an audit of other tasks or lessons. Name another")
    try:
        opened = yield from call(OPEN_AUDIT, **request, key=began.key)
    except (InvalidInputError, ConflictError, LookupError):
        if not entries:
            plan.journal.forget()
        raise
    return Auditor(plan, opened, began.key, entries)


class Auditor:
    def __init__(self, plan: Plan, opened: OpenedAudit, key: str, entries: list[Record]) -> None:
        self.plan, self.opened, self._key = plan, opened, key
        self.pairs: list[Pair] = []
        self.runs: dict[Side, Run] = {}
        self._states: list[RuleState] = opened.states
        self._seed = key if plan.seed is None else plan.seed
        tasks, pairs, metric = len(plan.tasks), plan.budget // 2, opened.metric
        self._schedule = Schedule(tasks, pairs, Random(self._seed))
        self._failure = float(opened.goal == "decrease")
        # A refusal would fail a pull request, so a comparison waits longer for outcomes to vary.
        alike = 2 * max(40, min(tasks, 100)) if plan.versions else min(80, max(20, pairs))
        self._setup = SetUp(metric, self._failure, alike, plan.passes_unaided)
        self._setup.is_sound = not plan.check_setup
        self._streak = Streak(metric, self._failure)
        self._worst: float | None = None
        self._tested: list[set[int]] = [set() for _ in opened.rules]
        self._final = self._extra_runs = self._begun = self._last_look = 0
        self._is_compared = False
        self._unsent: list[dict[str, Any]] = []
        self._send_at = 0.0
        self._repeats: Counter[Side] = Counter()
        self._flying: dict[Future[Attempt], tuple[Side, int]] = {}
        self._landed: SimpleQueue[Future[Attempt]] = SimpleQueue()
        self._seconds = 0.0
        self._progress: Callable[[Progress], None] | None = None
        for entry in entries:
            self._apply(entry)
        sides = ((pair.number, side) for pair in self.pairs for side in (0, 1))
        self._waiting = deque(side for side in sides if side not in self.runs)

    def run(self, start: Start, progress: Callable[[Progress], None] | None) -> Steps[Audit]:
        self._progress = progress
        try:
            yield from self._send()
            while (fault := self._setup.fault()) is None and (yield from self._step(start)):
                self._show()
        finally:
            for future in self._flying:
                future.cancel()
        if fault := fault or self._setup.fault(at_end=True):
            self.plan.journal.forget()  # once it is mended, none of these runs may count
        ending: dict[str, Any] = {
            "runs": len(self.runs) + self._extra_runs,
            "problem": fault and fault.reason,
        }
        cut = [] if fault or self.plan.versions else self._cut()
        ending["agent"], key = self.plan.request["agent"], f"{self._key}/end/{digest(ending, cut)}"
        audit = yield from call(FINISH_AUDIT, self.opened.id, **ending, cut=cut, key=key)
        if fault and fault.is_certain:
            raise SetupError(fault.reason)
        return audit

    def _step(self, start: Start) -> Steps[bool]:
        """Does the next thing that needs doing, and returns False if there was none."""
        if not self._streak.is_alarming():
            self._launch(start)
        if self._flying:
            yield from self._land()
        elif self._streak.runs:
            yield from self._review(start)
        elif self._unsent and self._setup.is_sound:
            yield from self._send_patiently()
            return True
        else:
            return False
        if monotonic() >= self._send_at:
            yield from self._send()
        return True

    # What to run

    def _launch(self, start: Start) -> None:
        while len(self._flying) < self.plan.jobs and (self._waiting or self._plan_pair()):
            number, which = side = self._waiting.popleft()
            pair = self.pairs[number]
            job = Job(f"{number + 1}{'ab'[which]}", self.plan.tasks[pair.task], pair.given[which])
            self._flying[future := start(job)] = side, self._begun
            self._begun += 1
            future.add_done_callback(self._landed.put)

    def _plan_pair(self) -> bool:
        number = len(self.pairs)
        left = (self.plan.budget - self._extra_runs) // 2 - number
        random = Random(f"{self._seed}/{number}")
        if left <= 0 or self._is_compared:
            return False
        if self.plan.versions:
            task, revisit = self._schedule.next_to_compare(self._failure)
            pair = Pair(number, task, self.plan.versions, revisit, comparison=True)
        elif not self._is_confirming and self._is_open() and left > self._reserve():
            task, revisit = self._schedule.next()
            pair = Pair(number, task, self._mirror(random), revisit)
        elif confirming := self._confirmation(left):
            pair = confirming
        else:
            return False
        self._log(pair)
        # Whatever the first of two runs leaves behind, such as a warm cache, favours neither.
        self._waiting += ((number, side) for side in random.sample((0, 1), 2))
        return True

    def _mirror(self, random: Random) -> tuple[list[int], list[int]]:
        """A coin gives each open rule to one run. A settled one is in both, or in neither."""
        coins = {state.lesson: random.getrandbits(1) for state in self._states}
        given: tuple[list[int], list[int]] = [], []
        for place, state in enumerate(self._states):
            if not self._is_settled(place):
                given[coins[state.lesson]].append(place)
            elif state.given:
                given[0].append(place)
                given[1].append(place)
        return given

    def _is_settled(self, place: int) -> bool:
        state = self._states[place]
        return state.fixed or (state.given is not None and self._is_tested(place))

    def _is_tested(self, place: int) -> bool:
        return len(self._tested[place]) >= min(_TASKS_BEFORE_SETTLING, len(self.plan.tasks))

    def _is_open(self) -> bool:
        return not all(
            self._is_settled(place) or (state.negligible and self._is_tested(place))
            for place, state in enumerate(self._states)
        )

    @property
    def _is_confirming(self) -> bool:
        return bool(self.pairs) and self.pairs[-1].comparison

    def _cut(self) -> list[int]:
        if self._is_confirming:
            new, old = self.pairs[-1].given
            return sorted(set(old) - set(new))
        unwanted = ("avoid", "inert") if self.plan.prune else ("avoid",)
        return [
            place
            for place, state in enumerate(self._states)
            if state.action in unwanted and not (state.fixed and state.given)
        ]

    def _reserve(self) -> int:
        pairs = self.plan.budget // 2
        wanted = max(min(_ENOUGH_TO_CONFIRM, pairs // 5), math.ceil(pairs * _SHARE_TO_CONFIRM))
        return wanted if self._cut() and wanted >= _FEWEST_TO_CONFIRM else 0

    def _confirmation(self, left: int) -> Pair | None:
        """Plans a pair of the proposal against the original, once all earlier pairs count."""
        is_ready = self._final == len(self.pairs) and not self._unsent
        if not (self._is_confirming or (is_ready and left >= _FEWEST_TO_CONFIRM)):
            return None
        done, tasks = sum(pair.comparison for pair in self.pairs), len(self.plan.tasks)
        if not (cut := self._cut()) or done >= max(tasks, self._reserve()):
            return None
        order = Random(f"{self._seed}/confirm").sample(range(tasks), tasks)
        whole = list(range(len(self._states)))
        proposed = [place for place in whole if place not in cut]
        return Pair(len(self.pairs), order[done % tasks], (proposed, whole), comparison=True)

    # What came of it

    def _land(self) -> Steps[None]:
        future = self._landed.get() if not self._landed.empty() else (yield Work(self._next_landed))
        if future is None:
            return
        (side, began), attempt = self._flying.pop(future), future.result()
        self._seconds = max(attempt.seconds, 0.9 * self._seconds)
        if attempt.away and not self._repeats[side]:
            self._repeats[side] += 1
            self._waiting.appendleft(side)
            yield from self._pause(0, attempt.error or "")
        else:
            self._log(Run(side, began, attempt))

    def _next_landed(self) -> "Future[Attempt] | None":
        try:
            return self._landed.get(timeout=1)  # so that a cancelled audit frees its thread
        except Empty:
            return None

    def _log(self, entry: Record) -> None:
        self.plan.journal.add(entry)
        self._apply(entry)

    def _apply(self, entry: Record) -> None:
        match entry:
            case Pair():
                self.pairs.append(entry)
                self._schedule.begin(entry.task, entry.revisit)
                for place in set(entry.given[0]) ^ set(entry.given[1]):
                    if not entry.comparison:
                        self._tested[place].add(entry.task)
            case Run():
                self.runs[entry.side] = entry
                self._begun = max(self._begun, entry.began + 1)
                self._setup.add(entry)
                self._streak.add(self.pairs[entry.side[0]], entry)
            case Review():
                self._streak.end(entry.void)
                self._extra_runs += entry.cost
                self._repeats.update(entry.void)
                for side in entry.void:
                    del self.runs[side]
        # Pairs count in the order they began, or a rule that only slows runs could look harmful.
        while all(self._stands((self._final, side)) for side in (0, 1)):
            self._finalise(self.pairs[self._final])
            self._final += 1

    def _stands(self, side: Side) -> bool:
        return side in self.runs and side not in self._streak.runs

    def _finalise(self, pair: Pair) -> None:
        metric, task = self.opened.metric, self.plan.tasks[pair.task]
        a, b = (self.runs[pair.number, side].attempt.scores for side in (0, 1))
        outcomes = {name: (a[name], b[name]) for name in a if name in b}
        worst = self._worst_with([scores[metric] for scores in (a, b) if metric in scores])
        outcomes[metric] = a.get(metric, worst), b.get(metric, worst)
        self._schedule.end(pair.task, *outcomes[metric])
        first, second = ([], []) if pair.comparison else self._coins(pair)
        self._unsent.append(
            {
                "key": f"{self._key}/{pair.number}",
                "task": task.digest,
                "label": task.label,
                "first": first,
                "second": second,
                "outcomes": outcomes,
                "revisit": pair.revisit,
                "comparison": pair.comparison,
            }
        )

    def _worst_with(self, values: list[float]) -> float:
        """What a run with no outcome counts as: a failure, or else the worst number so far."""
        if self._worst is None and set(values) <= {0, 1}:
            return self._failure
        known = values if self._worst is None else [*values, self._worst]
        self._worst = max(known) if self.opened.goal == "decrease" else min(known)
        return self._worst

    def _coins(self, pair: Pair) -> tuple[list[str], list[str]]:
        a, b = map(set, pair.given)
        wordings = [rule.id for rule in self.opened.rules]
        return sorted({wordings[at] for at in a - b}), sorted({wordings[at] for at in b - a})

    def _send(self) -> Steps[UnavailableError | None]:
        """While the memory is away the runs go on, and their pairs wait."""
        try:
            while self._unsent and self._setup.is_sound:
                batch = {"agent": self.plan.request["agent"], "pairs": self._unsent[:_BATCH]}
                self._states = yield Call(RECORD_PAIRS, batch, (self.opened.id,))
                del self._unsent[:_BATCH]
            yield from self._look()
        except UnavailableError as error:
            self._send_at = monotonic() + _RETRY_SECONDS
            return error
        return None

    def _look(self) -> Steps[None]:
        """Stops a comparison early once its answer is proven."""
        due = self._last_look + max(5, self.plan.budget / 2 / _LOOKS_AT_A_COMPARISON)
        if self.plan.versions and self._final >= due and not self._is_compared:
            self._last_look = self._final
            found = (yield from call(GET_AUDIT, self.opened.id)).comparison
            self._is_compared = found is not None and (found.harms or found.action != "trial")

    # Outages

    def _send_patiently(self) -> Steps[None]:
        since = monotonic()
        while error := (yield from self._send()):
            yield from self._pause(monotonic() - since, error.detail)

    def _review(self, start: Start) -> Steps[None]:
        """Repeats a run that succeeded before. If it fails now, the streak was an outage's."""
        streak = self._streak
        if not streak.is_alarming(at_end=True):
            self._log(Review())
            return
        since, paused = monotonic(), False
        for pair, earlier in itertools.cycle(streak.surest(3)):
            job = Job("probe", self.plan.tasks[pair.task], pair.given[earlier.side[1]])
            attempt: Attempt = yield Work(start(job).result)
            if streak.is_success(Run(earlier.side, 0, attempt)):
                break
            paused = True
            why = attempt.error or "Even runs that succeeded before are failing."
            yield from self._pause(monotonic() - since, why)
        # A short outage may be over already, so a run that broke down gets one more try.
        void = sorted(
            side
            for side, (_, run) in streak.runs.items()
            if paused or (run.attempt.error and self._repeats[side] <= run.attempt.away)
        )
        self._log(Review(void, cost=0 if paused else 1 + len(void)))
        self._waiting.extendleft(reversed(void))

    def _pause(self, waited: float, why: str) -> Steps[None]:
        if waited > self.plan.patience:
            raise UnavailableError(
                f"The audit was paused for {waited:,.0f} s, and has stopped for now: {why}"
            )
        self._show(why)
        longest = min(60.0, max(0.5, 10 * self._seconds))
        yield Work(partial(sleep, min(longest, max(waited / 4, longest / 20))))

    def _show(self, paused: str | None = None) -> None:
        if self._progress is None:
            return
        runs, actions = len(self.runs) + self._extra_runs, [each.action for each in self._states]
        progress = Progress(runs, self.plan.budget, "testing", actions)
        if paused is not None:
            progress = progress._replace(stage="paused", detail=paused)
        elif self.plan.versions:
            progress = progress._replace(stage="comparing")
        elif self._is_confirming:
            progress = progress._replace(stage="confirming")
        self._progress(progress)
