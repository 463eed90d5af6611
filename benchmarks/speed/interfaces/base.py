"""What the interfaces have in common."""

import time
from contextlib import ExitStack
from functools import cached_property

from anyio.from_thread import start_blocking_portal

from tests.servers import Server

from ..bench import SQLITE
from ..floors import bare_route
from ..operations import Workload


class Site(ExitStack):
    """A new copy of a store, with what its interfaces share. Each starts when first needed."""

    def __init__(self, bench, shape, database=SQLITE, **settings):
        super().__init__()
        self.bench, self.workload, self._settings = bench, Workload(shape), settings
        self.location = self.enter_context(bench.store(shape, database))
        self.folder = bench.new_folder()

    @cached_property
    def server(self):
        return self.enter_context(Server(self.location, **self._settings))

    @cached_property
    def bare_port(self):
        return self.enter_context(bare_route())

    @property
    def bare_url(self):
        return f"http://127.0.0.1:{self.bare_port}/bare"

    @cached_property
    def portal(self):
        """An event loop on another thread."""
        return self.enter_context(start_blocking_portal())

    def enter_async(self, manager):
        return self.enter_context(self.portal.wrap_async_context_manager(manager))

    def time_async(self, work, *arguments):
        """Timed on the loop, so that the hop to its thread is left out."""

        async def timed():
            start = time.perf_counter()
            await work(*arguments)
            return 1000 * (time.perf_counter() - start)

        return self.portal.call(timed)


class Interface:
    """Every method but `offers` and `peak` returns the milliseconds that it took."""

    stays_up = True
    """Whether one process serves many calls, so that the first loads code and is not typical."""

    def __init__(self, site):
        self.site = site

    def job(self, operation):
        """A job for `medians`, whose calls are spread over the store's lessons and projects."""

        def job():
            self.site.workload.move_to_any_project()
            return self.time(operation.call(self.site.workload))

        return job

    def offers(self, call):
        raise NotImplementedError

    def time(self, call):
        raise NotImplementedError

    def time_bare(self, requests):
        """The same way there and back, to something that does nothing."""
        raise NotImplementedError

    def time_start(self):
        """From nothing to a first decision."""
        raise NotImplementedError

    def time_bare_start(self):
        raise NotImplementedError

    def peak(self):
        """Megabytes, of the process that does this interface's own work."""
        raise NotImplementedError
