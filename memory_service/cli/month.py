"""The demo's second part: a simulated month at a shop's help desk, for the dashboard to show.

Every write has a fixed key, so a demo that was interrupted goes on where it stopped.
"""

import math
import random
from collections.abc import Iterable
from contextvars import copy_context
from typing import NamedTuple

from lessonledger import Memory
from memory_service.ledger.log import now, simulated_time
from memory_service.transfer.progress import progress_bar

MODEL = "simulated-assistant"

_DAYS = 30
_HOLDOUT = 0.1


class _Kind(NamedTuple):
    ease: float
    """The log-odds of success with no lessons."""
    failure: str
    requests: list[str]


_KINDS = {
    "refund": _Kind(
        -2.0,
        "The refund was quoted without the restocking fee.",
        [
            "How much will I get as a refund?",
            "I want a refund for the kettle.",
            "My refund is too small.",
        ],
    ),
    "delivery": _Kind(
        -1.6,
        "It promised a delivery date that the carrier does not show.",
        [
            "When is the parcel delivery due?",
            "My parcel delivery is late.",
            "Tracking says my parcel is stuck.",
        ],
    ),
    "password": _Kind(
        0.0,
        "It sent the reset link to an old address.",
        [
            "I forgot my password.",
            "The password reset link has expired.",
            "My password no longer lets me log in.",
        ],
    ),
    "invoice": _Kind(
        -1.4,
        "The invoice lacked the buyer's VAT number.",
        [
            "Please send a VAT invoice.",
            "The VAT on my invoice is wrong.",
            "I need an invoice for my company.",
        ],
    ),
    "warranty": _Kind(
        -0.9,
        "It asked for a receipt that the customer had already sent.",
        [
            "Is my lamp still under warranty?",
            "I want a warranty repair.",
            "How long is the warranty on headphones?",
        ],
    ),
    "discount": _Kind(
        -0.4,
        "It offered a discount code that had run out.",
        [
            "My discount code does not work.",
            "Can I use two discount codes?",
            "Is there a student discount?",
        ],
    ),
}
_HARMFUL_PIN = "Offer a voucher before anything else."
# What each lesson really does, in log-odds, by kind of request. "" stands for every kind.
_LESSONS = {
    "For a refund, subtract the restocking fee before you quote a sum.": {"refund": 3.0},
    "For a late parcel, read the carrier's tracking page before you give a date.": {
        "delivery": 2.6
    },
    "Put the buyer's VAT number on every invoice.": {"invoice": 1.6},
    "For a password reset, ask three security questions first.": {"password": -2.2},
    "If a discount code fails, make up a new one.": {"discount": -1.2},
    "For a warranty claim, ask when the fault began.": {},
}
_GENERAL = {
    "Look up the customer's order before you answer.": {"": 1.3},
    "Keep every reply under forty words.": {"password": 1.0, "warranty": -2.2, "invoice": -1.2},
    "Apologise at the start of every reply.": {"": -1.0},
    "Tell yourself that you are a world-class agent.": {},
}


def play(memory: Memory, tasks: int) -> None:
    if not any(lesson.awaits_approval for lesson in memory.lessons()):  # which is its last write
        copy_context().run(_work, memory.using(agent="help-desk", model=MODEL), tasks)


def _work(memory: Memory, tasks: int) -> None:
    luck, month = random.Random(1), _DAYS * 86_400 * 10**6
    start, lead = now() - month, memory.using(agent="lead")
    simulated_time.set(start)
    lead.correct("holdout", "To see whether the lessons help.", share=_HOLDOUT, key="demo/holdout")
    lead.declare_metric("success", "increase", window=_DAYS * 86_400)
    for text in (*_LESSONS, *_GENERAL):
        cured = [kind for kind, effect in _LESSONS.get(text, {}).items() if effect > 0]
        prevents = _KINDS[cured[0]].failure if cured else None
        memory.remember(text, any_task=text in _GENERAL, prevents=prevents, key=f"demo/{text}")
    with progress_bar("Simulating a month", tasks, "tasks") as bar:
        for number in range(tasks):
            simulated_time.set(start + month * number // tasks)
            _answer(memory, luck, f"demo/task/{number}")
            bar.update()
    if not memory.audits():
        _audit(lead.using(model="simulated-small"), runs=max(tasks // 3, 20))
    lead.record_trial(_HARMFUL_PIN, treated=(88, 200), control=(124, 200), key="demo/voucher")
    lead.correct("pin", "Marketing asks for it.", lesson=_HARMFUL_PIN, key="demo/pin")
    memory.remember("Never apologise at the start of a reply.", any_task=True, key="demo/opposite")
    lead.require_approval("Agents now write their own lessons.")
    memory.remember(
        "For a warranty claim, look for the receipt in the ticket first.", key="demo/new"
    )


def _answer(memory: Memory, luck: random.Random, key: str) -> None:
    (name,) = luck.choices(list(_KINDS), range(len(_KINDS) + 3, 3, -1))
    kind, draw = _KINDS[name], luck.random()
    episode = memory.episode(luck.choice(kind.requests), key=key)
    effects = _LESSONS | _GENERAL
    given = [effects.get(lesson.text, {}) for lesson in episode.lessons]
    passed = draw < _rate(name, given)
    failure = None if passed else kind.failure
    memory.report_outcome(passed, episode=episode.id, failure=failure, key=f"{key}/outcome")


def _audit(memory: Memory, runs: int) -> None:
    """The general rules, on a fixed set of tasks and a smaller model that may replace the first."""
    luck = random.Random(2)
    tasks = {request: name for name, kind in _KINDS.items() for request in kind.requests}

    def run(task: str, prompt: str) -> bool:
        name, given = tasks[task], (each for text, each in _GENERAL.items() if text in prompt)
        return luck.random() < _rate(name, given, boost=1.5)

    memory.audit(list(tasks), run, lessons=list(_GENERAL), budget=runs, name="House rules", seed=1)


def _rate(kind: str, given: Iterable[dict[str, float]], boost: float = 1) -> float:
    effect = sum(each.get(kind, each.get("", 0)) for each in given)
    return 1 / (1 + math.exp(-_KINDS[kind].ease - boost * effect))
