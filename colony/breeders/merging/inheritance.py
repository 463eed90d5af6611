"""What a child starts life with."""

from collections.abc import Sequence
from random import Random
from typing import Final, Literal

from colony.breeders import Kit
from colony.breeders.merging import prose
from colony.errors import NoReplyError
from colony.parts import Child, Mind
from colony.prompts import prompt

_HABITS: Final = (
    "You are orderly, and check each step before you take the next.",
    "You cut corners wherever the rules allow it.",
    "You write every operation out by hand.",
    "You hunt for work that is done twice.",
    "You distrust the usual method, and try its opposite first.",
    "You borrow from other fields.",
    "You prefer the smallest program that could work.",
    "You start from the ways in which an attempt could fail.",
)
#: The lines of long-term memory, and the words of working memory, that each parent hands down.
_MEMORY_LINES: Final = 6
_WORKING_WORDS: Final = 60


def founder(name: str) -> Mind:
    return Mind(habits=tuple(Random(name).sample(_HABITS, 2)))


def mind_of(parent: Child) -> Mind:
    return parent.candidate.mind or founder(parent.name)


def inherit(kit: Kit, number: int, parents: Sequence[Child], rng: Random) -> Mind:
    """Its `claims` are all that were handed down, before any is withheld."""
    if kit.settings.inheritance == "none":
        return founder(f"{kit.settings.seed} {number}")
    minds = [mind_of(parent) for parent in parents]
    origin, text = _knowledge(kit, number, parents)
    inheritance, claims = _budgeted(text, kit.settings.words)
    habits = minds[0].habits if len(minds) == 1 else [rng.choice(each.habits) for each in minds]
    return Mind(
        habits=tuple(dict.fromkeys(habits)),
        origin=origin,
        inheritance=inheritance,
        claims=claims,
        working="\n".join(
            prose.in_turn(prose.within(each.working, _WORKING_WORDS) for each in minds)
        ),
        long_term="\n".join(dict.fromkeys(line for each in parents for line in _slice(each))),
        ancestry=tuple((parent.name, parent.score) for parent in parents),
    )


def _knowledge(
    kit: Kit, number: int, parents: Sequence[Child]
) -> tuple[Literal["synthesis", "key sentences", "copy"], str]:
    minds = [mind_of(parent) for parent in parents]
    claims = prose.claim_lines(prose.in_turn(*(each.claims for each in minds)))
    if len(minds) == 1:
        return "copy", "\n".join([*claims, minds[0].report, minds[0].inheritance])
    request = prompt(
        "synthesise",
        kit.task.brief,
        language=kit.task.language,
        parents=list(zip(parents, minds, strict=True)),
        words=kit.settings.words,
        most_claims=prose.MOST_CLAIMS,
    )
    try:
        if synthesis := kit.model.ask(f"synthesise/{number}", request):
            return "synthesis", synthesis
    except NoReplyError:
        pass
    keys = (prose.key_sentences(f"{each.report}\n{each.inheritance}") for each in minds)
    return "key sentences", "\n".join([*claims, *prose.in_turn(*keys)])


def _budgeted(text: str, words: int) -> tuple[str, tuple[str, ...]]:
    """Fits an inheritance to the word limit. Claims may take half of it, and are never cut."""
    rest, claims = prose.split_claims(text)
    while (spent := len(" ".join(claims).split())) > words // 2:
        claims = claims[:-1]
    return prose.within("\n".join(dict.fromkeys(rest.splitlines())), words - spent), claims


def _slice(parent: Child) -> list[str]:
    """The end of its long-term memory, which closes with how its own attempt went."""
    mind = mind_of(parent)
    gist = prose.within(" ".join(prose.key_sentences(mind.report)[:1] or mind.report.split()), 25)
    board = f" on the {parent.evaluation.board} board" if parent.evaluation.board else ""
    entry = f"- {parent.name} scored {parent.score:.4g}{board}. {gist}".strip()
    return [*mind.long_term.splitlines(), entry][-_MEMORY_LINES:]
