"""The best agent rewrites the orchestrator's instructions; the memory says whether to keep them.

A rewrite is a lesson on trial. In each round half of the children, at random, are bred under it.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from random import Random
from statistics import fmean
from textwrap import shorten
from typing import Final, Literal, Protocol, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from colony.errors import NoReplyError
from colony.lessons.link import Link
from colony.lessons.teacher import NO_EFFECT_KNOWN, Effect, Fate
from colony.parts import Candidate, Child
from colony.populations.pareto import rank
from colony.prompts import render

FIRST_INSTRUCTIONS: Final = (
    "Work out why the better agents do better, and join their ideas in one design. Teams of "
    "agents, rounds of review, tools of your own and sharper prompts are all allowed."
)
#: Rounds after which a rewrite that is still unproven makes way for another.
PATIENCE: Final = 5
_FEWEST_WORDS, _MOST_CHARACTERS = 5, 1_500


@runtime_checkable
class Consultable(Protocol):
    """A task whose candidates can be asked for prose."""

    def consult(self, candidate: Candidate, request: str, key: str) -> str:
        """Raises NoReplyError if the candidate fails."""


class Rewrite(Struct, frozen=True):
    """A rewrite, as it stood at the end of a round."""

    number: int
    """The child after which it was proposed."""
    author: str
    text: str
    standing: Literal["on trial", "adopted", "rejected", "unproven", "unusable"] = "on trial"
    reason: str = "No round has ended yet."
    rounds: int = 0
    treated: tuple[int, int] = (0, 0)
    """Of the children bred under it: those that were bred well, and all."""
    control: tuple[int, int] = (0, 0)
    effect: Effect = NO_EFFECT_KNOWN


class OuterLoop:
    def __init__(self, task: Consultable, link: Link) -> None:
        self._task, self._link, self._settings = task, link, link.run.settings
        # A round ends with a batch, so no child is bred under instructions that have since gone.
        step = math.lcm(2, self._settings.concurrency)
        self._round = math.ceil(self._settings.inner / step) * step
        self._instructions = FIRST_INSTRUCTIONS
        self._challenger: Rewrite | None = None
        self._treated: set[int] = set()
        self._bred_well = Counter[bool]()  # in this round, by whether under the rewrite
        self._scores: dict[str, float] = {}
        self._tried: list[str] = []

    def instructions_for(self, number: int) -> str:
        if self._challenger and number in self._treated:
            return self._challenger.text
        return self._instructions

    def reflect(self, child: Child, members: Sequence[Child], crashes: Sequence[str]) -> None:
        self._scores |= {each.name: each.score for each in members}
        parents = [self._scores[name] for name in child.parents if name in self._scores]
        bar = fmean(parents) - 1e-9 if parents else -math.inf
        bred_well = child.status == "scored" and child.score >= bar
        self._bred_well[child.number in self._treated] += bred_well
        if child.number % self._round:
            return
        if self._challenger:
            self._conclude_round(self._challenger, child.number)
        if not self._challenger:
            propose = partial(self._propose, child.number, min(members, key=rank), crashes)
            rewrite = self._link.journal.once(f"rewrite/{child.number}/new", Rewrite, propose)
            self._challenger = rewrite if rewrite.standing == "on trial" else None
        coming = range(child.number + 1, child.number + 1 + self._round)
        rng = Random(f"{self._settings.seed} round {child.number}")
        self._treated = set(rng.sample(coming, self._round // 2))
        self._bred_well.clear()

    def finish(self) -> None:
        self._link.try_again_now()

    def _propose(self, number: int, author: Child, crashes: Sequence[str]) -> Rewrite:
        request = render(
            "rewrite",
            instructions=self._instructions,
            children=self._round,
            good=self._bred_well.total(),
            crashes=crashes,
            tried=self._tried[-3:],
        )
        try:
            reply = self._task.consult(author.candidate, request, f"rewrite/{number}")
        except NoReplyError as error:
            return Rewrite(number, author.name, "", "unusable", f"Its author failed: {error}")
        text = shorten(reply.replace("\0", " "), _MOST_CHARACTERS, placeholder="…")
        if len(text.split()) < _FEWEST_WORDS:
            return Rewrite(number, author.name, text, "unusable", "It is too short to instruct.")
        if text == self._instructions:
            return Rewrite(number, author.name, text, "unusable", "It changes nothing.")
        return Rewrite(number, author.name, text)

    def _conclude_round(self, rewrite: Rewrite, number: int) -> None:
        link, half = self._link, self._round // 2
        treated, control = (self._bred_well[True], half), (self._bred_well[False], half)
        # Metrics are never pooled, so a win over one text cannot count against another.
        incumbent = f"{self._settings.task}\n{self._instructions}"
        metric = f"bred_well_against_{hashlib.sha256(incumbent.encode()).hexdigest()[:12]}"
        record = partial(
            link.memory.record_trial,
            rewrite.text,
            treated=treated,
            control=control,
            metric=metric,
            goal="increase",
        )
        link.send(f"contest/{number}", lambda key: record(key=key))
        counted = replace(
            rewrite,
            rounds=rewrite.rounds + 1,
            treated=_added(rewrite.treated, treated),
            control=_added(rewrite.control, control),
        )
        judge = partial(self._judged, counted, metric)
        rewrite = link.journal.once(f"rewrite/{number}/judged", Rewrite, judge)
        self._challenger = rewrite if rewrite.standing == "on trial" else None
        if rewrite.standing == "adopted":
            self._instructions, self._tried = rewrite.text, []
        elif not self._challenger:
            self._tried.append(rewrite.text)

    def _judged(self, rewrite: Rewrite, metric: str) -> Rewrite:
        ask = partial(self._link.memory.should_act, metric=metric, strict=True)
        decision = self._link.attempt("contest", lambda _: ask(rewrite.text))
        fate = Fate("", "", None) if decision is None else Fate.of(decision)
        rewrite = replace(rewrite, reason=fate.reason, effect=fate.effect)
        if fate.action == "act":
            return replace(rewrite, standing="adopted")
        if fate.action in ("avoid", "inert"):
            return replace(rewrite, standing="rejected")
        return replace(rewrite, standing="unproven") if rewrite.rounds >= PATIENCE else rewrite


def _added(first: tuple[int, int], second: tuple[int, int]) -> tuple[int, int]:
    return first[0] + second[0], first[1] + second[1]
