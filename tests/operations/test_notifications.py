"""The feed of changes, the digest, and webhooks as the specification's own library checks them."""

import base64
import json
import queue
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from standardwebhooks import Webhook

from lessonledger import Memory
from lessonledger.wire.changes import Change
from memory_service.api.notifier import notifying, signing_key
from memory_service.bootstrap import open_service
from memory_service.ledger import log
from tests.servers import Server

HELPS = {"treated": (80, 100), "control": (50, 100)}
HARMS = {"treated": (200, 1000), "control": (500, 1000)}
SECRETS = ["whsec_" + base64.b64encode(bytes([n]) * 32).decode() for n in (1, 2)]


class Receiver(ThreadingHTTPServer):
    """Answers each post with the next status that the test gives it, and waits for one."""

    def __init__(self):
        self.posts, self.statuses = queue.Queue(), queue.Queue()
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/s3cret-path"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            self.server.posts.put((dict(self.headers), body))
            self.send_response(self.server.statuses.get())
            self.end_headers()

        def log_message(self, *_):
            pass

    def answer(self, status=200):
        headers, body = self.posts.get(timeout=120)
        self.statuses.put(status)
        for secret in SECRETS:
            Webhook(secret).verify(body, headers)
        return {"id": headers["webhook-id"], **json.loads(body)}


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
        running.shutdown()


def serving(database, receiver, *arguments):
    secret = " ".join(SECRETS)
    return Server(database, "--notify", receiver.url, *arguments, notify_secret=secret)


def test_a_page_of_changes_never_ends_inside_an_event(memory):
    memory.record_trials({"text": f"Rule {n}.", **HELPS} for n in range(3))
    memory.record_trial("Rule 0.", model="other", **HARMS)
    retest = memory.retest()
    memory.archive("Rule 1.")
    everything = memory.changes()
    assert [(c.before, c.after) for c in everything] == [
        *[("trial", "act")] * 3,
        ("trial", "avoid"),
        *[("act", "trial")] * 3,
        ("trial", "avoid"),
    ]
    assert [c.seq for c in memory.changes(after=everything[3].seq, limit=1)] == [retest.seq] * 3
    paged = []
    while page := memory.changes(after=paged[-1].seq if paged else 0, limit=1):
        paged += page
    assert paged == everything
    assert memory.changes(model="OTHER") == [everything[3]]
    assert memory.changes(metric="cost") == []
    assert memory.changes(since=everything[-1].at) == everything[-1:]
    for change in everything:
        moments = (change.seq - 1, change.seq)
        answers = [memory.should_act(change.lesson, model=change.model, as_of=n) for n in moments]
        assert [answer.action for answer in answers] == [change.before, change.after]


def test_the_digest_tells_of_the_last_week(cli, monkeypatch):
    with Memory.open("memory.db", model="m", encoder="none") as memory:
        with monkeypatch.context() as earlier:
            then = datetime.now(UTC) - timedelta(days=10)
            earlier.setattr(log, "now", lambda: int(then.timestamp() * 1e6))
            memory.record_trials({"text": text, **HELPS} for text in ("Old.", "Turned."))
        memory.record_trial("New\x1b[2J.", **HELPS)
        memory.record_trial("Turned.", **HARMS)
    week = cli("digest")
    assert "2 changes of decision" in week
    assert "Found to help on m (success)" in week
    assert week.index("New\\x1b[2J.") < week.index("Stopped working") < week.index("Turned.")
    assert "Old." not in week
    fortnight = cli("digest", "--since", "2w")
    assert ("Old." in fortnight, fortnight.count("Turned.")) == (True, 1)
    assert len(json.loads(cli("digest", "--after", 0, "--json"))["items"]) == 4
    assert "`since` is not a time" in cli("digest", "--since", "lately", status=1)


def test_changes_arrive_signed_and_in_order_through_refusals_and_a_restart(new_database, receiver):
    database = new_database()
    with Memory.open(database, model="m", encoder="none") as memory:
        memory.record_trial("Tell <!channel> & co.", **HELPS)
        with serving(database, receiver, "--workers", "2") as server:
            first, again = receiver.answer(500), receiver.answer()
            assert first == again
            assert "“Tell &lt;!channel&gt; &amp; co.”" in first["text"]
            # The receiver now hangs, and writes go on all the same.
            with Memory(server.url, model="m") as remote:
                remote.record_trials({"text": f"Rule {n}.", **HELPS} for n in range(3))
                remote.retest()
            posts = [again, *(receiver.answer() for _ in range(4))]
            refused = receiver.answer(410)
            server.process.terminate()
            while server.process.poll() is None:
                if not receiver.posts.empty():
                    assert receiver.answer(503) == refused
                threading.Event().wait(0.02)
            assert "The receiver answered 500" in server.log()
            assert "s3cret" not in server.log()
        memory.archive("Rule 0.")
        with serving(database, receiver):
            posts += [receiver.answer() for _ in range(4)]
        assert posts[5] == refused
        assert [msgspec.convert(post["data"], Change) for post in posts] == memory.changes()
        assert len({post["id"] for post in posts}) == len(posts)
        assert receiver.posts.empty()


def test_a_bad_address_or_secret_is_refused_at_the_start(cli):
    assert "https://" in cli("serve", "--notify", "hooks/abc", status=1)
    assert "base64" in cli("serve", "--notify-secret", "hunter2", status=1)


def test_a_restored_backup_goes_on_from_its_own_place_and_reuses_no_id(cli, receiver):
    def write(database, text):
        with Memory.open(database, model="m", encoder="none") as memory:
            memory.record_trial(text, **HELPS)

    def delivered(database, count):
        with notifying(open_service(database), [receiver.url], list(map(signing_key, SECRETS))):
            return [receiver.answer() for _ in range(count)]

    write("memory.db", "Delivered.")
    delivered("memory.db", 1)
    write("memory.db", "Waiting.")
    cli("backup", "restored.db")
    write("memory.db", "Lost.")
    waiting, lost = delivered("memory.db", 2)
    write("restored.db", "New.")
    again, new = delivered("restored.db", 2)
    assert again == waiting
    assert (new["data"]["text"], new["data"]["seq"]) == ("New.", lost["data"]["seq"])
    assert new["id"] != lost["id"]
