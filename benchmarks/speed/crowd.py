"""Many clients at once, from one thread that does so little that the server sets the pace."""

import re
import selectors
import socket
import time
from contextlib import ExitStack

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def request(path, body=b""):
    method = "POST" if body else "GET"
    headers = f"host: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: {len(body)}"
    return f"{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body


def milliseconds(port, requests, clients):
    """Each client sends the next request as soon as its last one is answered."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for _ in range(clients):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            selector.register(client, selectors.EVENT_READ, bytearray())
        unsent, answered, start = iter(requests), 0, time.perf_counter()
        for key in selector.get_map().values():
            key.fileobj.sendall(next(unsent))
        while answered < len(requests):
            for key, _ in selector.select():
                if _read_answer(key.fileobj, key.data):
                    answered += 1
                    if following := next(unsent, None):
                        key.fileobj.sendall(following)
        return 1000 * (time.perf_counter() - start)


def _read_answer(client, received):
    """Whether the answer is now whole."""
    received += (chunk := client.recv(65_536))
    assert chunk, "The server closed a connection"
    head, ended, body = received.partition(b"\r\n\r\n")
    if not ended or len(body) < int(_LENGTH.search(head)[1]):
        return False
    assert head.startswith(b"HTTP/1.1 200"), received
    received.clear()
    return True
