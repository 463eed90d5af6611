"""A simulated team's requests: mostly questions, trials and episodes, with a little of the rest."""

import random
import threading
from collections import deque

import httpx

from benchmarks import texts
from lessonledger.steps import new_key
from tests.servers import bearer

PROJECT = "soak"
LESSONS = 500
SHARES = {
    "decision": 40,
    "trial": 22,
    "episode": 10,
    "outcome": 10,
    "search": 5,
    "observation": 5,
    "events": 4,
    "lesson": 2,
    "report": 1,
    "page": 1,
}


class Traffic:
    def __init__(self, url, token):
        self._url = url
        self._http = httpx.Client(
            base_url=f"{url}/v1/projects/{PROJECT}", headers=bearer(token), timeout=60
        )
        self._random = random.Random(0)
        self._texts = {"lessons": texts.lessons(), "queries": texts.queries()}
        self._lock = threading.Lock()
        self._open = deque()
        stock = [{"text": self._text("lessons"), "agent": "stock"} for _ in range(LESSONS)]
        answer = self._http.post("/lessons", json=stock, timeout=600).raise_for_status()
        self._ids = [each["id"] for each in answer.json()]

    def close(self):
        self._http.close()

    def kinds(self):
        """Without end, and with exactly the same shares in every hundred."""
        deck = [kind for kind, share in SHARES.items() for _ in range(share)]
        while True:
            yield from self._random.sample(deck, len(deck))

    def decision(self):
        self._get("/decision", lesson=self._lesson(), model="m")

    def trial(self):
        treated, control = ({"count": self._random.randint(5, 15), "total": 20} for _ in range(2))
        self._post("/trials", lesson=self._lesson(), treated=treated, control=control)

    def episode(self):
        self._open.append(self._post("/episodes", task=self._text("queries"))["id"])

    def outcome(self):
        try:
            id = self._open.popleft()
        except IndexError:
            self.episode()
            return
        body = {"value": self._random.random() < 0.5, "key": new_key()}
        self._http.post(f"/episodes/{id}/outcome", json=body).raise_for_status()

    def search(self):
        self._get("/lessons", q=self._text("queries"), model="m", limit=5)

    def observation(self):
        self._post("/observations", text=f"Timeout after {self._random.randrange(1000)} ms")

    def events(self):
        self._get("/events", after=self._random.randrange(LESSONS), limit=50)

    def lesson(self):
        self._post("/lessons", text=self._text("lessons"))

    def report(self):
        self._get("/reports/pooled", lesson=self._lesson())

    def page(self):
        self._http.get(f"{self._url}/projects/{PROJECT}").raise_for_status()

    def _lesson(self):
        return self._random.choice(self._ids)

    def _text(self, kind):
        with self._lock:
            return next(self._texts[kind])

    def _get(self, path, **query):
        self._http.get(path, params=query).raise_for_status()

    def _post(self, path, **body):
        who = {"agent": f"agent-{self._random.randrange(14)}", "model": "m", "key": new_key()}
        return self._http.post(path, json=body | who).raise_for_status().json()
