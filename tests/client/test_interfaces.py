"""Embedded and remote, blocking and asynchronous: one interface, one set of results and errors."""

import asyncio
import inspect

import numpy as np
import pytest

from lessonledger import AsyncMemory, InvalidInputError, LedgerError, Memory, UnavailableError
from tests.servers import free_port

ODD_TEXT = "Use `a&b=c#d` + 100% \\u0000 of 墙 🧱?"


async def done(result):
    return await result if inspect.isawaitable(result) else result


async def scenario(memory):
    lesson = await done(memory.remember(ODD_TEXT, family="f"))
    results = [
        lesson,
        await done(
            memory.record_trial(
                lesson, treated=(np.int64(70), 100), control=(40, 100), conditions={"ok": np.True_}
            )
        ),
        await done(memory.should_act(ODD_TEXT, where={"ok": True}, strict=True)),
        await done(memory.observe("Boom 7")),
    ]
    episode = await done(memory.episode(key="e", conditions={"map": "maze"}))
    results += [episode.prompt, await done(episode.report(np.True_, tokens=np.float32(2)))]
    results += [await done(memory.decisions()), await done(memory.playbook())]
    for mistake in (
        lambda: memory.record_trial(lesson, treated=(3, 2), control=(1, 2)),
        lambda: memory.declare_metric("cost", "decrease", default=float("nan")),
        lambda: memory.remember("\ud800"),
        lambda: memory.remember("x", metadata={"a": object()}),
        lambda: memory.should_act("les_99"),
        lambda: memory.should_act("a\0"),
        lambda: memory.get_episode("ep 1?"),
        lambda: episode.report(False),
        lambda: memory.remember_all(["x" * 2000] * 6000),
    ):
        with pytest.raises(LedgerError) as caught:
            await done(mistake())
        results.append((caught.type, caught.value.detail))
    await done(memory.close())
    return results


def test_all_four_ways_give_the_same(server, project, tmp_path):
    def run(memory):
        return [repr(each).replace(memory.project, "P") for each in asyncio.run(scenario(memory))]

    who = {"agent": "a", "model": "m"}
    expected = run(Memory.open(tmp_path / "1.db", project=project, encoder="none", **who))
    assert (
        run(AsyncMemory.open(tmp_path / "2.db", project=project, encoder="none", **who)) == expected
    )
    assert run(Memory(server.url, project=project, **who)) == expected
    assert run(AsyncMemory(server.url, project=f"{project}-async", **who)) == expected


def test_a_timeout_inside_an_async_episode_counts_as_a_failure(server, project):
    async def main():
        async with AsyncMemory(server.url, project=project, model="m") as memory:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(None) as deadline, memory.episode() as episode:
                    deadline.reschedule(0)
                    await asyncio.sleep(10)
            return await memory.get_episode(episode.id)

    assert asyncio.run(main()).value == 0


def test_clear_errors_for_a_wrong_place(tmp_path):
    with pytest.raises(UnavailableError, match="cannot be reached"):
        Memory(f"http://127.0.0.1:{free_port()}", model="m", retries=1).should_act("A.")
    with pytest.raises(InvalidInputError, match=r"Memory\.open"):
        Memory("memory.db")
    (tmp_path / "notes.txt").write_text("Not a database at all. " * 20)
    with pytest.raises(UnavailableError, match="not a database"):
        Memory.open(tmp_path / "notes.txt")
    with pytest.raises(UnavailableError, match="No such file"):
        Memory.open(tmp_path / "missing" / "memory.db")
    with pytest.raises(InvalidInputError, match="`model`"):
        Memory.open(tmp_path / "memory.db").should_act("A.")
