"""What a measurement yields, and how that is shown and put on the page."""

import re
from typing import NamedTuple

UNMEASURED = "not measured"
TARGET_COLUMNS = ("What", "Ours", "Beside", "Ratio", "Target")


class Table(NamedTuple):
    name: str
    """The name in its markers on the page."""
    header: list[str]
    rows: list[list[str]]

    def __str__(self):
        return "\n".join(map(row, [self.header, ["---"] * len(self.header), *self.rows]))


class Target(NamedTuple):
    """A row of a part's table of targets."""

    what: str
    ours: str = ""
    beside: str = ""
    ratio: str = ""
    target: str = ""


def within(what, ours, floor_name, floor, limit=None, unit="ms"):
    """Ours should cost at most `limit` times the floor."""
    ratio = ours / floor
    judged = _judged(f"≤{limit:g}x", ratio <= limit) if limit else ""
    return Target(what, *_sides(ours, floor_name, floor, unit), f"{figure(ratio)}x", judged)


def ahead(what, ours, peer_name, peer, *goals, unit="ms"):
    """Ours should be faster than the peer by each of the `goals`."""
    ratio = peer / ours
    judged = ", ".join(_judged(f"≥{goal:g}x", ratio >= goal) for goal in goals)
    return Target(what, *_sides(ours, peer_name, peer, unit), f"{figure(ratio)}x as fast", judged)


def under(what, ours, limit, unit):
    return Target(what, f"{figure(ours)} {unit}", target=_judged(f"<{limit:,}", ours < limit))


def figure(number):
    """To about three significant figures."""
    return f"{number:,.{sum(number < bound for bound in (100, 10, 0.1))}f}"


def ratio(ours, floor):
    times = ours / floor
    return f"{times:,.{0 if times >= 10 else 1}f}"


def shown(result, show):
    """None stands for a result that could not be measured."""
    return UNMEASURED if result is None else show(result)


def row(cells):
    return f"| {' | '.join(cells)} |"


def put_section(page, name, text):
    """The page, with `text` between the markers `<!-- name -->` and `<!-- /name -->`."""
    found = re.search(rf"<!-- {name} -->\n(.*?)<!-- /{name} -->", page, re.DOTALL)
    assert found, f"The page has no markers for {name!r}"
    return f"{page[: found.start(1)]}{text}\n{page[found.end(1) :]}"


def _sides(ours, other_name, other, unit):
    return f"{figure(ours)} {unit}", f"{other_name}: {figure(other)}"


def _judged(target, met):
    return f"{target} {'met' if met else '**missed**'}"
