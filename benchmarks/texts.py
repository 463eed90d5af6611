"""Simulated lessons and queries. None is used twice, so no cache can answer for an encoder."""

import random
from itertools import product

_ACTIONS = "validate compress archive encrypt sort count refresh inspect label merge copy sign"
_THINGS = (
    "invoice snapshot manifest payload ticket schedule certificate transcript ledger playlist "
    "thumbnail contract receipt roster waypoint changelog survey coupon itinerary blueprint "
    "recipe prescription forecast lease shipment transcription ballot catalogue timesheet map"
)
_KINDS = "stale shared nightly draft foreign urgent largest oldest private signed weekly missing"
_CASES = [
    "before the release goes out",
    "when the queue backs up",
    "if a customer complains",
    "after the cache has been cleared",
    "while the enemy is reloading",
    "once the audit is finished",
    "when the network is slow",
    "before you answer the user",
    "if the tests start to fail",
    "after a supplier changes its prices",
    "when memory runs low",
    "before the shop opens",
    "if the sensor stops reporting",
    "while the database is migrating",
    "after the password expires",
    "when two editors disagree",
    "before the patient is discharged",
    "if the parcel is returned",
    "once the votes are counted",
    "when the battery is nearly flat",
    "after the match ends",
    "if the translation looks wrong",
    "before the flight is booked",
    "when the browser hangs",
    "while the oven heats up",
]
_CAUSES = [
    "The answer ignored the customer's deadline.",
    "The tool was called with a wrong argument.",
    "The reply was far too long and repeated itself.",
    "The agent never checked its permissions.",
    "The totals did not add up.",
    "The work was abandoned after a timeout.",
]


def _shuffled(template):
    parts = list(product(_ACTIONS.split(), _KINDS.split(), _THINGS.split(), _CASES))
    random.Random(template).shuffle(parts)
    return (template.format(*each).capitalize() for each in parts)


def lessons():
    return _shuffled("{} the {} {} {}.")


def queries():
    return _shuffled("should we {} a {} {} {}?")


def failures():
    """Comments on failed tasks. They fall into about as many kinds as there are causes."""
    causes = random.Random("failures")
    return (f"{causes.choice(_CAUSES)} {text}" for text in _shuffled("tried to {} the {} {} {}."))
