"""`Memory` embedded and over HTTP, and `AsyncMemory` over HTTP."""

import sys
import time
from contextlib import closing
from functools import cached_property

import httpx

from lessonledger import AsyncMemory, Memory
from tests.servers import Server

from ..floors import Wire, bare_route, bare_start
from ..shapes import MODEL
from ..timing import Commands, milliseconds, peak_megabytes
from .base import Interface


class Embedded(Interface):
    @cached_property
    def memory(self):
        return self.site.enter_context(Memory.open(self.site.location, model=MODEL))

    def offers(self, call):
        return hasattr(Memory, call.method)

    def time(self, call):
        return milliseconds(_perform, self.memory.using(project=self.site.workload.project), call)

    def time_bare(self, requests):
        return 0.0

    def time_start(self):
        memory = f"Memory.open({self.site.location!r}, model={MODEL!r})"
        return _time_program(f"from lessonledger import Memory; {memory}.should_act('les_1')")

    def time_bare_start(self):
        return Commands().time(*bare_start(self.site.location))

    def peak(self):
        return peak_megabytes()


class Http(Interface):
    """Its start-up and memory are the server's."""

    @cached_property
    def memory(self):
        return self.site.enter_context(Memory(self.site.server.url, model=MODEL, outbox=False))

    @cached_property
    def client(self):
        return self.site.enter_context(httpx.Client(timeout=None))

    @cached_property
    def _transport(self):
        """`Memory` does without a `Client`, so its floor must too."""
        return self.site.enter_context(httpx.HTTPTransport())

    def offers(self, call):
        return call.method == "page" or hasattr(Memory, call.method)

    def time(self, call):
        project = self.site.workload.project
        if call.method == "page":
            url = f"{self.site.server.url}/projects/{project}{call.arguments[0]}"
            return milliseconds(lambda client: client.get(url).raise_for_status(), self.client)
        return milliseconds(_perform, self.memory.using(project=project), call)

    def time_bare(self, requests):
        def get(transport, url):
            transport.handle_request(httpx.Request("GET", url)).read()

        return sum(milliseconds(get, self._transport, self.site.bare_url) for _ in range(requests))

    def time_start(self):
        start = time.perf_counter()
        with Server(self.site.location) as server, closing(Wire(server.port)) as wire:
            wire(f"/v1/projects/default/decision?lesson=les_1&model={MODEL}")
            return 1000 * (time.perf_counter() - start)

    def time_bare_start(self):
        start = time.perf_counter()
        with bare_route():
            return 1000 * (time.perf_counter() - start)

    def peak(self):
        return peak_megabytes(self.site.server.process.pid)


class Async(Interface):
    """Its start-up and memory are those of a program that only uses the client."""

    def __init__(self, site):
        super().__init__(site)
        self._memory = site.enter_async(AsyncMemory(site.server.url, model=MODEL, outbox=False))
        self._transport = site.enter_async(httpx.AsyncHTTPTransport())
        self._programs = Commands()

    def offers(self, call):
        return hasattr(AsyncMemory, call.method)

    def time(self, call):
        return self.site.time_async(self._perform, call)

    def time_bare(self, requests):
        async def get(url):
            await (await self._transport.handle_async_request(httpx.Request("GET", url))).aread()

        return sum(self.site.time_async(get, self.site.bare_url) for _ in range(requests))

    def time_start(self):
        memory = f"AsyncMemory({self.site.server.url!r}, model={MODEL!r}, outbox=False)"
        imports = "import asyncio; from lessonledger import AsyncMemory"
        program = f"{imports}; asyncio.run({memory}.should_act('les_1'))"
        return self._programs.time(sys.executable, "-c", program)

    def time_bare_start(self):
        # Plain HTTP needs no certificates, and loading them would swell the floor.
        request = f"httpx.AsyncClient(verify=False).get({self.site.bare_url!r})"
        return _time_program(f"import asyncio, httpx; asyncio.run({request})")

    def peak(self):
        return self._programs.peak

    async def _perform(self, call):
        if call.method == "episode":
            episode = await self._memory.episode(call.options.get("task"))
            return await episode.report(*call.arguments, failure=call.options.get("failure"))
        return await _perform(self._memory, call)


def _perform(memory, call):
    if call.method == "episode":
        episode = memory.episode(call.options.get("task"))
        return episode.report(*call.arguments, failure=call.options.get("failure"))
    return getattr(memory, call.method)(*call.arguments, **call.options)


def _time_program(source):
    return Commands().time(sys.executable, "-c", source)
