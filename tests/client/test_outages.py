"""While the service is away, tasks go on and nothing is lost or doubled."""

import asyncio
import pickle
import re
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from benchmarks.outage import FAULTS, kill_and_restart
from lessonledger import (
    AsyncMemory,
    ConflictError,
    InvalidInputError,
    LedgerError,
    Memory,
    Queued,
    UnavailableError,
    remote,
)
from lessonledger.outages import delivery, outbox_sender
from memory_service.ledger.facts import seq_of
from tests.client.outage import Line, eventually
from tests.servers import Server

TRIAL = {"treated": (3, 5), "control": (2, 5)}


def kinds(memory):
    return [event["kind"] for event in memory.events()]


def texts(episode):
    return [lesson.text for lesson in episode.lessons]


def test_an_offline_episode_has_the_standing_lessons_and_is_no_evidence(
    agent, direct, line, caplog
):
    direct.pin(direct.remember("Pinned,\nin two lines."))
    direct.remember("In use.", incumbent=True)
    direct.remember("For Ann.", incumbent=True, scope={"user": "ann", "tier": 2})
    direct.archive(direct.remember("Archived.", incumbent=True))
    harmful = direct.remember("Harmful on m.", incumbent=True)
    direct.record_trial(harmful, treated=(10, 500), control=(400, 500))
    agent.episode().report(True)
    before = direct.events()

    line.cut()
    with agent.episode("A task") as episode:
        receipt = episode.report(True)
    assert (episode.offline, episode.id, hasattr(receipt, "seq")) == (True, "", False)
    assert texts(episode) == ["Pinned,\nin two lines.", "In use."]
    assert episode.prompt == direct.playbook().prompt
    assert "For Ann." in texts(agent.episode(conditions={"user": "ann", "tier": 2.0, "x": 1}))
    assert "Harmful on m." in texts(agent.episode(model="another"))
    with pytest.raises(ZeroDivisionError), agent.episode():
        1 / 0  # noqa: B018
    with pytest.raises(UnavailableError, match="cannot be reached"):
        agent.should_act("In use.")
    assert caplog.text.count("count as no evidence") == 1

    line.mend()
    eventually(lambda: not agent.episode(limit=0).offline)
    assert direct.events()[:-1] == before


def test_the_retries_are_waited_for_once(agent, line, project, monkeypatch):
    pauses = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=pauses.append))
    line.cut()
    for _ in range(5):
        with Memory(line.url, project=project, model="m") as memory:
            assert memory.episode().offline
    assert len(pauses) == 5


def test_a_silent_server_is_given_up_on(agent, direct, line, project):
    with Memory(line.url, project=project, model="m", timeout=0.2) as memory:
        line.is_silent = True
        assert all(memory.episode().offline for _ in range(200))
        line.mend()
        assert memory.flush()
    assert [episode.status for episode in direct.episodes()] == ["discarded"]


def test_writes_arrive_in_order_with_nobody_asking(agent, direct, line):
    episode = agent.episode()
    line.cut()
    lesson = agent.remember("Scoped.", scope={"map": "maze"})
    twin, _ = agent.remember_all(["Scoped.", "Another."])
    assert isinstance(lesson, Queued)
    assert lesson.text == "Scoped."
    with pytest.raises(UnavailableError, match=r"no `id`.*outbox"):
        lesson.id  # noqa: B018
    agent.record_trial(lesson, **TRIAL)
    agent.retract(agent.record_trials([{"lesson": twin, **TRIAL}])[0])
    agent.pin("Under test.")
    agent.observe("Boom")
    episode.report(True)
    assert agent.episode(lessons=[lesson, "Another."]).offline
    with pytest.raises(InvalidInputError, match="count"):
        agent.record_trial(lesson, treated=(9, 5), control=(1, 5))
    with pytest.raises(InvalidInputError, match="NaN"):
        episode.report(float("nan"))
    start = len(direct.events())

    line.mend()
    eventually(lambda: "outcome" in kinds(direct))
    arrived = [kind for kind in kinds(direct)[start:] if kind != "metric"]
    assert arrived == [
        *["lesson"] * 3,
        "trial",
        "trial",
        "retract",
        "pin",
        "observation",
        "outcome",
    ]
    assert agent.flush()
    assert agent.should_act(lesson).evidence.trials == 1
    assert agent.lesson(lesson).scope == {"map": "maze"}
    assert agent.should_act(twin).evidence.trials == 0


