"""Opening an audit, recording its pairs and ending it."""

from collections.abc import Iterable

from lessonledger.errors import AccessError, InvalidInputError
from lessonledger.wire import audits as wire
from lessonledger.wire.metrics import Kind
from memory_service.evidence import gate
from memory_service.ledger import facts
from memory_service.ledger.facts import AuditOpened, Prose
from memory_service.ledger.log import Event
from memory_service.views.decisions import Judge
from memory_service.views.project import Views

from .. import lookup
from ..dispatch import handles
from ..metrics import known_metric, use_as_guardrail, use_metric
from ..project import Project
from ..writing import append, write_correction, write_each
from .reading import find_audit, result_of


@handles(wire.OPEN_AUDIT, "write")
def open_audit(project: Project, request: wire.NewAudit) -> wire.OpenedAudit:
    def work(views: Views) -> wire.OpenedAudit:
        event = views.log.already_written(request) or _open(views, request)
        audit = event.fact
        assert isinstance(audit, AuditOpened)
        views.lessons.load(rule.wording for rule in audit.rules)
        return wire.OpenedAudit(
            id=facts.audit_id(event.seq),
            metric=audit.metric,
            goal=views.rulings.metrics[audit.metric].goal or "increase",
            rules=[views.lessons[rule.wording].as_lesson() for rule in audit.rules],
            states=_states(views, audit),
        )

    return write_correction(project, work)  # declaring a goal replays what was kept without one


@handles(wire.RECORD_PAIRS, "write")
def record_pairs(project: Project, request: wire.NewPairs, id: str) -> list[wire.RuleState]:
    def work(views: Views) -> list[wire.RuleState]:
        opening, audit = _own_audit(views, id, request.agent)
        pairs = request.pairs
        write_each(views, pairs, lambda v, pair: _record(v, opening.seq, audit, pair), lambda *_: 0)
        return _states(views, audit)

    return project.write(work)


@handles(wire.FINISH_AUDIT, "write")
def finish_audit(project: Project, ending: wire.AuditEnding, id: str) -> wire.Audit:
    def work(views: Views) -> None:
        opening, audit = _own_audit(views, id, ending.agent)
        if any(place >= len(audit.rules) for place in ending.cut):
            raise InvalidInputError(
                f"`cut` names a place past the {len(audit.rules)} rules of {id}"
            )
        if views.log.already_written(ending, id) is None:
            fact = facts.AuditEnded(
                agent=audit.agent,
                audit=opening.seq,
                runs=ending.runs,
                cut=ending.cut,
                failed=ending.problem is not None,
            )
            append(views, fact, Prose(reason=ending.problem), ending, id)

    project.write(work)
    with project.reading() as views:
        return result_of(views, id)


def _own_audit(views: Views, id: str, agent: str) -> tuple[Event, AuditOpened]:
    opening, audit = find_audit(views, id)
    if audit.agent != agent:
        raise AccessError(f"{id} was opened by {audit.agent!r}, and `agent` is {agent!r}")
    return opening, audit


def _open(views: Views, request: wire.NewAudit) -> Event:
    if request.metric in request.guardrails:
        raise InvalidInputError(f"{request.metric!r} cannot be both the metric and a guardrail")
    views.lessons.load(rule.lesson for rule in request.rules if rule.lesson)
    rules = [
        facts.AuditedRule(_wording(views, rule), rule.line, rule.last_line, rule.tokens, rule.keep)
        for rule in request.rules
    ]
    use_metric(views, request.metric, request.agent, goal=request.goal)
    for name, goal in request.guardrails.items():
        use_as_guardrail(views, name, request.agent, goal)
    fact = AuditOpened(
        agent=request.agent,
        model=request.model,
        metric=request.metric,
        tasks=request.tasks,
        rules=rules,
        against=request.against is not None,
    )
    shown = {"name": request.name, "against": request.against, "document": request.document}
    return append(views, fact, Prose(metadata={k: v for k, v in shown.items() if v}), request)


def _wording(views: Views, rule: wire.AuditedRule) -> str:
    if rule.text is None:
        return lookup.by_id(views, rule.lesson or "").id
    if (known := lookup.by_text(views, rule.text, {})) is None:
        raise InvalidInputError(f"No lesson has the text {rule.text!r:.80}. Remember it first")
    return known.id


def _record(views: Views, seq: int, audit: AuditOpened, pair: wire.NewPair) -> Event:
    if audit.metric not in pair.outcomes:
        raise InvalidInputError(f"`outcomes` lacks {audit.metric!r}, the audit's own metric")
    if strangers := {*pair.first, *pair.second} - {rule.wording for rule in audit.rules}:
        raise InvalidInputError(f"{min(strangers)!r} is not one of the audit's rules")
    if audit.against and not pair.comparison:
        raise InvalidInputError(
            "Every pair of an audit `against` another version is a `comparison`"
        )
    for name, values in pair.outcomes.items():
        kind = _kind(views, name, values)
        use_metric(
            views, name, audit.agent, kind=kind, tentative=kind == "yes_no", needs_goal=False
        )
    fact = facts.PairRun(
        agent=audit.agent,
        audit=seq,
        model=audit.model,
        task=pair.task,
        first=pair.first,
        second=pair.second,
        outcomes=pair.outcomes,
        revisit=pair.revisit,
        comparison=pair.comparison,
    )
    return append(views, fact, Prose(task=pair.label or None), pair)


def _kind(views: Views, metric: str, values: Iterable[float]) -> Kind | None:
    """Zeros and ones are taken for yes and no, until another number comes."""
    if not set(values) <= {0, 1}:
        return "numeric"
    return None if known_metric(views.rulings, metric).kind else "yes_no"


def _states(views: Views, audit: AuditOpened) -> list[wire.RuleState]:
    ids = [views.rulings.root(rule.wording) for rule in audit.rules]
    views.lessons.load(ids)
    views.pools.load(ids)
    judge, states = Judge(views.pools, audit.model, audit.metric), []
    for rule, id in zip(audit.rules, ids, strict=True):
        action, case = judge.judge(views.lessons[id]).action, judge.case(views.lessons[id])
        pool, fixed = case.pool, rule.keep or case.pinned or case.archived
        if fixed:
            given: bool | None = rule.keep or case.pinned
        else:
            given = False if pool.harms else True if pool.helps else None
        states.append(wire.RuleState(id, action, given, fixed, gate.is_idle(pool.own)))
    return states
