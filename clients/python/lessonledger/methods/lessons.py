"""Remembering lessons, and the failures that lead to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from ..caller import (
    Caller,
    Conditions,
    FailureLike,
    LessonLike,
    Where,
    all_pages,
    described,
    lesson_id,
    terms,
)
from ..errors import InvalidInputError
from ..steps import Steps, call, method
from ..wire.failures import LIST_FAILURES, FailureKind
from ..wire.lessons import (
    GET_LESSON,
    GET_SKILL,
    LIST_LESSONS,
    REMEMBER,
    REVISE,
    LessonDetail,
    ListedLesson,
    Remembered,
    SkillFiles,
)
from ..wire.observations import LIST_OBSERVATIONS, OBSERVE, Failure, Observed


class LessonMethods(Caller):
    @method
    def remember(
        self,
        text: str,
        *,
        family: str | None = None,
        tags: Sequence[str] | None = None,
        scope: Conditions | None = None,
        any_task: bool = False,
        incumbent: bool = False,
        examples: Sequence[str] | None = None,
        prevents: FailureKind | FailureLike | int | None = None,
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> Steps[Remembered]:
        """Keep a lesson for good. Advice that is already known gets its existing id.

        `examples` are up to eight tasks that it is meant for, which show where to try it first.
        `prevents` is the failure that it is written against, on which it is judged first.
        """
        answer = yield from call(
            REMEMBER,
            text=text,
            agent=self.agent,
            model=self.model,
            family=family,
            tags=tags,
            scope=scope,
            any_task=any_task,
            incumbent=incumbent,
            examples=examples,
            prevents=_target(prevents),
            metadata=metadata,
            key=key,
        )
        return cast(Remembered, answer)

    @method
    def remember_all(self, lessons: Iterable[str | Mapping[str, Any]]) -> Steps[list[Remembered]]:
        """Keep up to 10,000 lessons, all or none. Each is a text, or the fields of `remember`."""
        items = ({"text": each} if isinstance(each, str) else each for each in lessons)
        aimed = ({**each, "prevents": _target(each.get("prevents"))} for each in items)
        return self._batch(REMEMBER, aimed)

    @method
    def revise(
        self, lesson: LessonLike, text: str, *, replace: bool = False, key: str | None = None
    ) -> Steps[Remembered]:
        """Keep a new version of a lesson, with its scope and reach but none of its evidence.

        The two are never given together. They compete, unless `replace` archives the old one.
        """
        id, who = (yield from lesson_id(lesson)), {"agent": self.agent, "model": self.model}
        return (yield from call(REVISE, id, **who, text=text, replace=replace, key=key))

    @method
    def skill_files(self, lesson: LessonLike) -> Steps[SkillFiles]:
        """The folder of a lesson that is a skill."""
        return (yield from call(GET_SKILL, (yield from lesson_id(lesson))))

    @method
    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        family: str | None = None,
        tag: str | None = None,
        where: Where | None = None,
        all_scopes: bool = False,
        min_score: float | None = None,
        include_avoided: bool = False,
        model: str | None = None,
        metric: str | None = None,
    ) -> Steps[list[ListedLesson]]:
        """The best matches first, each with its `score` and its `action` on the model.

        Archived lessons, those to avoid and those whose scope `where` does not match are left out.
        """
        if not isinstance(query, str) or not query.strip():
            raise InvalidInputError("`query` must be some text; `lessons` lists them all")
        filters = {"family": family, "tag": tag, "where": terms(where), "min_score": min_score}
        reach = {"all_scopes": all_scopes, "include_avoided": include_avoided}
        judged = {"model": model or self.model, "metric": metric}
        return (
            yield from all_pages(LIST_LESSONS, limit, None, q=query, **filters, **reach, **judged)
        )

    @method
    def lesson(self, lesson: LessonLike) -> Steps[LessonDetail]:
        """A lesson with its wordings, and its decision on each model."""
        return (yield from call(GET_LESSON, (yield from lesson_id(lesson))))

    @method
    def lessons(
        self,
        *,
        family: str | None = None,
        tag: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> Steps[list[ListedLesson]]:
        """The project's lessons, oldest first."""
        query = {"model": self.model, "family": family, "tag": tag, "where": terms(where)}
        return all_pages(LIST_LESSONS, limit, after, **query)

    @method
    def failures(
        self, *, metric: str | None = None, model: str | None = None, limit: int | None = None
    ) -> Steps[list[FailureKind]]:
        """The kinds of failure, those that happen most lately first."""
        return call(LIST_FAILURES, model=model or self.model, metric=metric, limit=limit)

    @method
    def observe(
        self,
        text: str,
        *,
        conditions: Conditions | None = None,
        model: str | None = None,
        key: str | None = None,
    ) -> Steps[Observed]:
        """Record a failure. The fifth with one signature is `ripe` for a lesson."""
        who = {"agent": self.agent, "model": self._model(model)}
        return call(OBSERVE, **who, text=text, conditions=conditions, key=key)

    @method
    def observations(
        self, *, ripe: bool | None = None, limit: int | None = None
    ) -> Steps[list[Failure]]:
        """The failures seen, one for each signature."""
        return all_pages(LIST_OBSERVATIONS, limit, None, ripe=ripe)


def _target(prevents: FailureKind | FailureLike | int | None) -> str | int | None:
    if isinstance(prevents, FailureKind):
        return prevents.id
    return described(prevents) if isinstance(prevents, str | BaseException) else prevents