@pytest.mark.parametrize("unit", [None, "ticket"])
def test_an_opening_whose_answer_was_lost_is_discarded(agent, direct, line, unit):
    line.loses_answers = True
    with agent.episode(unit=unit) as episode:
        assert episode.offline
        assert [each.status for each in direct.episodes()] == ["open"]
        episode.report(False)
    line.mend()
    assert agent.flush()
    assert [each.status for each in direct.episodes()] == ["discarded"]
    if unit:
        assert agent.report_outcome(True, unit=unit).seq == direct.events()[-1]["seq"]


def test_a_lost_answer_spares_a_units_older_episode_and_doubles_no_write(agent, direct, line):
    direct.episode(unit="ticket")
    line.loses_answers = True
    agent.episode(unit="ticket").report(True)
    line.mend()
    assert agent.flush()
    line.loses_answers = True
    agent.record_trial("Under test.", **TRIAL)
    line.mend()
    assert agent.flush()
    assert (direct.get_episode(unit="ticket").value, kinds(direct).count("trial")) == (1, 1)


def test_units_across_an_outage(agent, direct, line):
    first = agent.episode(unit="begun")
    line.cut()
    again = agent.episode(unit="begun")
    assert (again.id, again.prompt) == (first.id, first.prompt)
    agent.report_outcome(True, unit="begun")
    assert agent.episode("Hello", unit=7).offline
    line.mend()
    assert agent.flush()

    assert direct.get_episode(first.id).value == 1
    direct.report_outcome(False, unit=7)  # days later, on another machine
    assert direct.get_episode(unit=7).candidates == []
    assert direct.should_act("Under test.").evidence.episodes == 1
    agent.discard_episode("Ours.", episode=agent.episode(unit=8).id)
    with pytest.raises(ConflictError, match="discarded"):
        agent.report_outcome(True, unit=8)


def test_a_refused_write_is_kept_and_holds_up_nothing(agent, direct, line, caplog):
    line.cut()
    agent.record_trial("Under test.", **TRIAL, metric="cost")
    agent.report_outcome(True, unit="unheard of")
    agent.observe("Later")
    line.mend()
    assert not agent.flush()
    no_goal, no_unit = agent.unsent()
    assert no_goal.refused
    assert "`goal` is needed" in no_goal.problem
    assert no_goal.problem in caplog.text
    assert kinds(direct)[-1] == "observation"

    agent.declare_metric("cost", "decrease")
    agent.resend(no_goal)
    agent.abandon(no_unit)
    assert agent.flush()
    assert kinds(direct)[-1] == "trial"


def test_writes_never_go_to_another_store(agent, direct, line, project, server, tmp_path):
    queued, in_flight = agent.episode(), agent.episode()
    line.cut()
    queued.report(True)
    with Server(tmp_path / "other.db", encoder="none") as second:
        other = Memory(second.url, project=project, model="m", outbox=False)
        other.remember("Someone else's.")
        for ours in (queued, in_flight):
            assert seq_of(other.episode().id) == seq_of(ours.id)
        line.target = second.port
        line.mend()
        assert not agent.flush()
        in_flight.report(True)
        assert not agent.flush()
        assert agent.observe("For the new store").count == 1
        assert "outcome" not in kinds(other)
        assert all("another store" in write.problem for write in agent.unsent())
        line.cut()
    assert agent.episode().offline
    line.target = server.port
    line.mend()
    assert agent.flush()
    assert [episode.value for episode in direct.episodes()] == [1, 1]


def test_a_write_waits_for_a_token_that_may_send_it(cli):
    def token(agent):
        made = cli("token", "create", "--project", "default", "--agent", agent)
        return re.search(r"llt_\S+", made)[0]

    with Server("memory.db", encoder="none") as server:
        line = Line(server)
        with Memory(line.url, model="m", token=token("a"), retries=0) as first:
            first.remember_all(["A."])
            assert first.lesson("A.").agent == "a"  # the token's
            line.cut()
            first.episode(unit="ticket").report(True)
        eventually(lambda: first._sender._thread is None)
        line.mend()
        with Memory(line.url, agent="b", token=token("b")) as stranger:
            assert not stranger.flush()
            assert [write.refused for write in stranger.unsent()] == [False, False]
        with Memory(line.url, token=token("a")) as rotated:
            assert rotated.flush()
            assert rotated.get_episode(unit="ticket").value == 1
        line.cut()


