"""A store may go back to a backup under anyone, and then gives its numbers out again."""

import sqlite3
from contextlib import closing

import httpx
import psycopg
import pytest

from lessonledger import Memory, NotFoundError, Queued
from memory_service.ledger.facts import seq_of
from tests.client.outage import Line
from tests.servers import Server

TRIAL = {"treated": (3, 5), "control": (2, 5)}


def back_up(location):
    """Gives a function that restores the backup, under whoever is using the database."""
    if not location.startswith("postgresql"):
        with closing(sqlite3.connect(location)) as live:
            live.backup(saved := sqlite3.connect(":memory:"))

        def restore_file():
            with closing(saved), closing(sqlite3.connect(location)) as live:
                saved.backup(live)

        return restore_file
    cluster, _, name = location.rpartition("/")

    def run(*commands):
        with psycopg.connect(f"{cluster}/postgres", autocommit=True) as connection:
            for command in commands:
                connection.execute(command)

    run(
        f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{name}'",
        f"CREATE DATABASE {name}_saved TEMPLATE {name}",
    )
    return lambda: run(
        f"DROP DATABASE {name} WITH (FORCE)", f"ALTER DATABASE {name}_saved RENAME TO {name}"
    )


def test_no_id_is_carried_across_a_restore(new_database):
    def write(memory, text):
        return memory.remember(text), memory.record_trial(kept, **TRIAL), memory.episode()

    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        kept, early = memory.remember("Kept."), memory.episode()
        memory.record_trial(kept, **TRIAL)
        restore = back_up(location)
        lesson, trial, episode = write(memory, "Rolled back.")
        restore()
        with Memory.open(location, model="m", encoder="none") as other:
            theirs = write(other, "Another's.")
            assert (theirs[0].id, theirs[1].seq) == (lesson.id, trial.seq)
            assert seq_of(theirs[2].id) == seq_of(episode.id)
            before = other.events()
            for stale in (
                lambda: episode.report(False),
                lambda: other.report_outcome(False, episode=episode.id),
                lambda: other.discard_episode("Mine.", episode=episode.id),
                lambda: other.pin(lesson),
                lambda: other.should_act(lesson),
                lambda: other.episode(lessons=[kept, lesson]),
                lambda: other.record_trials([{"lesson": lesson, **TRIAL}]),
                lambda: memory.archive(lesson.id),
                lambda: memory.retract(trial),
                lambda: memory.retract(trial.seq),
            ):
                with pytest.raises(NotFoundError, match="restored"):
                    stale()
            assert other.events() == before
            theirs[2].report(True)
        early.report(True)
        assert memory.should_act(kept).evidence.trials == 2
        assert memory.lesson(lesson.id).text == "Another's."
        memory.pin(lesson.id)  # which it has now looked up


@pytest.mark.parametrize("encoder", [None, "none"])
@pytest.mark.parametrize("growth", [0, 30], ids=["shorter", "longer"])
def test_the_index_starts_again(new_database, encoder, growth):
    location = new_database()
    with Memory.open(location, model="m", encoder=encoder) as memory:
        memory.remember("Quote shell variables.")
        restore = back_up(location)
        memory.remember("Knead the bread for ten minutes.")
        for _ in range(9):
            memory.record_verdict("les_1", "helped")
        assert memory.search("bread")[0].id == "les_2"
        restore()
        with Memory.open(location, model="m", encoder=encoder) as other:
            other.record_verdict("les_1", "helped")
            other.remember("Add an index before a slow SQL query.")
            for _ in range(growth):
                other.record_verdict("les_1", "helped")
        assert "SQL" in memory.search("slow SQL query")[0].text
        assert "bread" not in repr(memory.search("bread")) + memory.episode("Bake bread").prompt
        assert memory.remember("Knead the bread for ten minutes.").related == []


def test_over_http_and_through_the_outbox(tmp_path):
    location = str(tmp_path / "memory.db")
    with Server(location, encoder="none") as server:
        line, other = Line(server), Memory(server.url, model="m", outbox=False)
        memory = Memory(line.url, model="m", retries=0)
        kept, early = memory.remember("Kept."), memory.episode()
        restore = back_up(location)
        lesson, episode = memory.remember("Rolled back.", incumbent=True), memory.episode()
        restore()
        other.remember("Another's.")
        assert seq_of(other.episode().id) == seq_of(episode.id)

        plain = f"{server.url}/v1/projects/default/episodes/{episode.id}/outcome"
        assert httpx.post(plain, json={"value": False}).status_code == 404
        with pytest.raises(NotFoundError, match="restored"):
            memory.pin(lesson)
        line.cut()
        for each in (lesson, kept):
            memory.record_trial(each, **TRIAL)
        memory.pin("les_4")
        memory.remember("Written in the outage.")
        early.report(True)
        line.mend()
        memory.flush()
        assert isinstance(episode.report(False), Queued)  # which fails no task
        assert not memory.flush()

        assert [each.operation for each in memory.unsent()] == [
            "record_trials",
            "correct",
            "report_outcome",
        ]
        memory.resend(memory.unsent()[0])
        assert not memory.flush()
        assert [each.value for each in other.episodes()] == [1, None]
        assert [
            (each.text, other.should_act(each).evidence.trials) for each in other.lessons()
        ] == [
            ("Kept.", 1),
            ("Another's.", 0),
            ("Written in the outage.", 0),
        ]
        line.cut()


def test_an_outage_does_not_bring_back_what_a_correction_took_from_a_unit(agent, direct, line):
    direct.using(agent="rogue").remember("Poison.", incumbent=True)
    begun = agent.episode(unit="ticket", limit=0)
    assert "Poison." in begun.prompt
    agent.quarantine("rogue")
    line.cut()
    again = agent.episode(unit="ticket")
    assert (again.id, again.prompt) == (begun.id, "")
