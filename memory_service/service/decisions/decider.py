"""Putting a lesson's evidence before the gate, and writing up the answer."""

from collections.abc import Mapping
from functools import cached_property

from lessonledger.wire.decisions import Decision, Effect, Evidence, OtherModel, Waiting
from memory_service.evidence import gate, reasons
from memory_service.evidence.effect import interval, tasks_to_decide
from memory_service.evidence.gate import Judgement
from memory_service.evidence.pool import Pool
from memory_service.evidence.reasons import Finding, counted
from memory_service.views.decisions import Judge
from memory_service.views.evidence.reader import PoolKey
from memory_service.views.evidence.replay import Evidence as EvidenceAt
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..metrics import metric_asked

_MOST_NAMED = 8


class Decider(Judge):
    """Answers for any lesson, on one model and metric, at one moment."""

    def __init__(
        self,
        views: Views,
        model: str,
        metric: str | None,
        *,
        strict: bool = False,
        until: int | None = None,
        evidence: EvidenceAt | None = None,
    ) -> None:
        evidence = evidence or views.evidence_as_of(until)
        self.metric = metric_asked(evidence.rulings, metric)
        super().__init__(evidence, model, self.metric.name, strict=strict)
        self.views = views
        self.until = views.log.head.seq if until is None else until

    def decide(
        self, lesson: LessonRecord, where: Mapping[str, str] | None = None, *, alone: bool = False
    ) -> Decision:
        """Unless it is `alone`, it tells of the lesson's evidence on other models too."""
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
        if not (pool.own.by_agent or alone):
            reason += self._elsewhere(lesson)
        return Decision(
            lesson=lesson.id or None,
            text=lesson.text,
            context=lesson.context,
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
                verdicts=self.evidence.of(lesson.id).verdicts.get(self.model, 0),
                e_benefit=pool.e_benefit,
                e_harm=pool.e_harm,
            ),
            more_tasks=more_tasks,
            waiting=self._waiting,
            other_models=[] if alone else self._other_models(lesson),
            seq=self.until,
        )

    def _narrow(
        self, lesson: LessonRecord, overall: Judgement, where: Mapping[str, str]
    ) -> tuple[Judgement, Pool, str]:
        case = self.case(lesson)
        part, slices = self.evidence.where(PoolKey(lesson.id, self.model, self.metric.name), where)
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
        if lesson.seq < self.rulings.retested_at(lesson.id, self.model):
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
            OtherModel(
                model, Judge(self.evidence, model, name, strict=self.strict).judge(lesson).action
            )
            for model, metric in sorted(self.evidence.pools_of(lesson.id))
            if metric == name and model != self.model
        ]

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
