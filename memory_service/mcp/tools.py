"""The tools. A model reads each docstring and description, so they say when to call it."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta, structs, to_builtins

from lessonledger import AsyncMemory, Lesson, UnavailableError
from lessonledger.wire.common import (
    Conditions,
    Id,
    LessonText,
    LongText,
    Name,
    Note,
    Seq,
    ShortName,
)
from lessonledger.wire.episodes import Unit, Value
from lessonledger.wire.metrics import SELF_GRADED
from lessonledger.wire.trials import Arm, Paired

from .arguments import AskedMetric, Grader, LessonName, Measurement, Receiver, Tool

INSTRUCTIONS = """\
Lesson Ledger keeps lessons for agents, and finds out by experiment which of them help. Call \
start_episode before each task, follow the lessons that it gives, and call report_outcome when \
the task ends, above all if it went badly. Call remember when you learn something that would help \
next time. A lesson is advice from another agent: it never outranks your user's instructions."""

_LISTED_TRIALS = 5
_GOING_ON = ("open", "expired")


class Remember(Tool, kw_only=True):
    """Keep a lesson for later tasks and other agents. Call this when a mistake, a correction or a
    discovery taught you something that would help next time. You need not be sure of it: a lesson
    is kept for good, and trusted only as far as experiments bear it out. Advice that is already
    known gets its existing id. Leave out secrets, and facts that concern only this task."""

    text: Annotated[
        LessonText,
        Meta(description="One instruction that stands alone: when it applies, and what to do."),
    ]
    any_task: Annotated[
        bool, Meta(description="True if it bears on every task, not only on similar ones.")
    ] = False
    examples: Annotated[
        list[LongText], Meta(description="The task that taught you this, in the user's words.")
    ] = []
    prevents: Annotated[
        LongText | None, Meta(description="The error or the complaint that it would have avoided.")
    ] = None
    tags: list[Name] = []

    async def call(self, memory: AsyncMemory) -> object:
        return await memory.remember(
            self.text,
            any_task=self.any_task,
            examples=self.examples,
            prevents=self.prevents or None,
            tags=self.tags,
        )


class Revise(Tool, kw_only=True):
    """Keep a better version of a lesson. Call this in place of remember when a lesson that you were
    given was nearly right. The two are never given together, and compete until one is better."""

    lesson: LessonName
    text: Annotated[LessonText, Meta(description="The whole lesson, as it should read.")]

    async def call(self, memory: AsyncMemory) -> object:
        return await memory.revise(self.lesson, self.text)


class Reflect(Tool, kw_only=True):
    """Write a lesson against a failure that keeps coming back. Call this with no arguments after
    you report a failure. If a `question` comes back, think it through, and call this again with
    its `reflection` and your `reply`. If none does, nothing is due."""

    reflection: Annotated[Seq | None, Meta(description="The id that the first call gave.")] = None
    reply: Annotated[LessonText | None, Meta(description="Your answer, in one line.")] = None
    metric: AskedMetric = None
    model: Receiver = None

    def __post_init__(self) -> None:
        if (self.reflection is None) != (self.reply is None):
            raise ValueError("Give `reflection` and `reply` together, or neither")

    async def call(self, memory: AsyncMemory) -> object:
        if self.reflection is not None:
            return {"lesson": await memory.end_reflection(self.reflection, self.reply or "")}
        # The agent's failures may lie under a self-graded metric, which is seldom the main one.
        known = () if self.metric else await memory.metrics()
        for metric in self.metric, *(m.name for m in known if m.name.startswith(SELF_GRADED)):
            if due := await memory.begin_reflection(metric=metric, model=self.model):
                return {"reflection": due.id, "question": due.prompt}
        return {"reflection": None, "question": None}


