"""Putting a lesson's evidence before the gate, and writing up the answer."""

from collections.abc import Mapping
from functools import cached_property

from lessonledger.wire.decisions import Decision, Effect, Evidence, OtherModel, Waiting
from memory_service.evidence import gate, reasons
from memory_service.evidence.effect import interval, tasks_to_decide
from memory_service.evidence.gate import Case, Judgement, Kin
from memory_service.evidence.pool import Pool
from memory_service.evidence.reasons import Finding, counted
from memory_service.views import evidence as evidence_views
from memory_service.views.families import FamilyKey
from memory_service.views.fold import PoolKey
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..metrics import metric_asked
from .slicing import slice_of

_MOST_NAMED = 8


class Decider:
    """Answers for any lesson, on one model and metric, at one moment."""

    def __init__(
        self,
        views: Views,
        model: str,
        metric: str | None,
        *,
        strict: bool = False,
        until: int | None = None,
        evidence: evidence_views.Evidence | None = None,
    ) -> None:
        self.views = views
        self.evidence = evidence or views.evidence_as_of(until)
        self.rulings = self.evidence.rulings
        self.model = self.rulings.model(model)
        self.metric = metric_asked(self.rulings, metric)
        self.strict = strict
        self.until = views.log.head.seq if until is None else until
        self._guardrails = [
            metric.name for metric in self.rulings.metrics.values() if metric.guardrail
        ]
        self._kin: dict[str | None, Kin] = {}
        self._cases: dict[str, Case] = {}
        self._judgements: dict[str, Judgement] = {}

    def kin(self, family: str | None) -> Kin:
        if family not in self._kin:
            key, evidence = FamilyKey(family, self.model, self.metric.name), self.evidence
            self._kin[family] = Kin(
                family, lambda: evidence.family(key), lambda: evidence.best_of_family(key)
            )
        return self._kin[family]

    def case(self, lesson: LessonRecord) -> Case:
        if lesson.id not in self._cases:
            pools = self.evidence.pools_of(lesson.id)
            guards = ((name, pools.get((self.model, name))) for name in self._guardrails)
            self._cases[lesson.id] = Case(
                pool=pools.get((self.model, self.metric.name)) or Pool(),
                kin=self.kin(lesson.family),
                pinned=lesson.id in self.rulings.pinned,
                archived=lesson.id in self.rulings.archived,
                harmed_guardrail=next((name for name, pool in guards if pool and pool.harms), None),
            )
        return self._cases[lesson.id]

    def judge(self, lesson: LessonRecord) -> Judgement:
        if self.rulings.awaits_approval(lesson):
            return Judgement("trial")
        if lesson.id not in self._judgements:
            self._judgements[lesson.id] = gate.judge(self.case(lesson), strict=self.strict)
        return self._judgements[lesson.id]

    def decide(self, lesson: LessonRecord, where: Mapping[str, str] | None = None) -> Decision:
        case, judgement = self.case(lesson), self.judge(lesson)
        pool, preface = case.pool, ""
        if self.rulings.awaits_approval(lesson):
            preface = "It is not used until it is approved. "
        elif where:
            judgement, pool, preface = self._narrow(lesson, judgement, where)
        effect = interval(pool.own, decrease=self.metric.goal == "decrease")
        sums, more_tasks = pool.own.sums, None
        if judgement == Judgement("trial") and self.metric.goal is not None:
            more_tasks = tasks_to_decide(sums, numeric=self.metric.kind == "numeric")
        finding = Finding(pool, effect, self.model, self.metric.name)
        reason = reasons.explain(case, judgement, finding, more_tasks)
        if effect.estimate is None:
            reason += self._elsewhere(lesson)
        return Decision(
            lesson=lesson.id or None,
            text=lesson.text,
            model=self.model,
            metric=self.metric.name,
            goal=self.metric.goal,
            action=judgement.action,
            basis=judgement.basis,
            reason=preface + reason + self._remarks,
            effect=Effect(*effect),
            evidence=Evidence(
                trials=pool.trials,
                episodes=pool.episodes,
                treated=round(sums.treated),
                control=round(sums.control),
                agents=len(pool.own.by_agent),
                verdicts=self.evidence.verdict_count(lesson.id, self.model),
                e_benefit=pool.e_benefit,
                e_harm=pool.e_harm,
            ),
            more_tasks=more_tasks,
            waiting=self._waiting,
            other_models=self._other_models(lesson),
            seq=self.until,
        )

    def _narrow(
        self, lesson: LessonRecord, overall: Judgement, where: Mapping[str, str]
    ) -> tuple[Judgement, Pool, str]:
        case = self.case(lesson)
        history = evidence_views.history(self.views.log, self.rulings, lesson.id, self.until)
        key = PoolKey(lesson.id, self.model, self.metric.name)
        part, slices = slice_of(history, self.rulings, key, case.pool, where)
        narrowed = gate.judge_slice(case, overall, part.own, slices)
        conditions = " and ".join(f"{key} is {value}" for key, value in where.items())
        if narrowed is not None:
            return narrowed, part, f"Where {conditions}: "
        if overall.basis in ("pinned", "archived", "recent") or overall.held_back:
            why = f"Evidence where {conditions} cannot change this"
        elif part.own.sums.weight == 0:
            why = f"There is no evidence where {conditions}"
        else:
            why = f"Evidence where {conditions} does not decide alone"
        return overall, case.pool, f"{why}, so this is the overall answer: "

    def _elsewhere(self, lesson: LessonRecord) -> str:
        """Where the evidence is, for a lesson that has none on this question."""
        if self.rulings.is_superseded_by_retest(lesson.id, self.model, lesson.seq):
            return " A retest set aside any earlier evidence."
        tested = [on for on, pool in self.evidence.pools_of(lesson.id).items() if pool.own.by_agent]
        if metrics := sorted(metric for model, metric in tested if model == self.model):
            return f" It has evidence on {', '.join(metrics[:_MOST_NAMED])}."
        if models := sorted({model for model, _ in tested}):
            names = ", ".join(models[:_MOST_NAMED])
            return f" It was tested on {names}, but evidence does not carry across models."
        return ""

    def _other_models(self, lesson: LessonRecord) -> list[OtherModel]:
        name = self.metric.name
        return [
            OtherModel(model, self._on(model).judge(lesson).action)
            for model, metric in sorted(self.evidence.pools_of(lesson.id))
            if metric == name and model != self.model
        ]

    def _on(self, model: str) -> "Decider":
        return Decider(
            self.views, model, self.metric.name, strict=self.strict, evidence=self.evidence
        )

    @cached_property
    def _waiting(self) -> Waiting | None:
        if self.views.summary.due is None and self.until == self.views.log.head.seq:
            return None
        names = self.rulings.model_names(self.model)
        return self.views.episodes.waiting(names, self.metric.name, self.until)

    @cached_property
    def _remarks(self) -> str:
        remarks, name, metrics = "", self.metric.name, self.rulings.metrics
        if metrics and name not in metrics:
            known = ", ".join(list(metrics)[:_MOST_NAMED])
            remarks += f" This project has no metric {name}; it has {known}."
        elif name in metrics and self.metric.goal is None:
            remarks += f" Values of {name} are kept, and will be judged once its goal is declared."
        if waiting := self._waiting:
            remarks += f" Waiting for episode {waiting.on}: {counted(waiting.outcomes, 'outcome')}."
        return remarks
