"""Everything in a row but its measurements: the lesson, the model, and the conditions."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from lessonledger.wire.common import LessonText, Name, Note, ShortName

from ..results import ReadError, quoted
from ..tables.dates import Dates, iso
from ..tables.numbers import Numbers
from ..tables.table import Cell, Table, has_value
from ..text import fitting
from .conditions import read_conditions

Parser = Callable[[Cell], object]

_REQUIRED = ("lesson", "model")
# From the full-width letters of East Asian keyboards to ASCII.
_NARROWED = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def _words(wire_type: object, cell: Cell) -> str:
    return fitting(str(cell), wire_type)


def _one_of(choices: tuple[str, ...], cell: Cell) -> str:
    word = "_".join(str(cell).casefold().rstrip(".").replace("-", " ").split())
    if word not in choices:
        raise ValueError(f"is not known. Write {' or '.join(choices)}")
    return word


class Details:
    """The details of one table, by column. None stands for a cell that gives no value."""

    def __init__(self, table: Table, numbers: Numbers, defaults: Mapping[str, str]) -> None:
        self._table = table
        spellings = {"success", *map(str, set(table.columns.get("metric", ())))}
        self._metrics = {name: name for name in spellings if name.islower()}
        self.fields: dict[str, list[Any]] = {}
        """By the names that `NewTrial` has for them."""
        for name, parse in self._parsers(numbers).items():
            default = _default(name, parse, defaults)
            if name in table.columns:
                values = table.read(name, partial(_detail, name, parse, default))
            elif default is not None:
                values = [default] * len(table)
            elif name in _REQUIRED and table.places:
                raise ReadError(f"The table has no {name} column. Add one, or pass --{name}.")
            else:
                continue
            self.fields["text" if name == "lesson" else name] = values
        self.conditions = read_conditions(table)

    def conditions_by_row(self) -> Iterable[dict[str, Cell]]:
        """Rows with the same conditions share one dict."""

        @lru_cache(4096, typed=True)
        def as_dict(*values: Cell | None) -> dict[str, Cell]:
            return {n: v for n, v in zip(self.conditions, values, strict=True) if v is not None}

        if not self.conditions:
            return repeat({}, len(self._table))
        return map(as_dict, *self.conditions.values())

    def _parsers(self, numbers: Numbers) -> dict[str, Parser]:
        dates = Dates(set(self._table.columns.get("at", ())))
        return {
            "lesson": partial(_words, LessonText),
            **dict.fromkeys(("model", "agent", "dataset"), partial(_words, Name)),
            "metric": self._metric,
            "family": partial(_words, ShortName),
            "note": partial(_words, Note),
            "goal": partial(_one_of, ("increase", "decrease")),
            "verdict": partial(_one_of, ("helped", "hurt", "no_effect")),
            "shared_control": partial(numbers.count, least=1, most=10**6),
            "planned_share": numbers.share,
            "at": lambda cell: iso(dates.moment(cell)),
        }

    def _metric(self, cell: Cell) -> str:
        """In lower case if any row has it so, else as first spelt: a capital must not split it."""
        name = _words(ShortName, str(cell).translate(_NARROWED).rstrip(".").strip() or cell)
        return self._metrics.setdefault(name.casefold(), name)


def _default(name: str, parse: Parser, defaults: Mapping[str, str]) -> object:
    try:
        return parse(defaults[name]) if name in defaults else None
    except ValueError as problem:
        raise ReadError(f"--{name}: {quoted(defaults[name])} {problem}.") from None


def _detail(name: str, parse: Parser, default: object, cell: Cell) -> object:
    if has_value(cell):
        return parse(cell)
    if default is None and name in _REQUIRED:
        raise ValueError(f"gives no {name}. Fill it in, or pass --{name}")
    return default
