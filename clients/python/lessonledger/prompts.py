"""Lessons as a list for a prompt, each rule under its headings and lead-in."""

from collections.abc import Iterable, Iterator

from .wire.lessons import Lesson

HEADING = "\n\nLessons from earlier work:\n"

_Tree = dict[str | int, "_Tree | Lesson"]


def outline(lessons: Iterable[Lesson]) -> Iterator[tuple[tuple[str, ...], Lesson | None]]:
    """Group lessons under their headings and lead-ins, in order of first mention.

    It yields `(context, None)` where a context begins, then `(context, lesson)` for each lesson in
    it.
    """
    tree: _Tree = {}
    for index, lesson in enumerate(lessons):
        branch = tree
        for line in lesson.context:
            inner = branch.setdefault(line, {})
            assert isinstance(inner, dict)
            branch = inner
        branch[index] = lesson
    return _walk(tree, ())


def _walk(tree: _Tree, context: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Lesson | None]]:
    # Headings last, since in Markdown one governs all that follows it.
    for line, inner in sorted(tree.items(), key=lambda pair: str(pair[0]).startswith("# ")):
        if isinstance(inner, Lesson):
            yield context, inner
        else:
            yield (*context, str(line)), None
            yield from _walk(inner, (*context, str(line)))


def as_list(lessons: Iterable[Lesson]) -> str:
    """The lessons as a nested list. Real headings would govern all that follows in the prompt."""
    return "".join(item(lesson) if lesson else label(path) for path, lesson in outline(lessons))


def as_prompt(lessons: Iterable[Lesson]) -> str:
    items = as_list(lessons)
    return items and HEADING + items


def item(lesson: Lesson) -> str:
    lines = lesson.text.strip().splitlines()
    is_document = lesson.context or lesson.skill or "```" in lesson.text
    marker = "- " if lesson.number is None else f"{lesson.number}. "
    return _indented(marker, [x for x in lines if is_document or x.strip()], len(lesson.context))


def label(context: tuple[str, ...]) -> str:
    """The line that opens the innermost part of a context."""
    words = context[-1].removeprefix("# ")
    colon = ":" * (words != context[-1] and not words.endswith((":", "：", ".", "?", "!")))
    return _indented("- ", (words + colon).splitlines(), len(context) - 1)


def _indented(marker: str, lines: list[str], depth: int) -> str:
    """Later lines are indented, so that a lesson cannot end the list or pose as another."""
    margin, (first, *rest) = "  " * depth, lines or [""]
    later = (f"{margin}{' ' * len(marker)}{line}\n" if line.strip() else "\n" for line in rest)
    return f"{margin}{marker}{first}\n" + "".join(later)
