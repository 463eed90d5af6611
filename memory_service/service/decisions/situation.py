"""Where a question is asked, or an episode takes place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from lessonledger.wire.common import Scalar, as_term, as_terms, parse_where
from lessonledger.wire.decisions import Situated
from memory_service.evidence.gaussian_process import Kernel
from memory_service.evidence.profile import Segment
from memory_service.evidence.segments import placement
from memory_service.similarity.catalogue import Filter
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .. import topics
from ..matching import tasks
from ..project import Project

_RANKED = 64


@dataclass(frozen=True)
class Situation:
    conditions: Mapping[str, Scalar] = field(default_factory=dict)
    topic: int | None = None
    nearness: Mapping[str, int] | None = None
    """Of the lessons that are relevant to the task. None if lessons were not matched to one."""
    kernel: Kernel | None = None
    """How the task's topic resembles the others. It is not logged, so only chances may use it."""

    @classmethod
    def asked(cls, views: Views, query: Situated, task: tasks.Task | None) -> "Situation":
        topics.require(views, query.topic)
        found = tasks.locate(views, task, learn=False) if task else (query.topic, None)
        return cls(parse_where(query.where), *found)

    @cached_property
    def terms(self) -> dict[str, str]:
        return {key: as_term(value) for key, value in self.conditions.items()}

    @cached_property
    def topics(self) -> dict[int, float]:
        """The task's topic and those like it, each with its correlation."""
        alike = self.kernel.neighbours() if self.kernel else {}
        own = {} if self.topic is None else {self.topic: 1.0}
        return {int(label): correlation for label, correlation in alike.items()} | own

    def nearness_of(self, lesson: LessonRecord) -> int | None:
        if self.nearness is None or lesson.any_task:
            return None
        return self.nearness.get(lesson.id, 0)

    def segments(self, lesson: LessonRecord | None = None) -> Sequence[Segment]:
        nearness = None if lesson is None else self.nearness_of(lesson)
        return placement(self.terms.items(), self.topic, nearness).segments


ANYWHERE = Situation()


def read_task(project: Project, query: Situated) -> tasks.Task | None:
    """Call it before reading, since it runs the encoder."""
    where = Filter(conditions=as_terms(parse_where(query.where)))
    return tasks.read(project, query.task, tasks.Search(where, _RANKED)) if query.task else None
