"""Embedded and remote, blocking and asynchronous: one interface, one set of results and errors."""

import asyncio

import numpy as np
import pytest

from lessonledger import AsyncMemory, InvalidInputError, Memory, UnavailableError
from tests.client.scenarios import SCENARIOS, WHO, play


@pytest.mark.parametrize("name", SCENARIOS)
def test_all_four_ways_give_the_same(name, server, project, tmp_path):
    """tests/typescript adds a fifth."""
    embedded = {"project": project, "encoder": "none", **WHO}
    expected = play(Memory.open(tmp_path / "1.db", **embedded), name)
    assert play(AsyncMemory.open(tmp_path / "2.db", **embedded), name) == expected
    assert play(Memory(server.url, project=project, **WHO), name) == expected
    assert play(AsyncMemory(server.url, project=f"{project}-async", **WHO), name) == expected


def test_numpy_values_are_plain_ones_and_other_objects_are_refused(server, project):
    with Memory(server.url, project=project, **WHO) as memory:
        arms = {"treated": (np.int64(70), 100), "control": (40, 100)}
        memory.record_trial("A.", **arms, conditions={"ok": np.True_})
        assert memory.should_act("A.", where={"ok": True}).evidence.treated == 100
        episode = memory.episode()
        episode.report(np.True_, tokens=np.float32(2))
        assert memory.get_episode(episode.id).also == {"tokens": 2}
        with pytest.raises(InvalidInputError, match="JSON"):
            memory.remember("x", metadata={"a": object()})


def test_a_unit_may_be_a_number_over_http_too(http, direct):
    opened = http.post("/episodes", json={"agent": "a", "model": "m", "unit": 81}).json()
    assert direct.episode(unit="81").id == direct.get_episode(unit=81).id == opened["id"]


def test_a_wrong_value_in_a_mapping_is_named_by_its_key(direct):
    with pytest.raises(InvalidInputError, match=r"`null` - at `\$\.conditions\['user'\]`"):
        direct.episode(conditions={"tier": 1, "user": None})
    with pytest.raises(InvalidInputError, match=r"`array` - at `\$\[1\]\.scope\['maps'\]`"):
        direct.remember_all(["A.", {"text": "B.", "scope": {"maps": ["maze"]}}])
    with pytest.raises(InvalidInputError, match=r"`str` - at `\$\.also\['cost'\]`"):
        direct.episode().report(True, tokens=3, cost="high")


def test_a_timeout_inside_an_async_episode_counts_as_a_failure(server, project):
    async def too_slow(memory):
        async with asyncio.timeout(None) as deadline, memory.episode(unit="u"):
            deadline.reschedule(0)
            await asyncio.sleep(10)

    async def main():
        async with AsyncMemory(server.url, project=project, model="m") as memory:
            with pytest.raises(TimeoutError):
                await too_slow(memory)
            return await memory.get_episode(unit="u")

    assert asyncio.run(main()).value == 0


def test_clear_errors_for_a_wrong_place(tmp_path, nowhere):
    with pytest.raises(UnavailableError, match="cannot be reached"):
        Memory(nowhere, model="m", retries=1).should_act("A.")
    with pytest.raises(InvalidInputError, match=r"Memory\.open"):
        Memory("memory.db")
    (tmp_path / "notes.txt").write_text("Not a database at all. " * 20)
    with pytest.raises(UnavailableError, match="not a database"):
        Memory.open(tmp_path / "notes.txt")
    with pytest.raises(UnavailableError, match="No such file"):
        Memory.open(tmp_path / "missing" / "memory.db")
    with pytest.raises(InvalidInputError, match="`model`"):
        Memory.open(tmp_path / "memory.db").should_act("A.")
