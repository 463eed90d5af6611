"""A child from two parents' words. It never sees their programs: language is the genome."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from random import Random
from textwrap import shorten
from typing import Final

from msgspec.structs import replace

from colony.breeders import Bench
from colony.breeders.merging import prose
from colony.breeders.merging.claims import Claims
from colony.breeders.merging.inheritance import inherit
from colony.loop import stream
from colony.models.replies import code_in
from colony.parallel import in_parallel
from colony.parts import Candidate, Child, Mind, Order
from colony.populations.top_fifth import survivors_of
from colony.prompts import prompt

_MOST_WORDS: Final = 1_000


class Merging:
    def __init__(self, bench: Bench) -> None:
        settings = bench.settings
        self.parent_count = {"merge": 2, "clone": 1, "none": 0}[settings.inheritance]
        self.litter = settings.population - survivors_of(settings.population)
        self._bench = bench
        self._examples = [seed.source for seed in bench.task.seeds().values()]
        self._claims = Claims(bench.link()) if settings.arm in ("pooled", "science") else None
        self._crashes: deque[str] = deque(maxlen=5)
        self._minds: dict[int, Mind] = {}
        self._parents: dict[int, Sequence[Child]] = {}

    def prepare(self, orders: Sequence[Order]) -> None:
        minds = in_parallel(self._inherited, orders, self._bench.settings.concurrency)
        self._minds, self._parents = {}, {order.number: order.parents for order in orders}
        for order, mind in zip(orders, minds, strict=True):
            told = self._claims.sift(order.number, mind.claims) if self._claims else mind.claims
            self._minds[order.number] = replace(mind, claims=told)

    def breed(self, order: Order) -> Candidate:
        bench, number, mind = self._bench, order.number, self._minds[order.number]
        example = stream(bench.settings.seed, "example", number).choice(self._examples)
        request = prompt(
            "solve",
            f"{bench.task.brief}\n\n{' '.join(mind.habits)}",
            language=bench.task.language,
            example=example,
            mind=mind,
            crashes=list(dict.fromkeys(self._crashes)),
            lessons=order.briefing.prompt,
        )
        reply = bench.model.ask(f"solve/{number}", request)
        source = code_in(reply)
        return Candidate(source, mind=_after_work(mind, *prose.around_code(reply, source)))

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        if child.evaluation.error is not None:
            self._crashes.append(shorten(child.evaluation.error, 300))
        if self._claims:
            self._claims.settle(child, self._parents[child.number])

    def finish(self) -> None:
        if self._claims:
            self._claims.finish()

    def _inherited(self, order: Order) -> Mind:
        rng = stream(self._bench.settings.seed, "mind", order.number)
        born = partial(inherit, self._bench, order.number, order.parents, rng)
        return self._bench.journal.once(f"inheritance/{order.number}", Mind, born)


def _after_work(mind: Mind, notes: str, report: str) -> Mind:
    """Claims are kept apart from all prose, so that one which is withheld cannot slip through."""
    (notes, early), (report, late) = prose.split_claims(notes), prose.split_claims(report)
    return replace(
        mind,
        working=prose.within(notes, _MOST_WORDS),
        report=prose.within(report or notes, _MOST_WORDS),
        claims=tuple(dict.fromkeys([*mind.claims, *early, *late])),
    )
