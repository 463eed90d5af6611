"""A limit on a request's URL and headers.

uvicorn's httptools protocol would buffer them without end. Its only limit is for h11, which parses
in pure Python and answers with plain text instead of a problem document.
"""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .problems import raw_problem

MAX_URL_BYTES = 65_000
MAX_HEAD_BYTES = 100_000


class BoundedHttp(HttpToolsProtocol):
    _head_bytes = 0
    _progressed = False

    def data_received(self, data: bytes) -> None:
        self._progressed = False
        super().data_received(data)
        # Trailers and chunk extensions count too: whatever is neither a finished head nor a body.
        self._head_bytes = 0 if self._progressed else self._head_bytes + len(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self._refuse(f"The URL and headers are over {MAX_HEAD_BYTES:,} bytes")

    def on_headers_complete(self) -> None:
        self._progressed = True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._progressed = True
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        if len(getattr(self, "url", b"")) > MAX_URL_BYTES:
            self._refuse(f"The URL is over {MAX_URL_BYTES:,} bytes")
        else:
            self._refuse("The request is not valid HTTP")

    def _refuse(self, detail: str) -> None:
        self.transport.write(raw_problem(400, detail))
        self.transport.close()
