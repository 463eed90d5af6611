"""What each id meant when this client learnt it. A restored store gives its numbers out again.

A request says what it expects its ids to mean, and the service refuses it if they do not. An
episode's id needs none of this, since it has check digits.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, TypeVar

from .steps import Call, Step, Steps
from .wire.common import Receipt, text_digest
from .wire.lessons import GET_LESSON, Lesson
from .wire.trials import TrialReceipt

T = TypeVar("T")

ID_FIELDS = frozenset(("lesson", "lessons", "into", "other", "by", "seq"))
_MOST_KEPT = 20_000
_MOST_CHECKED = 20


class LessonId(str):
    """The id of a lesson that the caller holds, and so knows by its text."""

    text: str

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        id = cls(lesson.id)
        id.text = lesson.text
        return id


class KnownIds:
    def __init__(self) -> None:
        self._meanings: dict[tuple[str, str | int], str] = {}
        """In each project, a lesson's text, and the key of the write that an event answered."""

    def checking(self, project: str, steps: Steps[T]) -> Steps[T]:
        """The same steps, with expectations on their calls."""
        try:
            step = next(steps)
            while True:
                try:
                    answer = yield self._expecting(project, step)
                except Exception as error:  # noqa: BLE001 - passed on to the steps
                    step = steps.throw(error)
                else:
                    if isinstance(step, Call):
                        self._learn(project, step.payload, answer)
                    step = steps.send(answer)
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _expecting(self, project: str, step: Step) -> Step:
        if not isinstance(step, Call):
            return step
        # Looking a bare id up is how to learn what it means now.
        learnt = {} if step.operation is GET_LESSON else self._meanings
        known = {
            id: meaning
            for id in ids_in(step)
            if (meaning := id.text if isinstance(id, LessonId) else learnt.get((project, id)))
        }
        # If the newest ids still mean the same, so do the older ones.
        latest = sorted(known, key=lambda id: (len(str(id)), str(id)))[-_MOST_CHECKED:]
        expects = {
            str(i): known[i] if isinstance(i, int) else text_digest(known[i]) for i in latest
        }
        return replace(step, expects=expects) if expects else step

    def _learn(self, project: str, request: Any, answer: Any) -> None:
        if isinstance(request, list):
            for each in zip(request, answer, strict=True):
                self._learn(project, *each)
        elif isinstance(answer, Receipt | TrialReceipt) and "key" in request:
            self._keep(project, answer.seq, request["key"])
        elif isinstance(answer, Lesson):
            self._keep(project, answer.id, answer.text)
        elif isinstance(many := getattr(answer, "items", getattr(answer, "lessons", None)), list):
            for lesson in many:
                if isinstance(lesson, Lesson):
                    self._keep(project, lesson.id, lesson.text)

    def _keep(self, project: str, id: str | int, meaning: str) -> None:
        if len(self._meanings) >= _MOST_KEPT:
            self._meanings = dict(list(self._meanings.copy().items())[_MOST_KEPT // 2 :])
        self._meanings[project, id] = meaning


def ids_in(call: Call) -> Iterator[str | int]:
    """The values of a call's fields that can hold an id."""
    given: list[Any] = [*call.ids]
    for request in call.payload if isinstance(call.payload, list) else [call.payload]:
        for field in ID_FIELDS & request.keys():
            given += value if isinstance(value := request[field], list) else [value]
    return (each for each in given if isinstance(each, str | int))
