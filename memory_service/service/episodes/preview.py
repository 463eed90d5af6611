"""What a task would be given, and why. Nothing is logged, and no coin is flipped."""

import random
from typing import NamedTuple

from lessonledger.wire.episodes import NewEpisode
from memory_service.evidence import policy, posterior
from memory_service.evidence.gate import Judgement
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from ..project import Project
from .opening import read_task, select, situate
from .playbook import standing_lessons


class Foreseen(NamedTuple):
    lesson: LessonRecord
    chance: float
    judgement: Judgement
    nearness: float | None = None
    helps: float = 0.0
    harms: float = 0.0
    tasks: float = 0.0
    """How many tasks have tested it on this model."""
    is_standing: bool = False


class Preview(NamedTuple):
    topic: int | None
    label: str | None
    lessons: list[Foreseen]
    """Likeliest first."""


def preview(project: Project, request: NewEpisode) -> Preview:
    task = read_task(project, request, seed="")
    with project.reading() as views:
        decider = Decider(views, request.model, request.metric)
        situation = situate(views, request, task, learn=False)
        standing = standing_lessons(decider, situation)
        lessons = select(decider, request, situation, random.Random(0))
        prospects, numeric = decider.prospects(lessons, situation, standing), decider.is_numeric
        chances = policy.believe(
            prospects,
            numeric=numeric,
            proven_chance=project.settings.proven_chance,
            kernel=situation.kernel,
        )
        beliefs = posterior.believe(
            [each.query for each in prospects], numeric=numeric, kernel=situation.kernel
        )
        found = {
            id: Foreseen(lesson, 1.0, decider.judge(lesson), is_standing=True)
            for id, lesson in standing.items()
        }
        for lesson, each, chance, helps, harms in zip(
            lessons, prospects, chances, beliefs.helps.tolist(), beliefs.harms.tolist(), strict=True
        ):
            known = (each.nearness, helps, harms, each.case.pool.own.sums.tasks)
            found[lesson.id] = Foreseen(lesson, chance, each.judgement, *known, each.incumbent)
        topic = situation.topic
        label = None if topic is None else views.topics.label(topic, decider.until)
        return Preview(topic, label, sorted(found.values(), key=lambda each: -each.chance))
