"""A line to the real server that a test can cut, in each of the ways that lines fail."""

import socket
import threading
import time
from contextlib import suppress

from tests.servers import free_port


class Line:
    def __init__(self, server):
        self.target, self._port = server.port, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.loses_answers = self.is_silent = False
        self._sockets = []
        self.mend()

    def mend(self):
        self.cut()
        self.loses_answers = self.is_silent = False
        self._sockets.append(listener := socket.create_server(("127.0.0.1", self._port)))
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def cut(self):
        while self._sockets:
            with suppress(OSError), self._sockets.pop(0) as each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.target))
                self._sockets += [near, far]
                for ends in ((near, far, False), (far, near, True)):
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, is_answer):
        with suppress(OSError):
            while (data := source.recv(65_536)) and not (is_answer and self.loses_answers):
                if not self.is_silent:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
