"""Putting a lesson's evidence before the gate, and writing up the answer."""

from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from lessonledger.wire import decisions as wire
from lessonledger.wire.decisions import Decision, Effect, Evidence, OtherModel, Waiting
from memory_service.evidence import gate, posterior, reasons
from memory_service.evidence.effect import interval, tasks_to_decide
from memory_service.evidence.gate import Action, Judgement
from memory_service.evidence.policy import Prospect
from memory_service.evidence.pool import Z_TO_LOOK, Pool
from memory_service.evidence.posterior import Query
from memory_service.evidence.profile import Segment
from memory_service.evidence.reasons import Finding, counted
from memory_service.evidence.segments import TOPIC
from memory_service.evidence.sums import Sums
from memory_service.evidence.targets import UNDESCRIBED
from memory_service.views.decisions import Judge
from memory_service.views.evidence.reader import PoolKey
from memory_service.views.evidence.replay import EvidenceSource
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..failures import listing
from ..failures.precedents import Precedents
from ..metrics import metric_asked
from .situation import ANYWHERE, Situation

_MOST_NAMED = 8
_MOST_IN_WORDS = 2
_STRONG_BELIEF = 0.8


class _Part(NamedTuple):
    """A lesson's evidence where some segments meet, and the e-value that would prove it."""

    segments: list[Segment]
    pool: Pool
    bar: float


