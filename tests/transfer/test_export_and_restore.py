import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lessonledger import ConflictError, Memory
from memory_service.transfer.archive.log_file import write_log

AWKWARD = 'Keep <script>, $x$, "a|b", =1+1,\n\u2028 and 数据 as they are \\ 🙂'
FORMAT_1 = Path(__file__).with_name("format_1_export.jsonl")


def fill(memory):
    """Two projects, with most kinds of event."""
    bots = memory.using(project="bots", agent="a", model="m")
    good = bots.remember(AWKWARD, key="first", metadata={"big": 2**70, "small": 1e-7})
    other = bots.remember("Hide.", incumbent=True)
    for _ in range(3):
        trial = bots.record_trial(good, treated=(90, 100), control=(50, 100), note="n")
    bots.retract(trial)
    bots.record_verdict(other, "hurt")
    bots.observe("The bot walks into walls")
    for number in range(6):
        with bots.episode(key=f"episode-{number}") as episode:
            episode.report(number % 2 == 0)
    bots.pin(other)
    bots.episode(unit="still open")
    memory.using(project="docs", agent="a").remember("Be brief.")


def state(location):
    with Memory.open(location, model="m") as memory:
        projects = [memory.using(project=name) for name in memory.projects()]
        return [(each.decisions(), each.lessons(), each.events()) for each in projects]


@pytest.fixture
def export(cli):
    with Memory.open("first.db") as memory:
        fill(memory)
    return cli("export", "--db", "first.db")


def test_there_and_back_gives_the_same_decisions_and_chain(cli, export, postgres):
    for location in (postgres.new_database(), "back.db"):
        Path("log.jsonl").write_bytes(export.encode())
        assert "docs: restored 1 events" in cli("restore", "log.jsonl", "--db", location)
        assert cli("verify", "--db", location) == cli("verify", "--db", "first.db")
        assert state(location) == state("first.db")
        assert cli("export", "--db", location) == export
    assert [decision.action for decision in state("back.db")[0][0]] == ["act", "act"]


def test_retries_stay_safe_and_the_log_goes_on(cli, export):
    cli("restore", "-", input=export)
    with Memory.open("memory.db", project="bots", agent="a", model="m") as memory:
        events = memory.verify().events
        retry = memory.remember(AWKWARD, key="first", metadata={"big": 2**70, "small": 1e-7})
        assert (retry.id, retry.duplicate) == ("les_1", False)
        with pytest.raises(ConflictError):
            memory.remember("Something else.", key="first")
        assert memory.report_outcome(True, unit="still open").seq == events + 1
        assert memory.verify().problem is None


def test_people_can_read_it(export):
    header, first = map(json.loads, export.split("\n")[:2])
    assert (header["format"], header["version"]) == ("lessonledger-export", 2)
    assert (first["kind"], first["fact"]["agent"]) == ("lesson", "a")
    assert first["prose"]["text"] == AWKWARD
    assert first["at"].endswith("Z")


def test_a_file_of_format_1_still_restores(cli):
    cli("restore", FORMAT_1)
    assert cli("ask", "les_1", "--model", "m", "--project", "bots").startswith("act:")


def test_import_points_an_export_to_restore(cli):
    assert "lessonledger restore" in cli("import", FORMAT_1, status=1)


def test_line_endings_from_windows_do_no_harm(cli, export):
    cli("restore", "-", input="\ufeff" + export.replace("\n", "\r\n") + "\r\n")
    assert cli("export") == export


def test_a_server_pages_out_every_event_once(cli, server, project):
    with Memory(server.url, project=project) as memory:
        memory.remember_all([AWKWARD, *(f"Lesson {number}" for number in range(1_000))])
        cli("restore", "-", input=cli("export", "--url", server.url, "--project", project))
        assert memory.verify().hash in cli("verify")
    assert "1,001 events" in cli("verify")


def test_what_is_written_during_an_export_stays_out_of_it(cli, export):
    file = io.BytesIO()
    with Memory.open("first.db", project="docs") as memory:

        def fetch(end, after):
            memory.remember("Late.")
            return memory.using(project=end.project).export_page(after, end.events)

        write_log(fetch, memory.chain_ends(), file)
    assert file.getvalue().decode() == export


DAMAGE = {
    "cut short": lambda lines: lines[:-1],
    "not a whole event": lambda lines: [*lines[:-1], lines[-1][:-9]],
    "event 4 is missing": lambda lines: lines[:4] + lines[5:],
    "event 2 is missing": lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]],
    "event 4 was edited": lambda lines: [x.replace('"count":90', '"count":99') for x in lines],
    "text of event 1 was edited": lambda lines: [x.replace("Be brief", "Lie") for x in lines],
    "does not announce": lambda lines: [*lines, lines[-1]],
    "not a lessonledger-export file": lambda lines: lines[1:],
    "Upgrade": lambda lines: [lines[0].replace('"version":2', '"version":3'), *lines[1:]],
}


def test_a_damaged_file_is_refused_whole(cli, export, new_database):
    location = new_database()
    for problem, damage in DAMAGE.items():
        damaged = "\n".join(damage(export.split("\n")[:-1]))
        assert problem in cli("restore", "-", "--db", location, input=damaged, status=1)
    assert state(location) == []


def test_only_empty_projects_are_filled(cli, export):
    cli("restore", "-", "--project", "docs", input=export)
    assert "already has events in docs" in cli("restore", "-", input=export, status=1)
    assert "bots" not in cli("verify")
    cli("restore", "-", "--project", "bots", input=export)
    assert cli("export") == export


def test_redacted_text_stays_out_and_the_chain_still_restores(cli, export):
    cli("redact", "les_1", "--db", "first.db", "--project", "bots")
    redacted = cli("export", "--db", "first.db")
    assert "script" not in redacted
    cli("restore", "-", input=redacted)
    assert cli("export") == redacted
    assert state("memory.db") == state("first.db")


def test_text_that_was_blanked_by_hand_is_refused(cli, export):
    forged = export.replace('"prose":{"text":"Be brief."}', '"prose":null')
    assert "in 'docs', " in cli("restore", "-", input=forged, status=1)


def test_a_broken_log_is_exported_whole_but_not_in_silence(cli, export):
    with closing(sqlite3.connect("first.db", isolation_level=None)) as store:
        store.execute("DELETE FROM heads")
        store.execute("DROP TRIGGER events_refuse_update")
        store.execute("UPDATE events SET kind = 'pin' WHERE seq = 2")
    printed = cli("export", "--db", "first.db", status=1)
    assert "bots: event 2 was edited" in printed
    assert printed.count('"seq":') == export.count('"seq":')
