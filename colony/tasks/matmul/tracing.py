"""Running a candidate on symbols, to get the list of the operations that it performs."""

import ast
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from colony.errors import CrashError
from colony.monty import check_source, run_python

MOST_STEPS: Final = 5_000
_SYMBOLS: Final = (Path(__file__).parent / "symbols.py.txt").read_text("utf-8")
#: Built-in functions that ask whether the items of their argument are true, or ordered.
_JUDGES: Final = frozenset({"any", "all", "max", "min", "sorted"})

Step = tuple[Literal["number", "+", "-", "*", "/"], int | float, int]
"""Places 0 to 15 are the entries of A, 16 to 31 those of B, and each step fills the next."""


class Trace(Struct, frozen=True):
    steps: Annotated[list[Step], Meta(max_length=MOST_STEPS)]
    answer: list[list[int]]
    refusals: list[str]


def trace(source: str) -> Trace:
    noted = run_python(_SYMBOLS, _guarded(source), "_trace(multiply)", seconds=1.0, megabytes=32)
    try:
        found = msgspec.convert(noted, Trace)
    except msgspec.ValidationError:
        raise CrashError(f"Refused: it is not a list of at most {MOST_STEPS:,} steps") from None
    if found.refusals:
        raise CrashError(f"Refused: {found.refusals[0][:200]}")
    return found


def _guarded(source: str) -> str:
    """Adds a check to each truth test, since Monty takes any object for true without asking it."""
    check_source(source)
    try:
        tree = ast.parse(source)
        for node in list(ast.walk(tree)):
            _guard(node)
        return ast.unparse(tree)
    except (SyntaxError, ValueError) as error:
        raise CrashError(f"SyntaxError: {error}") from None
    except (RecursionError, MemoryError):
        raise CrashError("The program is nested too deeply") from None


def _guard(node: ast.AST) -> None:
    match node:
        case ast.If() | ast.While() | ast.IfExp() | ast.Assert():
            node.test = _plain(node.test)
        case ast.comprehension():
            node.ifs = [_plain(test) for test in node.ifs]
        case ast.BoolOp():
            node.values[:-1] = map(_plain, node.values[:-1])
        case ast.UnaryOp(op=ast.Not()):
            node.operand = _plain(node.operand)
        case ast.Compare() if not isinstance(node.ops[0], ast.Is | ast.IsNot):
            node.left, *node.comparators = map(_plain, [node.left, *node.comparators])
        case ast.Call(func=ast.Name(id="bool"), args=[value]):
            node.args = [_plain(value)]
        case ast.Call(func=ast.Name(id=name), args=[items]) if name in _JUDGES:
            node.args = [_call("map", ast.Name("_plain"), items)]
        case ast.Call(func=ast.Name(id="filter"), args=[ast.Constant(None) as test, items]):
            node.args = [test, _call("map", ast.Name("_plain"), items)]


def _plain(value: ast.expr) -> ast.expr:
    return _call("_plain", value)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])