class _Leaning(NamedTuple):
    part: _Part
    action: Action
    belief: float

    @property
    def helps(self) -> bool:
        return self.action == "act" or (self.action == "trial" and self.belief > 0.5)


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
        evidence: EvidenceSource | None = None,
    ) -> None:
        evidence = evidence or views.evidence_as_of(until)
        self.metric = metric_asked(evidence.rulings, metric)
        super().__init__(evidence, model, self.metric.name, strict=strict)
        self.views = views
        self.until = views.log.head.seq if until is None else until
        self.is_numeric = self.metric.kind == "numeric"
        self.former = self.rulings.former.get(self._on, {})
        """Each lesson's action before a retest."""
        self._precedents: dict[tuple[tuple[int, float], ...], Precedents] = {}

    def precedents(self, topics: Mapping[int, float]) -> Precedents:
        if (key := tuple(topics.items())) not in self._precedents:
            self._precedents[key] = Precedents(
                self.views, self.rulings, self._on, topics, self.until
            )
        return self._precedents[key]

    def judge_in(self, lesson: LessonRecord, segments: Sequence[Segment]) -> Judgement:
        """A proof about any of a task's segments governs, and one of harm before all."""
        overall, telling = self.judge(lesson), self.case(lesson).pool.may_be_proven(segments)
        proof = self._governing(lesson, self._parts(lesson, telling)) if telling else None
        return overall if proof is None else proof[0]

    def doubts(self, lesson: LessonRecord, situation: Situation) -> bool:
        """Whether an `act` on average is believed to harm here.

        A lesson is soon withheld where it looks harmful, so the proof of that is slow to come.
        """
        segments = situation.segments(lesson)
        judgement, profile = self.judge_in(lesson, segments), self.case(lesson).pool.profile
        if judgement.action != "act" or judgement.basis == "pinned" or judgement.is_local:
            return False
        is_suspect = any(profile.z(each) < 0 for each in segments)
        return is_suspect and self._believe(lesson, situation).harms[0] >= _STRONG_BELIEF

    def _believe(self, lesson: LessonRecord, situation: Situation) -> posterior.Beliefs:
        nearness, segments = situation.nearness_of(lesson), situation.segments(lesson)
        pool, own_topic = self.case(lesson).pool, {situation.topic: 1.0} if situation.topic else {}
        factors = self.precedents(own_topic).factors(lesson.id, pool.failures)
        query = Query(pool, segments, nearness and nearness / 100, precedents=factors)
        return posterior.believe([query], numeric=self.is_numeric)

    def prospects(
        self, lessons: Sequence[LessonRecord], situation: Situation, standing: Container[str] = ()
    ) -> list[Prospect]:
        found, precedents = [], self.precedents(situation.topics)
        for lesson in lessons:
            segments, nearness = situation.segments(lesson), situation.nearness_of(lesson)
            prospect = Prospect(
                case := self.case(lesson),
                self.judge_in(lesson, segments) if segments else self.judge(lesson),
                segments,
                None if nearness is None else nearness / 100,
                incumbent=lesson.id in standing,
                before_retest=self.former.get(lesson.id),
                inherited=self._inherited(lesson),
                precedents=precedents.factors(lesson.id, case.pool.failures),
            )
            found.append(prospect)
        return found

    def _inherited(self, lesson: LessonRecord) -> Pool | None:
        """What sets its first chances: the model followed, the best-tested one, or its parent."""
        pools, metric = self.evidence.pools_of(lesson.id), self.metric.name
        if len(pools) == (self._on in pools) and not lesson.parent:
            return None
        followed = self.rulings.model(self.rulings.follows.get(self.model, self.model))
        if followed != self.model and (followed, metric) in pools:
            return pools[followed, metric]
        tested = (pool for on, pool in pools.items() if on[1] == metric and pool.own.sums.weight)
        best = max(tested, key=lambda pool: pool.own.sums.weight, default=None)
        if best is not None and best is not pools.get(self._on):
            return best
        if lesson.parent and (parent := self.rulings.root(lesson.parent)) != lesson.id:
            pool = self.evidence.pools_of(parent).get(self._on)
            return pool if pool and not pool.harms else None  # a revision may be the cure
        return None

    def decide(
        self, lesson: LessonRecord, situation: Situation = ANYWHERE, *, alone: bool = False
    ) -> Decision:
        """Unless it is `alone`, it tells of the lesson's evidence on other models too."""
        case, judgement = self.case(lesson), self.judge(lesson)
        pool, preface = case.pool, ""
        if self.rulings.awaits_approval(lesson):
            preface = "It is not used until it is approved. "
        elif situation.segments(lesson):
            judgement, pool, preface = self._narrow(lesson, judgement, situation)
        finding, sums, more_tasks = self._finding(pool), pool.own.sums, None
        # The forecast counts new tasks, and an audit reruns its own, so its report has another.
        is_audited = pool.own.by_task is not None and 4 * pool.own.by_task.tasks > sums.tasks
        if judgement == Judgement("trial") and self.metric.goal is not None and not is_audited:
            more_tasks = tasks_to_decide(sums, numeric=self.is_numeric)
        belief, leaning = self._belief(lesson, judgement, situation), self._leaning(lesson)
        if not situation.segments(lesson):
            notes = self._in_words(leaning, case.pool)
        else:
            is_open = not judgement.is_local and judgement.basis not in ("pinned", "archived")
            notes = [reasons.believed(belief)] if is_open and sums.weight else []
        failures = self._failures(case.pool)
        said = [
            reasons.on_failure(
                f.label, f.effect, f.proven, case.pool.failures.kinds[f.kind or UNDESCRIBED]
            )
            for effect in ("prevents", "causes")
            for f in [each for each in failures if each.effect == effect][:_MOST_IN_WORDS]
        ]
        reason = reasons.explain(case, judgement, finding, more_tasks, notes, said)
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
            effect=Effect(*finding.effect),
            belief=round(belief, 4),
            segments=[self._shown(each) for each in leaning],
            failures=failures,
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

    def _failures(self, pool: Pool) -> list[wire.FailureEffect]:
        found = pool.failures
        rises = found.named_rises(pool.own.sums, numeric=self.is_numeric)
        effects: list[tuple[int, Literal["prevents", "causes"], bool]]
        effects = [(kind, "prevents", True) for kind in found.prevented()[:_MOST_NAMED]]
        effects += [(rise.kind, "causes", rise.is_proven) for rise in rises[:_MOST_NAMED]]
        return [
            wire.FailureEffect(
                kind=None if kind == UNDESCRIBED else kind,
                label=listing.label(self.views, kind, self.until),
                effect=effect,
                proven=is_proven,
                is_target=kind == found.target,
                given=found.kinds[kind].given,
                withheld=found.kinds[kind].withheld,
            )
            for kind, effect, is_proven in effects
        ]

    def _finding(self, pool: Pool) -> Finding:
        effect = interval(pool.own, decrease=self.metric.goal == "decrease")
        return Finding(pool, effect, self.model, self.metric.name)

    def _parts(self, lesson: LessonRecord, segments: Sequence[Segment]) -> list[_Part]:
        pool = self.case(lesson).pool
        self.evidence.load_segments([lesson.id], self._on, segments)
        return [_Part([s], pool.part(pool.segments.get(s)), pool.bar(s)) for s in segments]

    def _governing(
        self, lesson: LessonRecord, parts: list[_Part]
    ) -> tuple[Judgement, _Part] | None:
        case, overall = self.case(lesson), self.judge(lesson)
        judged = ((gate.judge_part(case, overall, part.pool.own, part.bar), part) for part in parts)
        proofs = [(judgement, part) for judgement, part in judged if judgement is not None]
        return min(proofs, key=lambda proof: proof[0].action != "avoid", default=None)

    def _narrow(
        self, lesson: LessonRecord, overall: Judgement, situation: Situation
    ) -> tuple[Judgement, Pool, str]:
        whole, parts = self.case(lesson).pool, self._parts(lesson, situation.segments(lesson))
        if terms := situation.terms:
            part, slices = self.evidence.where(PoolKey(lesson.id, *self._on), terms)
            together = list(terms.items())
            parts.insert(0, _Part(together, part, whole.bar(together[0], slices)))
        if proof := self._governing(lesson, parts):
            where = self._place(proof[1].segments)
            return proof[0], proof[1].pool, f"{where[0].upper()}{where[1:]}: "
        where = self._place(parts[0].segments)
        if overall.basis in ("pinned", "archived", "recent") or overall.held_back:
            why = f"Evidence {where} cannot change this"
        elif parts[0].pool.own.sums.weight == 0:
            why = f"There is no evidence {where}"
        else:
            why = f"Evidence {where} does not decide alone"
        if self.doubts(lesson, situation):
            return Judgement("trial", is_doubted=True), whole, f"{why}. Overall, "
        return overall, whole, f"{why}, so this is the overall answer: "

    def _place(self, segments: Sequence[Segment]) -> str:
        first, *more = (reasons.place(each, self._label(each)) for each in segments)
        return " and ".join([first, *(each.removeprefix("where ") for each in more)])

    def _label(self, segment: Segment) -> str:
        name, label = segment
        return self.views.topics.label(int(label), self.until) if name == TOPIC else label

    def _belief(self, lesson: LessonRecord, judgement: Judgement, situation: Situation) -> float:
        case = self.case(lesson)
        if situation.segments(lesson):
            return float(self._believe(lesson, situation).helps[0])
        if judgement.basis == "family":
            return case.belief
        return posterior.on_average(case.pool)[0]

    def _leaning(self, lesson: LessonRecord) -> list[_Leaning]:
        """The segments whose own evidence is telling, and is proof or is believed."""
        case, overall = self.case(lesson), self.judge(lesson)
        z = {each: case.pool.profile.z(each) for each in case.pool.all_segments()}
        telling = sorted((s for s in z if abs(z[s]) >= Z_TO_LOOK), key=lambda s: -abs(z[s]))
        if not telling:
            return []
        queries = [Query(case.pool, [each], family=each) for each in telling]
        helps, harms, *_ = posterior.believe(queries, numeric=self.is_numeric)
        proven, believed = [], []
        for part, up, down in zip(self._parts(lesson, telling), helps, harms, strict=True):
            proof = gate.judge_part(case, overall, part.pool.own, part.bar)
            if proof is not None and proof.action != "trial":
                proven.append(_Leaning(part, proof.action, float(up)))
            elif (up if z[part.segments[0]] > 0 else down) >= _STRONG_BELIEF:
                believed.append(_Leaning(part, "trial", float(up)))
        return proven + believed[:_MOST_NAMED]

    def _in_words(self, leaning: list[_Leaning], whole: Pool) -> list[str]:
        """The strongest segments on either side, if they say more than the overall answer does."""
        sides = [[each for each in leaning if each.helps is side] for side in (True, False)]
        listed = [each for side in sides for each in side[:_MOST_IN_WORDS]]
        if not listed:
            return []
        name = listed[0].part.segments[0][0]
        inside = (each.part for each in leaning if each.part.segments[0][0] == name)
        rest = whole.own.sums - sum((part.pool.own.sums for part in inside), Sums())
        if not all(sides) and (rest.tasks < 1 or rest.z * (1 if sides[0] else -1) >= Z_TO_LOOK):
            return []
        notes = [
            reasons.local(self._place(part.segments), action, belief, self._finding(part.pool))
            for part, action, belief in listed
        ]
        is_flat = rest.has_enough and abs(rest.z) < Z_TO_LOOK
        return notes + ["There is no sign of an effect elsewhere."] * is_flat

    def _shown(self, leaning: _Leaning) -> wire.Segment:
        (segment,) = leaning.part.segments
        return wire.Segment(
            partition=segment[0].removeprefix(":"),
            label=self._label(segment),
            topic=int(segment[1]) if segment[0] == TOPIC else None,
            action=leaning.action,
            belief=round(leaning.belief, 4),
            effect=Effect(*self._finding(leaning.part.pool).effect),
        )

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