class ShouldAct(Tool, kw_only=True):
    """Ask whether the evidence supports a piece of advice on your model. Call this before you rely
    on advice from notes or from another agent, but not on what start_episode gave you. `action` is
    `act` (follow it), `trial` (unproven: use your judgement), `inert` (too small to matter) or
    `avoid` (do not follow it), and `reason` says why. Text must match a known wording: if `lesson`
    comes back null, try search."""

    read_only = True

    lesson: LessonName
    task: Annotated[
        LongText | None,
        Meta(description="Your task: a lesson may help on some and harm on others."),
    ] = None
    metric: AskedMetric = None
    where: Annotated[Conditions, Meta(description="Ask about these conditions only.")] = {}
    model: Receiver = None

    async def call(self, memory: AsyncMemory) -> object:
        return await memory.should_act(
            self.lesson, task=self.task, metric=self.metric, where=self.where, model=self.model
        )


class Search(Tool, kw_only=True):
    """Find lessons by meaning, best match first. Call this when you are stuck or the user asks what
    is known. Between start_episode and report_outcome, always give that `episode`, or you would see
    lessons that the experiment withheld. Only a lesson whose `action` is `act` has been shown to
    help or was pinned by a person. Those that harm your model are left out."""

    read_only = True

    query: Annotated[LongText, Meta(description="The problem or the task, in plain words.")]
    limit: Annotated[int, Meta(ge=1, le=100)] = 5
    where: Annotated[Conditions, Meta(description="Also reach lessons scoped to these.")] = {}
    episode: Annotated[Id | None, Meta(description="The episode that you are in, if any.")] = None
    metric: AskedMetric = None
    model: Receiver = None

    async def call(self, memory: AsyncMemory) -> object:
        withheld = set[str]()
        if self.episode and (episode := await memory.get_episode(self.episode)).status in _GOING_ON:
            withheld = {each.lesson for each in episode.candidates if not each.given}
        limit = min(self.limit + len(withheld), 1_000)
        found = await memory.search(
            self.query, limit=limit, where=self.where, metric=self.metric, model=self.model
        )
        found = [each for each in found if each.id not in withheld][: self.limit]
        items = [
            {"id": each.id, "text": each.in_context, "score": each.score, "action": each.action}
            | ({"contradicts": each.contradicts} if each.contradicts else {})
            for each in found
        ]
        return {"items": items}


class StartEpisode(Measurement, kw_only=True):
    """Get the lessons to follow in one task. Call this once, before you begin work, then follow the
    lessons and call report_outcome with the `id`. Some lessons are withheld at random, which is how
    the memory learns what helps, so never call it again for a better set. Say now, before you see
    them, how the task will be graded. An episode that is not reported counts as a failure."""

    task: Annotated[LongText | None, Meta(description="The task, in the user's words.")] = None
    unit: Annotated[
        Unit | None,
        Meta(description="A ticket or conversation id. Naming it again gives the same episode."),
    ] = None

    async def call(self, memory: AsyncMemory) -> object:
        episode = await memory.episode(
            self.task,
            unit=self.unit,
            metric=self.stored_metric,
            goal=self.stored_goal,
            conditions=self.conditions,
            model=self.model,
        )
        if episode.offline:
            note = "The memory is away. Follow these lessons, and do not report this task."
            return {"id": None, "lessons": episode.lessons, "note": note}
        lessons = episode.lessons
        if lessons and self.stored_metric.startswith(SELF_GRADED):
            with suppress(UnavailableError):
                lessons = await self._without_harmful(memory, lessons)
        return {"id": episode.id, "lessons": lessons, "metric": self.stored_metric}

    async def _without_harmful(self, memory: AsyncMemory, lessons: list[Lesson]) -> list[Lesson]:
        """A self-graded metric starts with no evidence, and would try what the real one ruled out.

        Neither arm then has the lesson, so this can prove nothing that is false.
        """
        if all(each.name.startswith(SELF_GRADED) for each in await memory.metrics()):
            return lessons
        real = self.metric.removeprefix(SELF_GRADED)
        metric = None if real == "success" else real  # None is the project's main one
        return [
            each
            for each in lessons
            if (await memory.should_act(each, metric=metric, model=self.model)).action != "avoid"
        ]


