"""Finding, among many lessons, the few that one of them may clash with."""

from collections import defaultdict
from collections.abc import Iterable

from memory_service.views.lessons import LessonRecord
from memory_service.views.rulings import Rulings


class Group:
    """Lessons by every id that each is tied to, since either side may have noted a tie."""

    def __init__(self, rulings: Rulings, lessons: Iterable[LessonRecord] = ()) -> None:
        self._rulings = rulings
        self._tied_to = defaultdict[str, list[LessonRecord]](list)
        for lesson in lessons:
            self.add(lesson)

    def add(self, lesson: LessonRecord) -> None:
        for id in self._ties(lesson):
            self._tied_to[id].append(lesson)

    def near(self, lesson: LessonRecord) -> list[LessonRecord]:
        """All that could be its rivals, and perhaps a few more."""
        tied = (self._tied_to[id] for id in self._ties(lesson) if id in self._tied_to)
        return [other for others in tied for other in others if other is not lesson]

    def _ties(self, lesson: LessonRecord) -> list[str]:
        ties = [id for id in (lesson.id, lesson.parent, lesson.lineage) if id]
        root = self._rulings.root
        return ties + [root(id) for id, relation in lesson.related.items() if relation != "similar"]
