"""A very small coding agent. It reads AGENTS.md, and asks a model for one expression."""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen

TRY_LATER = 75

rules = Path("AGENTS.md").read_text(encoding="utf-8")
weight, number = "- The weight is in order.grams.\n", "- The number is in order.ref.\n"
turns = [
    ("system", "You write one Python expression about an order. Reply with code only."),
    ("user", f"- We like tea.\n{weight}{number}\nGet the weight."),
    ("assistant", "order.grams"),
    ("user", f"{weight}- We like tea.\n\nRead the colour."),
    ("assistant", "order.colour"),
    ("user", f"{number}{weight}\nFetch the number."),
    ("assistant", "order.ref"),
    ("user", f"{rules}\n{sys.argv[1]}"),
]
messages = [{"role": role, "content": content} for role, content in turns]
body = json.dumps({"messages": messages, "max_tokens": 6, "temperature": 0}).encode()
url = os.environ.get("MODEL_URL", "http://127.0.0.1:8000/v1") + "/chat/completions"
try:
    with urlopen(Request(url, body, {"Content-Type": "application/json"})) as answer:
        print(json.load(answer)["choices"][0]["message"]["content"])
except OSError as error:
    print(f"{url}: {error}", file=sys.stderr)
    sys.exit(TRY_LATER)
