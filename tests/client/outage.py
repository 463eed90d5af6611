"""A line to the real server that a test can cut, in each of the ways that lines fail."""

import socket
import threading
import time
from contextlib import suppress


def reserved_port(port=0):
    """A socket that refuses connections, and keeps its port for a listener of ours."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder


class Line:
    def __init__(self, server):
        self.target, self._holder = server.port, reserved_port()
        self.url = "http://{}:{}".format(*self._holder.getsockname())
        self._sockets, self._mutex = [], threading.Lock()
        self.mend()

    def __del__(self):
        self._holder.close()

    def mend(self):
        self.cut()
        self.loses_answers = self.is_silent = False
        self._sockets.append(listener := socket.create_server(self._holder.getsockname()))
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def cut(self):
        with self._mutex:
            while self._sockets:
                with suppress(OSError), self._sockets.pop(0) as each:
                    each.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                with self._mutex:  # or a connection that is being made would outlive a cut
                    if listener not in self._sockets:
                        return near.close()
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
