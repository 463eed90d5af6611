"""An audit as it stands now. Its rules' verdicts are the gate's, on all that the ledger holds."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from lessonledger.errors import NotFoundError
from lessonledger.wire import audits as wire
from lessonledger.wire.common import Action, Page, Request
from lessonledger.wire.decisions import Effect
from lessonledger.wire.metrics import Metric
from memory_service.evidence import gate
from memory_service.evidence.audits import compare, interval_of_comparison, pairs_to_settle
from memory_service.evidence.effect import interval
from memory_service.evidence.pairs import TaskRecord, from_pair
from memory_service.evidence.tally import Tally
from memory_service.ledger import facts
from memory_service.ledger.facts import AuditEnded, AuditOpened, PairRun
from memory_service.ledger.log import Event, as_datetime
from memory_service.views import audits
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..decisions.decider import Decider
from ..dispatch import handles
from ..metrics import known_metric
from ..paging import page_of
from ..project import Project

_ID = re.compile(r"audit_[1-9][0-9]{0,17}")
_BYTES_IN_A_TOKEN = 4


class _Test(NamedTuple):
    """A pair that tested something, and whether its first run was the one that had it."""

    pair: PairRun
    label: str
    in_first: bool

    def outcomes(self, metric: str) -> tuple[float, float]:
        """The outcomes with the rule, and without it."""
        first, second = self.pair.outcomes[metric]
        return (first, second) if self.in_first else (second, first)


@handles(wire.GET_AUDIT, "read")
def get_audit(project: Project, _: Request, id: str) -> wire.Audit:
    with project.reading() as views:
        return result_of(views, id)


@handles(wire.LIST_AUDITS, "read")
def list_audits(project: Project, query: wire.AuditQuery) -> Page[wire.AuditSummary]:
    with project.reading() as views:
        events = islice(audits.opened(views.log, query.after), query.limit + 1)
        found = [wire.AuditSummary(**_summary(views, event)) for event in events]
    return page_of(found, query.limit, lambda audit: facts.seq_of(audit.id))


@handles(wire.LIST_PAIRS, "read")
def list_pairs(project: Project, query: wire.PairQuery) -> Page[wire.RecordedPair]:
    with project.reading() as views:
        opening, _ = find_audit(views, query.audit)
        found = list(islice(pairs_of(views, opening.seq, query.after), query.limit + 1))
    return page_of(found, query.limit, lambda pair: pair.seq)


def find_audit(views: Views, id: str) -> tuple[Event, AuditOpened]:
    event = views.log.get(facts.seq_of(id)) if _ID.fullmatch(id) else None
    if event is None or not isinstance(event.fact, AuditOpened):
        raise NotFoundError(f"{id[:60]!a} is not an audit of {views.log.project!r}")
    return event, event.fact


def pairs_of(views: Views, audit: int, after: int = 0) -> Iterable[wire.RecordedPair]:
    for event, pair in _events(views, audit, after):
        yield wire.RecordedPair(
            seq=event.seq,
            task=pair.task,
            label=event.prose.task or "",
            first=pair.first,
            second=pair.second,
            outcomes=pair.outcomes,
            comparison=pair.comparison,
        )


def _events(views: Views, audit: int, after: int = 0) -> Iterable[tuple[Event, PairRun]]:
    retracted = views.rulings.retracted
    for seq in () if audit in retracted else audits.pair_seqs(views.log, audit, after):
        if seq not in retracted and isinstance((event := views.log[seq]).fact, PairRun):
            yield event, event.fact


def result_of(views: Views, id: str) -> wire.Audit:
    opening, audit = find_audit(views, id)
    summary, metric = _summary(views, opening), known_metric(views.rulings, audit.metric)
    tests, compared, tasks = defaultdict[str, list[_Test]](list), list[_Test](), set[str]()
    for event, pair in _events(views, opening.seq):
        label = event.prose.task or ""
        tasks.add(pair.task)
        compared += [_Test(pair, label, in_first=True)] * pair.comparison
        for lesson, (_, in_first) in views.pools.reader.sides(pair).items():
            tests[lesson].append(_Test(pair, label, in_first))
    ending = audits.ending(views.log, opening.seq)
    cut = ending.fact.cut if ending and isinstance(ending.fact, AuditEnded) else []
    rules = [] if audit.against else _Verdicts(views, audit).all(tests, cut)
    return wire.Audit(
        **summary,
        kind=metric.kind,
        goal=metric.goal,
        tasks_run=len(tasks),
        rules=rules,
        comparison=_comparison(views, metric, compared, is_final=ending is not None),
        document=opening.prose.metadata.get("document"),
    )


def _summary(views: Views, opening: Event) -> dict[str, Any]:
    audit, shown = opening.fact, opening.prose.metadata
    assert isinstance(audit, AuditOpened)
    ending = audits.ending(views.log, opening.seq)
    if ending and isinstance(ending.fact, AuditEnded):
        runs, problem = (
            ending.fact.runs,
            (ending.prose.reason or "?") if ending.fact.failed else None,
        )
    else:
        runs, problem = 2 * sum(1 for _ in audits.pair_seqs(views.log, opening.seq)), None
    return {
        "id": facts.audit_id(opening.seq),
        "at": as_datetime(opening.at),
        "agent": audit.agent,
        "model": audit.model,
        "metric": audit.metric,
        "name": shown.get("name", ""),
        "against": shown.get("against", "an older version") if audit.against else None,
        "tasks": audit.tasks,
        "runs": runs,
        "finished": ending is not None,
        "problem": problem,
    }


class _Verdicts:
    def __init__(self, views: Views, audit: AuditOpened) -> None:
        self._views, self._audit = views, audit
        self._deciders = {audit.metric: Decider(views, audit.model, audit.metric)}
        wordings = [rule.wording for rule in audit.rules]
        views.lessons.load([*wordings, *map(views.rulings.root, wordings)])
        self._wordings = [views.lessons[id] for id in wordings]
        self._lessons = [views.lessons[views.rulings.root(id)] for id in wordings]

    def all(self, tests: dict[str, list[_Test]], cut: Sequence[int]) -> list[wire.RuleVerdict]:
        lessons = enumerate(self._lessons)
        return [self._one(at, tests.get(each.id, []), at in cut) for at, each in lessons]

    def _one(self, place: int, tests: list[_Test], is_cut: bool) -> wire.RuleVerdict:
        rule = self._audit.rules[place]
        wording, lesson = self._wordings[place], self._lessons[place]
        decider = self._deciders[self._audit.metric]
        decision = decider.decide(lesson, alone=True)
        helped, harmed = _by_task(tests, decider.metric)
        is_open = decision.action == "trial" and not decider.judge(lesson).held_back
        leans = [(task.wins, task.losses) for task in (*helped, *harmed)]
        differing = sum(len(set(test.outcomes(decider.metric.name))) > 1 for test in tests)
        more = pairs_to_settle(leans, differing, len(tests)) if is_open else None
        size = math.ceil(len(wording.text.encode()) / _BYTES_IN_A_TOKEN)
        return wire.RuleVerdict(
            lesson=lesson.id,
            wording=wording.id,
            text=wording.text,
            context=wording.context,
            line=rule.line,
            last_line=rule.last_line,
            tokens=size if rule.tokens is None else rule.tokens,
            kept=rule.keep or decision.basis == "pinned",
            cut=is_cut,
            action=decision.action,
            effect=decision.effect,
            reason=decision.reason,
            also=[
                self._also(lesson, m, tests) for m in _further(self._views, tests, decider.metric)
            ],
            pairs=len(tests),
            helped=list(filter(_is_clear, helped)),
            harmed=list(filter(_is_clear, harmed)),
            lean=sum(wins - losses for wins, losses in leans),
            more_runs=more and (decision.more_tasks or 2 * more),  # never two forecasts for a rule
            twins=[at for at in range(len(self._lessons)) if self._are_twins(place, at)],
        )

    def _also(self, lesson: LessonRecord, metric: Metric, tests: list[_Test]) -> wire.MetricEffect:
        if metric.goal is None:  # the gate keeps such values, but does not count them
            effect = Effect(*interval(_tally(tests, metric)[0], decrease=False))
            return wire.MetricEffect(metric.name, metric.kind, None, effect, breached=False)
        if metric.name not in self._deciders:
            self._deciders[metric.name] = Decider(self._views, self._audit.model, metric.name)
        pool = self._deciders[metric.name].case(lesson).pool
        effect = Effect(*interval(pool.own, decrease=metric.goal == "decrease"))
        breached = metric.guardrail and pool.harms
        return wire.MetricEffect(metric.name, metric.kind, metric.goal, effect, breached)

    def _are_twins(self, place: int, other: int) -> bool:
        a, b = self._lessons[place], self._lessons[other]
        is_alike = "likely_same" in (a.related.get(b.id), b.related.get(a.id))
        return place != other and (is_alike or a.id == b.id or a.text == b.text != "")


def _comparison(
    views: Views, metric: Metric, tests: list[_Test], *, is_final: bool
) -> wire.Comparison | None:
    if not tests:
        return None
    action, effect = _compared(tests, metric, is_final=is_final)
    also = []
    for each in _further(views, tests, metric):
        # Guardrails use only the strict bar, since each is one more chance of a false alarm.
        found, change = _compared(tests, each, is_final=False)
        breached = each.guardrail and found == "avoid"
        also.append(wire.MetricEffect(each.name, each.kind, each.goal, change, breached))
    helped, harmed = _by_task(tests, metric)
    return wire.Comparison(
        action=action,
        effect=effect,
        also=also,
        pairs=len(tests),
        tasks=len({test.pair.task for test in tests}),
        helped=helped,
        harmed=harmed,
    )


def _compared(tests: list[_Test], metric: Metric, *, is_final: bool) -> tuple[Action, Effect]:
    tally, records = _tally(tests, metric)
    proven = compare(tally, [record.total for record in records], is_final=is_final)
    effect = interval_of_comparison(tally, proven, decrease=metric.goal == "decrease")
    return proven or ("inert" if gate.is_idle(tally) else "trial"), Effect(*effect)


def _further(views: Views, tests: list[_Test], own: Metric) -> list[Metric]:
    names = {name for test in tests for name in test.pair.outcomes} - {own.name}
    return [known_metric(views.rulings, name) for name in sorted(names)]


def _tally(tests: list[_Test], metric: Metric) -> tuple[Tally, list[TaskRecord]]:
    """Sums this audit's pairs alone, for a comparison or for a metric with no goal."""
    tally, records = Tally(), defaultdict[str, TaskRecord](TaskRecord)
    for test in (each for each in tests if metric.name in each.pair.outcomes):
        records[test.pair.task], piece = from_pair(
            records[test.pair.task],
            test.outcomes(metric.name),
            tally.by_task,
            revisit=test.pair.revisit,
            numeric=metric.kind == "numeric",
            decrease=metric.goal == "decrease",
        )
        tally.add(piece, test.pair.agent)
    return tally, list(records.values())


def _is_clear(task: wire.TaskEffect) -> bool:
    """Whether a task leans by at least 2 to 0, or 5 to 1. Luck alone gives smaller leans."""
    return (task.wins - task.losses) ** 2 >= 2 * (task.wins + task.losses)


def _by_task(
    tests: list[_Test], metric: Metric
) -> tuple[list[wire.TaskEffect], list[wire.TaskEffect]]:
    """The tasks on which the rule won more pairs than it lost, and those on which it lost more."""
    gains, labels = defaultdict[str, list[float]](list), dict[str, str]()
    for test in tests:
        treated, control = test.outcomes(metric.name)
        gains[test.pair.task].append((treated - control) * (-1 if metric.goal == "decrease" else 1))
        labels[test.pair.task] = test.label
    tasks = [
        wire.TaskEffect(id, labels[id], sum(g > 0 for g in own), sum(g < 0 for g in own), len(own))
        for id, own in gains.items()
    ]
    tasks.sort(key=lambda task: -abs(task.wins - task.losses))
    return [t for t in tasks if t.wins > t.losses], [t for t in tasks if t.wins < t.losses]