WRITER = """
import os, sys
from lessonledger import Memory
url, project, name = sys.argv[1:]
memory = Memory(url, project=project, agent=name, model="m", token="llt_hush", retries=0)
for number in range(10):
    memory.observe(f"{number}")
print(memory.episode().prompt, flush=True)
os._exit(0)
"""


def test_processes_share_a_private_outbox_that_outlives_them(agent, direct, line, project, outbox):
    agent.pin("Under test.")
    line.cut()
    command = [sys.executable, "-c", WRITER, line.url, project]
    writers = [subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "abc"]
    assert all(b"Under test." in writer.communicate()[0] for writer in writers)
    files = list(outbox.iterdir())
    assert {path.stat().st_mode & 0o077 for path in [outbox, *files]} == {0}
    assert not any(b"llt_hush" in file.read_bytes() for file in files)

    line.mend()
    with Memory(line.url), Memory(line.url, timeout=99):  # two senders, neither asked to send
        eventually(lambda: kinds(direct).count("observation") >= 30)
    seen = [event for event in direct.events() if event["kind"] == "observation"]
    for name in "abc":
        assert [int(each["text"]) for each in seen if each["agent"] == name] == list(range(10))


def test_a_backlog_holds_up_no_episode_and_keeps_its_order(agent, direct, line, monkeypatch):
    go_on, deliver = threading.Event(), delivery.deliver
    monkeypatch.setattr(outbox_sender, "_GRACE", 0)
    monkeypatch.setattr(delivery, "deliver", lambda write: go_on.wait(60) and deliver(write))
    line.cut()
    agent.observe("First")
    line.mend()
    eventually(lambda: not agent.episode().offline)
    assert isinstance(agent.observe("Second"), Queued)
    go_on.set()
    assert agent.flush()
    assert [each.example for each in direct.observations()] == ["First", "Second"]


def test_a_memory_can_be_sent_to_another_process(agent, line, project):
    copy = pickle.loads(pickle.dumps(Memory(line.url, project=project, model="m", retries=0)))
    line.cut()
    with copy:
        assert copy.episode().offline


def test_async_memory_goes_on_too(agent, direct, line, project):
    async def main():
        async with AsyncMemory(line.url, project=project, model="m", retries=0) as memory:
            await memory.remember("In use.", incumbent=True)
            begun = await asyncio.gather(*(memory.episode() for _ in range(5)))
            line.cut()
            await asyncio.gather(*(episode.report(True) for episode in begun))
            async with memory.episode() as episode:
                assert texts(episode) == ["In use."]
            line.mend()
            assert await memory.flush()

    asyncio.run(main())
    assert kinds(direct).count("outcome") == 5


def test_plain_errors_where_a_queue_would_mislead(
    agent, line, nowhere, server, outbox, cli, monkeypatch
):
    files = set(outbox.glob("*.db"))
    with pytest.raises(UnavailableError, match="cannot be reached"):
        Memory(nowhere, model="m", retries=0).episode()
    with pytest.raises(LedgerError):
        Memory(f"{server.url}/wrong", model="m", retries=0).episode()
    assert set(outbox.glob("*.db")) == files

    line.cut()
    with pytest.raises(UnavailableError):
        Memory(line.url, retries=0, outbox=False).remember("A.")
    monkeypatch.setattr(remote, "_FIRST_PAUSE", 0)
    assert "cannot be reached" in cli("ask", "A.", "--model", "m", "--url", line.url, status=1)
    monkeypatch.setenv("LESSONLEDGER_OUTBOX", "off")
    with pytest.raises(UnavailableError):
        Memory(line.url, retries=0).remember("A.")


def test_a_folder_that_cannot_be_used(direct, line, project, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (file := tmp_path / "file").touch()
    with Memory(line.url, project=project, retries=0, outbox=file / "folder") as memory:
        memory.remember("A.")
        assert "LESSONLEDGER_OUTBOX" in caplog.text
        line.cut()
        memory.remember("B.")
        line.mend()
        assert memory.flush()
    assert len(direct.lessons()) == 2


def test_killing_the_server_in_the_middle_of_the_episodes(tmp_path):
    figures = kill_and_restart(tmp_path, episodes=100, retries=1)
    assert figures["tasks finished"] == 100
    assert figures["episodes opened offline"] > 0
    assert figures["outcomes that waited in the outbox"] > 0
    assert figures["outcomes counted"] == 100 - figures["episodes opened offline"]
    assert [figures[fault] for fault in FAULTS] == [0] * len(FAULTS)
