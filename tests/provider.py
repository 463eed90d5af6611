"""A chat-completions server on loopback, whose answers a test scripts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


def completion(content, *, finish="stop", usage=USAGE, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    body = {"choices": [choice | {"finish_reason": finish}]}
    return 200, body | ({"usage": usage} if usage else {})


def refusal(status, message="no", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


class Provider:
    """`answer(request)` gives a status, a body and perhaps headers. A body may be an iterator."""

    def __init__(self, answer):
        self.answer, self.requests = answer, []
        provider = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                request |= {"headers": self.headers, "path": self.path}
                provider.requests.append(request)
                self.reply(*provider.answer(request))

            def reply(self, status, body, headers=None):
                if isinstance(body, dict):
                    body = json.dumps(body).encode()
                whole = isinstance(body, bytes)
                framing = {"content-length": len(body)} if whole else {"connection": "close"}
                self.send_response(status)
                for header in {
                    "content-type": "application/json",
                    **framing,
                    **(headers or {}),
                }.items():
                    self.send_header(*header)
                self.end_headers()
                for chunk in [body] if whole else body:
                    self.wfile.write(chunk)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # clients here hang up on purpose
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.settings = {"llm": self.url, "model": "scripted"}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def prompts(self):
        return [request["messages"][-1]["content"] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
