"""Which column is which, by the user's word, by our names, or by those of other tools."""

import re
from collections.abc import Collection, Iterable, Sequence

from ..results import ReadError, quoted
from . import columns

_PARTS = ("task", "variant", "score")

# R's meta, then metafor, then RevMan 5 and RevMan Web.
_ELSEWHERE = {
    "treated_count": "evente ee ai tpos events1 experimentalcases experimentalevents treatedevents",
    "control_count": "eventc ec ci cpos events2 controlcases controlevents",
    "treated_total": "ne n1i total1 experimentaln experimentaltotal",
    "control_total": "nc n2i total2",
    "treated_mean": "meane me m1i mean1 experimentalmean",
    "control_mean": "meanc mc m2i mean2",
    "treated_sd": "sde se sd1i sd1 experimentalsd",
    "control_sd": "sdc sc sd2i sd2",
    "treated_noes": "bi tneg",
    "control_noes": "di cneg",
}
_SCORES = (
    *("passed", "pass", "success", "correct", "iscorrect", "resolved", "solved"),
    *("score", "reward", "accuracy", "acc", "outcome", "result", "grade", "value", "status"),
)
_VARIANTS = ("variant", "arm", "treated")
_MAYBE_VARIANTS = ("condition", "group", "config", "setting", "method", "version", "prompt")

TASK = re.compile(
    r"(task|item|question|problem|instance|example|case|test|testcase|doc|scenario|puzzle|exercise)"
    r"(id|name|idx|index|no|number)?|sampleid"
)
MAYBE_TASK = re.compile(r"id|idx|index|name|sample|input|query|text|prompt|promptid")


def bare(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", name)


class Naming:
    """`mapped` pairs our names with the file's. `metric` picks the score that is named after it."""

    def __init__(self, mapped: Iterable[tuple[str, str]] = (), metric: str = "") -> None:
        self._metric = columns.column_name(metric)
        self._renamed: dict[str, str] = {}
        self._parts: dict[str, list[str]] = {}
        for ours, theirs in mapped:
            name, source = columns.column_name(ours), columns.column_name(theirs)
            if name in _PARTS:
                self._parts.setdefault(name, []).append(source)
            elif name in columns.MEASUREMENTS | columns.DETAILS:
                self._renamed[source] = name
            else:
                known = ", ".join([*_PARTS, *sorted(columns.MEASUREMENTS | columns.DETAILS)])
                raise ReadError(f"--column: {quoted(ours)} is not one of ours, which are {known}.")

    @property
    def tasks(self) -> list[str] | None:
        """The columns that the user said name a task, which may be none at all."""
        given = self._parts.get("task")
        return None if given is None else list(filter(None, given))

    @property
    def names_more_than_the_score(self) -> bool:
        return bool(self._renamed or self._parts.keys() - {"score"})

    def names(self, headings: Iterable[str]) -> list[str]:
        taken = self._renamed.values()
        names = [
            self._renamed.get(name, f"other_{name}" if name in taken else name)
            for name in map(columns.column_name, headings)
        ]
        # Beside a whole set of our own columns, a "ci" or an "se" is just a condition.
        if columns.layouts_in(names) in ([], [columns.PER_TASK]):
            translated = _translated(names)
            if columns.layouts_in(translated) not in ([], [columns.PER_TASK]):
                return translated
        return names

    def is_whole(self, names: Collection[str]) -> bool:
        """Whether a table with these columns can be read."""
        return bool(columns.layouts_in(names)) or self.is_long(names)

    def is_long(self, names: Collection[str]) -> bool:
        """Whether each row is one run of one task, with its score."""
        if columns.layouts_in(names) or not self.score(names):
            return False
        named = any(TASK.fullmatch(n) or MAYBE_TASK.fullmatch(n) for n in map(bare, names))
        return named or any(name in names for name in self.tasks or ()) or bool(self.variant(names))

    def score(self, names: Collection[str]) -> str | None:
        return self._first("score", names, (self._metric, *_SCORES))

    def chosen_score(self, names: Collection[str]) -> str | None:
        """Among an eval tool's scorers: the one that the user asked for, if any."""
        self._check(self._parts.get("score", ()), names, "score")
        return self._first("score", names, (self._metric,))

    def variant(self, names: Collection[str], *, surely: bool = False) -> str | None:
        return self._first("variant", names, _VARIANTS if surely else _VARIANTS + _MAYBE_VARIANTS)

    def check(self, headings: Collection[str]) -> None:
        """Refuse a `--column` that names nothing, which would otherwise pass unnoticed."""
        given = (name for names in self._parts.values() for name in names if name)
        self._check([*self._renamed, *given], headings, "column")

    def _check(self, wanted: Iterable[str], found: Collection[str], noun: str) -> None:
        for name in set(wanted).difference(map(columns.column_name, found)):
            raise ReadError(f"--column: there is no {noun} {quoted(name)}, only {listed(found)}.")

    def _first(self, part: str, names: Collection[str], usual: Sequence[str]) -> str | None:
        found = {bare(columns.column_name(name)): name for name in names if name}
        wanted = map(bare, self._parts.get(part, usual))
        return next((found[name] for name in wanted if name in found), None)


def listed(names: Iterable[object], most: int = 20) -> str:
    shown = [quoted(name) for name in names if name != ""]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def _translated(names: list[str]) -> list[str]:
    places = {bare(name): place for place, name in enumerate(names)}
    translated = names.copy()
    for ours, theirs in _ELSEWHERE.items():
        place = next((places[name] for name in theirs.split() if name in places), None)
        is_needless = ours.endswith("_noes") and ours.replace("noes", "total") in translated
        if place is not None and ours not in names and not is_needless:
            translated[place] = ours
    return translated
