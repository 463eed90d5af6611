"""A child from two parents' words. It never sees their programs."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Final

from msgspec.structs import replace

from colony.breeders import Kit, RecentCrashes
from colony.breeders.merging import prose
from colony.breeders.merging.claims import Claims
from colony.breeders.merging.inheritance import inherit
from colony.chance import stream
from colony.models.replies import code_in
from colony.parallel import in_parallel
from colony.parts import Breeder, Candidate, Child, Mind, Order
from colony.populations.top_fifth import survivors_of
from colony.prompts import prompt

_MOST_WORDS: Final = 1_000


class Merging(Breeder):
    def __init__(self, kit: Kit) -> None:
        settings = kit.settings
        self.parent_count = {"merge": 2, "clone": 1, "none": 0}[settings.inheritance]
        self.litter = settings.population - survivors_of(settings.population)
        self._kit = kit
        self._examples = [seed.source for seed in kit.task.seeds().values()]
        tests_claims = settings.arm in ("pooled", "science")
        self._claims = Claims(kit.link(settings.project)) if tests_claims else None
        self._crashes = RecentCrashes()
        self._minds: dict[int, Mind] = {}
        self._parents: dict[int, Sequence[Child]] = {}

    def prepare(self, orders: Sequence[Order]) -> None:
        minds = in_parallel(self._inherited, orders, self._kit.settings.concurrency)
        self._minds, self._parents = {}, {order.number: order.parents for order in orders}
        for order, mind in zip(orders, minds, strict=True):
            told = self._claims.sift(order.number, mind.claims) if self._claims else mind.claims
            self._minds[order.number] = replace(mind, claims=told)

    def breed(self, order: Order) -> Candidate:
        kit, number, mind = self._kit, order.number, self._minds[order.number]
        example = stream(kit.settings.seed, "example", number).choice(self._examples)
        request = prompt(
            "solve",
            f"{kit.task.brief}\n\n{' '.join(mind.habits)}",
            language=kit.task.language,
            example=example,
            mind=mind,
            crashes=self._crashes.errors,
            lessons=order.briefing.prompt,
        )
        reply = kit.model.ask(f"solve/{number}", request)
        source = code_in(reply)
        return Candidate(source, mind=_after_work(mind, *prose.around_code(reply, source)))

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        self._crashes.note(child)
        if self._claims:
            self._claims.settle(child, self._parents[child.number])

    def finish(self) -> None:
        if self._claims:
            self._claims.finish()

    def _inherited(self, order: Order) -> Mind:
        rng = stream(self._kit.settings.seed, "mind", order.number)
        born = partial(inherit, self._kit, order.number, order.parents, rng)
        return self._kit.journal.once(f"inheritance/{order.number}", Mind, born)


def _after_work(mind: Mind, notes: str, report: str) -> Mind:
    """Claims are kept apart from all prose, so that one which is withheld cannot slip through."""
    (notes, early), (report, late) = prose.split_claims(notes), prose.split_claims(report)
    return replace(
        mind,
        working=prose.within(notes, _MOST_WORDS),
        report=prose.within(report or notes, _MOST_WORDS),
        claims=tuple(dict.fromkeys([*mind.claims, *early, *late])),
    )