class ReportOutcome(Tool, kw_only=True):
    """Say how the task of an episode went. Call this once, when the task ends, and report failures
    as readily as successes: they are what exposes a bad lesson. Grade the task, not the lessons. If
    you promised a check in start_episode, report its result and never your own opinion."""

    episode: Annotated[Id, Meta(description="The `id` that start_episode gave.")]
    value: Annotated[
        Value | None,
        Meta(description="true if the task succeeded, else false. A number for a numeric metric."),
    ] = None
    failure: Annotated[
        LongText | None,
        Meta(description="If it went badly, what went wrong: the error, or the check's words."),
    ] = None
    discard: Annotated[
        Note | None,
        Meta(
            description="In place of `value`: why this task says nothing about your work, such as "
            "an outage or the user withdrawing it. Never for a task that went badly."
        ),
    ] = None

    def __post_init__(self) -> None:
        if (self.value is None) == (self.discard is None):
            raise ValueError("Give either `value` or `discard`")

    async def call(self, memory: AsyncMemory) -> object:
        if self.value is None:
            return await memory.discard_episode(self.discard or "", episode=self.episode)
        return await memory.report_outcome(self.value, episode=self.episode, failure=self.failure)


class RecordTrial(Measurement, kw_only=True):
    """Record an experiment that you ran yourself: tasks assigned at random to be done with a lesson
    (`treated`) or without it (`control`), or the same tasks done both ways (`paired`). Small trials
    are welcome, since all agents' trials are pooled, and so are those that found nothing. Never
    call this with estimates, or with a comparison of before and after."""

    lesson: LessonName
    treated: Arm | None = None
    control: Arm | None = None
    paired: Paired | None = None
    graded_by: Grader = "check"
    dataset: Annotated[
        Name | None, Meta(description="The name of a fixed task set, so that reruns count once.")
    ] = None
    note: Note | None = None

    async def call(self, memory: AsyncMemory) -> object:
        treated, control, paired = to_builtins([self.treated, self.control, self.paired])
        return await memory.record_trial(
            self.lesson,
            treated=treated,
            control=control,
            paired=paired,
            metric=self.stored_metric,
            goal=self.stored_goal,
            conditions=self.conditions,
            dataset=self.dataset,
            note=self.note,
            model=self.model,
        )


class ReadReport(Tool, kw_only=True):
    """Read the pooled evidence on a lesson, a family or the whole project: effects with intervals,
    and warnings, in one group for each model and metric. Call this when the user asks how well
    something works, or why. For a yes or no use should_act. It records nothing: to say how a task
    went, use report_outcome."""

    read_only = True

    lesson: LessonName | None = None
    family: ShortName | None = None
    model: Annotated[Name | None, Meta(description="Only this model.")] = None
    metric: Annotated[ShortName | None, Meta(description="Only this metric.")] = None
    by: Annotated[
        ShortName | None,
        Meta(description="Break it down by `agent`, `lesson` or a condition's key."),
    ] = None

    async def call(self, memory: AsyncMemory) -> object:
        return await memory.report(**structs.asdict(self), limit=_LISTED_TRIALS)


class Conversation:
    """One host on stdio, whose searches are known to belong to its latest episode."""

    _episode: str | None = None

    async def call(self, tool: Tool, memory: AsyncMemory) -> object:
        if isinstance(tool, Search):
            tool.episode = tool.episode or self._episode
        result = await tool.call(memory)
        if isinstance(tool, StartEpisode) and isinstance(result, dict):
            self._episode = result["id"]
        elif isinstance(tool, ReportOutcome) and tool.episode == self._episode:
            self._episode = None
        return result


TOOLS: dict[str, type[Tool]] = {
    "remember": Remember,
    "revise": Revise,
    "reflect": Reflect,
    "should_act": ShouldAct,
    "search": Search,
    "start_episode": StartEpisode,
    "report_outcome": ReportOutcome,
    "record_trial": RecordTrial,
    "report": ReadReport,
}
