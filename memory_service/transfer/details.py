"""Everything in a row but its measurements: the lesson, the model, and the conditions."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from lessonledger.wire.common import LessonText, Name, Note, ShortName
from memory_service.transfer import columns
from memory_service.transfer.conditions import condition_value, respell_dates
from memory_service.transfer.dates import Dates, iso
from memory_service.transfer.items import Body, ReadError, quoted
from memory_service.transfer.numbers import Numbers
from memory_service.transfer.table import Cell, Row, Table
from memory_service.transfer.text import fitting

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
    """Reads the details of one table's rows. A default stands in for an empty or missing cell."""

    def __init__(self, table: Table, numbers: Numbers, defaults: Mapping[str, str]) -> None:
        self._metrics = {"success": "success"}
        dates = Dates(table.column("at"))
        self._parsers: dict[str, Callable[[Cell], object]] = {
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
        self._defaults = {name: self._default(name, value) for name, value in defaults.items()}
        # A column repeats a few values many times.
        self._columns = {
            name: lru_cache(1024, typed=True)(parse)
            for name, parse in self._parsers.items()
            if name in table.names
        }
        self._condition = partial(condition_value, separator=table.separator)
        measured = {name for layout in columns.layouts_in(table.names) for name in layout}
        self.condition_names = [
            name for name in table.names if name not in columns.DETAILS and name not in measured
        ]
        for name in self.condition_names:
            respell_dates(table, name)
        for name in _REQUIRED:
            if name not in table.names and name not in defaults:
                raise ReadError(f"The table has no {name} column. Add one, or pass --{name}.")

    def _default(self, name: str, value: str) -> object:
        try:
            return self._parsers[name](value)
        except ValueError as problem:
            raise ReadError(f"--{name}: {quoted(value)} {problem}.") from None

    def _metric(self, cell: Cell) -> str:
        """As first spelt: a capital that a spreadsheet added must not split the evidence."""
        name = _words(ShortName, str(cell).translate(_NARROWED).rstrip(".") or cell)
        return self._metrics.setdefault(name.casefold(), name)

    def fields(self, row: Row) -> Body:
        body = self._defaults | {
            name: row.read(name, parse) for name, parse in self._columns.items() if row.has(name)
        }
        for name in _REQUIRED:
            if name not in body:
                raise row.error(name, f"gives no {name}. Fill it in, or pass --{name}")
        return {"text": body.pop("lesson"), **body}

    def conditions(self, row: Row) -> dict[str, Cell]:
        cells = {name: row.cells[name] for name in self.condition_names if name in row.cells}
        cells |= row.conditions
        return {name: self._condition(cells[name]) for name in sorted(cells)}
