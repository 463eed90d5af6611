"""Serves SmolLM2 to agent.py, on this machine only. Any OpenAI-compatible server will do instead.

python serve.py [PORT]
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from transformers import pipeline

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (answer,) = model(
            request["messages"], max_new_tokens=request["max_tokens"], do_sample=False
        )
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": answer["generated_text"][-1]}]}).encode()
        )


if __name__ == "__main__":
    model = pipeline("text-generation", MODEL, dtype="float32")
    with HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Chat) as server:
        print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
        server.serve_forever()
