"""The official client, and `lessonledger mcp` on stdio with the service inside it."""

import os
import sys
import time

import psutil
from mcp import Client, StdioServerParameters

from tests.servers import COMMAND

from ..shapes import MODEL
from ..timing import peak_megabytes
from .base import Interface

# Each method's tool, and the name there of its first argument.
_TOOLS = {
    "remember": ("remember", "text"),
    "search": ("search", "query"),
    "should_act": ("should_act", "lesson"),
    "record_trial": ("record_trial", "lesson"),
    "report": ("report", "lesson"),
    "episode": ("report_outcome", "value"),
}
_BARE = [sys.executable, "-m", "benchmarks.speed.bare.tool"]


class Mcp(Interface):
    def __init__(self, site):
        super().__init__(site)
        self._command = [*COMMAND, "mcp", "--db", site.location, "--model", MODEL]
        others = set(psutil.Process().children())
        self._client = site.enter_async(_client(self._command))
        (self._process,) = set(psutil.Process().children()) - others
        self._bare = site.enter_async(_client(_BARE))
        tools = site.portal.call(self._client.list_tools).tools
        self._parameters = {tool.name: tool.input_schema["properties"] for tool in tools}

    def offers(self, call):
        tool, _ = _TOOLS.get(call.method, (None, None))
        options = call.options.keys() - ({"task"} if call.method == "episode" else set())
        return tool is not None and options <= self._parameters[tool].keys()

    def time(self, call):
        return self.site.time_async(self._perform, call)

    def time_bare(self, requests):
        return sum(self.site.time_async(_use, self._bare, "bare", {}) for _ in range(requests))

    def time_start(self):
        return self.site.portal.call(_first_use, self._command, "should_act", {"lesson": "les_1"})

    def time_bare_start(self):
        return self.site.portal.call(_first_use, _BARE, "bare", {})

    def peak(self):
        return peak_megabytes(self._process.pid)

    async def _perform(self, call):
        tool, first = _TOOLS[call.method]
        arguments = dict(zip([first], call.arguments, strict=False)) | call.options
        if call.method == "episode":
            opening = {"graded_by": "check", "task": arguments.pop("task", None)}
            episode = await _use(self._client, "start_episode", opening)
            arguments["episode"] = episode["id"]
        await _use(self._client, tool, arguments)


def _client(command):
    return Client(StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ)))


async def _use(client, tool, arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def _first_use(command, tool, arguments):
    start = time.perf_counter()
    async with _client(command) as client:
        await _use(client, tool, arguments)
        return 1000 * (time.perf_counter() - start)
