"""Each way to reach a store, behind one small protocol: see `Interface`."""

from .base import Site
from .command_line import CommandLine
from .mcp import Mcp
from .python import Async, Embedded, Http
from .typescript import TypeScript

INTERFACES = {
    "Embedded": Embedded,
    "HTTP": Http,
    "Async": Async,
    "Command line": CommandLine,
    "MCP": Mcp,
    "TypeScript": TypeScript,
}

__all__ = ["INTERFACES", "CommandLine", "Embedded", "Http", "Site"]
