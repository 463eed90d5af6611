"""What a measurement yields, and how that is shown and put on the page."""

import re
from typing import NamedTuple

UNMEASURED = "not measured"
TARGET_COLUMNS = ("Part", "What", "Ours", "Beside", "Ratio", "Target", "Result")


class Table(NamedTuple):
    name: str
    """The name in its markers on the page."""
    header: list[str]
    rows: list[list[str]]

    def __str__(self):
        return "\n".join(map(row, [self.header, ["---"] * len(self.header), *self.rows]))


class Target(NamedTuple):
    """A row of the table of targets."""

    what: str
    ours: str = ""
    beside: str = ""
    ratio: str = ""
    target: str = ""
    result: str = ""


def within(what, ours, floor_name, floor, limit=None, unit="ms"):
    """Ours should cost at most `limit` times the floor."""
    ratio = ours / floor
    judged = (f"≤ {limit:g}x", _verdict(ratio <= limit)) if limit else ()
    return Target(what, *_sides(ours, floor_name, floor, unit), f"{figure(ratio)}x", *judged)


def ahead(what, ours, peer_name, peer, *goals, unit="ms"):
    """Ours should be faster than the peer by each of the `goals`."""
    ratio = peer / ours
    return Target(
        what,
        *_sides(ours, peer_name, peer, unit),
        f"{figure(ratio)}x as fast",
        ", ".join(f"≥ {goal:g}x" for goal in goals),
        ", ".join(_verdict(ratio >= goal) for goal in goals),
    )


def under(what, ours, limit, unit):
    return Target(
        what, f"{figure(ours)} {unit}", target=f"< {limit:,} {unit}", result=_verdict(ours < limit)
    )


def figure(number):
    """To about three significant figures."""
    return f"{number:,.{sum(number < bound for bound in (100, 10, 0.1))}f}"


def ratio(ours, floor):
    times = ours / floor
    return f"{times:,.{0 if times >= 10 else 1}f}"


def side_by_side(results, show):
    """One cell with a result for each database. None stands for one that was not measured."""
    return " / ".join(UNMEASURED if each is None else show(each) for each in results)


def row(cells):
    return f"| {' | '.join(cells)} |"


def put_section(page, name, text):
    """The page, with `text` between the markers `<!-- name -->` and `<!-- /name -->`."""
    start, end = _between_markers(page, name).span(1)
    return f"{page[:start]}{text}\n{page[end:]}"


def put_targets(page, part, targets, order):
    """The page, with new rows for one part. Those of the other parts in `order` stay."""
    lines = _between_markers(page, "targets")[1].splitlines()[2:]
    old = [line[2:-2].split(" | ") for line in lines]
    rows = [each for each in old if each[0] != part and each[0] in order]
    rows += [[part, *target] for target in targets]
    rows.sort(key=lambda each: order.index(each[0]))
    return put_section(page, "targets", Table("targets", TARGET_COLUMNS, rows))


def _between_markers(page, name):
    found = re.search(rf"<!-- {name} -->\n(.*?)<!-- /{name} -->", page, re.DOTALL)
    assert found, f"The page has no markers for {name!r}"
    return found


def _sides(ours, other_name, other, unit):
    return f"{figure(ours)} {unit}", f"{other_name}: {figure(other)}"


def _verdict(met):
    return "met" if met else "**missed**"
