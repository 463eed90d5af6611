"""A simulated help desk. Its requests are real, and its lessons and outcomes are made up.

Most lessons are narrow and strong: they move one kind of request in sixteen by some thirty points.
"""

import json
from functools import cache

import numpy as np

from tests.shared_data import DATA

from .runs import Advice, Run

AUTHORS = {"good": (25, 0), "typical": (13, 7), "careless": (7, 14)}
"""How many of the 36 narrow lessons are true, and how many false. The others do nothing."""

_KINDS = 16
_ADVICE = """verify the case number; mention the usual waiting time; ask which branch they use
read the earlier messages; cite the relevant policy; note when they like to be contacted
attach the form; rule out a typing mistake; tell them who will follow up; skip the small talk
open the audit trail; raise a priority flag; describe the appeal route; send a text afterwards
work out the total for them; ask whether they are travelling; reassure them about safety
check for planned maintenance; offer a goodwill credit; find out what they have tried
spell out abbreviations; look for a duplicate record; give an example with round numbers
copy in a supervisor; ask for the exact error; suggest the web version; tell them it is common
set a reminder for Friday; explain the reason for the rule; test it in the sandbox
ask if anyone else has access; recommend a nearby office; summarise the history first
keep the line open while you check; state what is free; invite a rating at the end"""
_GENERAL = [
    "Greet the customer by name.",
    "Answer in short sentences.",
    "Reason it through before replying.",
    "Apologise once at most.",
    "Put the answer first and the background after.",
    "Do not promise what you cannot check.",
    "Number any instructions.",
    "Close with an offer of further help.",
]


@cache
def _requests():
    return json.loads((DATA / "requests" / "banking.json").read_text(encoding="utf-8"))


def help_desk(seed, author="typical", length=2000):
    """The tasks, and the lessons' texts, depend on the seed alone."""
    rng = np.random.default_rng([seed, 1])
    names = rng.choice(sorted(_requests()), _KINDS, replace=False).tolist()
    texts = [_requests()[name] for name in names]
    ease = [rng.normal(rng.normal(-0.2, 1), 1, len(each)) for each in texts]
    traffic = np.arange(1, _KINDS + 1) ** -0.5
    kinds = rng.choice(_KINDS, length, p=traffic / traffic.sum())
    picks = [(kind, rng.integers(len(texts[kind]))) for kind in kinds]

    advice = _ADVICE.replace("\n", "; ").split("; ")
    homes, lessons = rng.integers(_KINDS, size=len(advice)), []
    for number, (phrase, home) in enumerate(zip(rng.permutation(advice), homes, strict=True)):
        if number % 3:
            lessons.append(Advice(f"On {names[home]}, {phrase}."))
        else:  # it does not name its subject, but comes with the request that prompted it
            lessons.append(Advice(f"{phrase.capitalize()}.", str(rng.choice(texts[home]))))
    lessons += [Advice(str(text), any_task=True) for text in rng.permutation(_GENERAL)]
    luck = rng.random(length)

    true, false = AUTHORS[author]
    effects = np.hstack([_narrow(rng, homes, true, false), _general(rng, harms=false > 0)])
    return Run(
        seed,
        lessons,
        tasks=[texts[kind][pick] for kind, pick in picks],
        kinds=[names[kind] for kind in kinds],
        ease=np.array([ease[kind][pick] for kind, pick in picks]),
        effects=effects[kinds],
        clutter=0.02,
        luck=luck,
    )


def _narrow(rng, homes, true, false):
    """Effects by kind. Where any lesson is false, a third of the true ones mislead somewhere."""
    effects = np.zeros((_KINDS, len(homes)))
    for place, lesson in enumerate(rng.permutation(len(homes))[: true + false]):
        effects[homes[lesson], lesson] = rng.uniform(1, 2.5) * (1 if place < true else -1)
        if place < true and false and rng.random() < 1 / 3:
            effects[(homes[lesson] + rng.integers(1, _KINDS)) % _KINDS, lesson] = -1.5
    return effects


def _general(rng, harms):
    """One helps a little and one harms a little. Two help five kinds and harm five others."""
    effects = np.zeros((_KINDS, len(_GENERAL)))
    effects[:, 0], effects[:, 1] = 0.3, -0.3 * harms
    for lesson in (2, 3):
        effects[:, lesson] = rng.permutation(np.repeat([1.2, -1.2 * harms, 0], [5, 5, 6]))
    return effects
