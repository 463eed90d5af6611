"""SQLAlchemy Core statements, compiled once and run straight on the driver's cursor.

`Connection.execute` costs ten times what SQLite takes to answer a lookup, and a write makes
about a dozen. The tables use only types that need no conversion on the way in or out.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple, cast

import msgspec
from sqlalchemy import (
    Boolean,
    ColumnElement,
    Dialect,
    Insert,
    Integer,
    ReturnsRows,
    Table,
    bindparam,
)
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.util import find_tables

Row = tuple[Any, ...]


tick = itertools.count().__next__
"""A counter that orders moments within this process. A clock could give two the same time."""


class Compiled(NamedTuple):
    sql: str
    values: Callable[[Mapping[str, Any]], Row]
    """Puts named parameters in the statement's order, along with its constants."""


class Statement:
    def __init__(self, clause: ReturnsRows, suffix: str = "", *, flushes: bool = True) -> None:
        """With `flushes` off, the statement may miss rows that its own transaction has added."""
        self._flushes = flushes
        self._clause = clause
        self._suffix = suffix
        self._compiled: dict[str, Compiled] = {}

    @cached_property
    def tables(self) -> frozenset[object]:
        return frozenset(find_tables(self._clause, include_crud=True) if self._flushes else ())

    @cached_property
    def appends_to(self) -> Table | None:
        """The table, if this does nothing but insert whole rows."""
        clause = self._clause
        return (
            cast("Table", clause.table) if isinstance(clause, Insert) and not self._suffix else None
        )

    def compiled(self, dialect: Dialect) -> Compiled:
        if dialect.name not in self._compiled:
            compiled = self._clause.compile(dialect=dialect)
            constants = {k: v for k, v in (compiled.params or {}).items() if v is not None}
            values = _picker(compiled.positiontup or [], constants)
            self._compiled[dialect.name] = Compiled(compiled.string + self._suffix, values)
        return self._compiled[dialect.name]


def _picker(names: list[str], constants: dict[str, Any]) -> Callable[[Mapping[str, Any]], Row]:
    if len(names) > 1 and not constants:
        return itemgetter(*names)
    return lambda given: tuple([constants[n] if n in constants else given[n] for n in names])


def upsert(table: Table, *changing: str) -> Statement:
    """Insert a row, or set these columns of the one with its key. The same in both dialects."""
    key = ", ".join(column.name for column in table.primary_key)
    changes = ", ".join(f"{name} = excluded.{name}" for name in changing)
    return Statement(Insert(table), f" ON CONFLICT ({key}) DO UPDATE SET {changes}")


def matching(table: Table, *columns: str) -> list[ColumnElement[bool]]:
    """Each of these columns equals the parameter of the same name."""
    return [table.c[name] == bindparam(name) for name in columns]


class Among(FunctionElement[bool]):
    """A column is in a list, passed by `listed` as one parameter so that the SQL is fixed."""

    type = Boolean()
    inherit_cache = True

    def __init__(self, column: ColumnElement[Any], parameter: str) -> None:
        super().__init__(column, bindparam(parameter))

    def self_group(self, against: object = None) -> "Among":
        return self  # otherwise SQLite gets "... = 1", which hides the test from its planner


@compiles(Among)
def _compile_among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    kind = "::bigint" if isinstance(next(iter(element.clauses)).type, Integer) else ""
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text({values}::json){kind}))"


def listed(values: Iterable[str] | Iterable[int]) -> str:
    return msgspec.json.encode(list(values)).decode()


class Session:
    """One transaction. Rows that are added go out in bulk, before anything reads their table."""

    def __init__(self, cursor: DBAPICursor, dialect: Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self._pending: dict[Statement, list[Row]] = {}
        self.began = tick()

    def add(self, statement: Statement, row: Mapping[str, Any] | Row) -> None:
        """A tuple is in the order of the table's columns."""
        if not isinstance(row, tuple):
            row = statement.compiled(self._dialect).values(row)
        try:
            self._pending[statement].append(row)
        except KeyError:
            self._pending[statement] = [row]

    def execute(self, statement: Statement, **parameters: Any) -> None:
        if self._pending:
            for waiting in [each for each in self._pending if each.tables & statement.tables]:
                self._send(waiting, self._pending.pop(waiting))
        sql, values = statement.compiled(self._dialect)
        self._cursor.execute(sql, values(parameters))

    def rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        self.execute(statement, **parameters)
        return self._cursor.fetchall()  # type: ignore[return-value]

    def first(self, statement: Statement, **parameters: Any) -> Row | None:
        rows = self.rows(statement, **parameters)
        return rows[0] if rows else None

    def command(self, sql: str) -> None:
        self._cursor.execute(sql)

    def value(self, sql: str) -> Any:
        self._cursor.execute(sql)
        return self._cursor.fetchall()[0][0]

    def flush(self) -> None:
        pending, self._pending = self._pending, {}
        for statement, rows in pending.items():
            self._send(statement, rows)

    def commit(self) -> None:
        self.flush()
        self.command("COMMIT")

    def _send(self, statement: Statement, rows: list[Row]) -> None:
        self._cursor.executemany(statement.compiled(self._dialect).sql, rows)
