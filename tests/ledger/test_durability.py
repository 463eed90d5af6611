"""Nothing acknowledged is lost, and nothing retried is doubled."""

import itertools
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from lessonledger import Memory, UnavailableError
from tests.servers import Server

WRITERS = 8
TRIAL = {"treated": (3, 5), "control": (2, 5)}


def write(memory, key):
    """Single trials and arrays take different ways to the disk, so both are used."""
    if key.endswith("0"):
        return memory.record_trials([{"text": "A lesson.", **TRIAL, "key": key}])[0].seq
    return memory.record_trial("A lesson.", **TRIAL, key=key).seq


def test_killing_the_server_under_eight_writers(new_database):
    location, sent, acknowledged = new_database(), [], {}

    def keep_writing(memory, writer):
        for number in range(5_000):
            sent.append(key := f"{writer}-{number}")
            try:
                acknowledged[key] = write(memory, key)
            except UnavailableError:
                return

    with Server(location) as server, ThreadPoolExecutor(WRITERS) as pool:
        memory = Memory(server.url, model="m", retries=0, outbox=False)
        writers = [pool.submit(keep_writing, memory, writer) for writer in range(WRITERS)]
        while len(acknowledged) < 200 and not any(writer.done() for writer in writers):
            time.sleep(0.005)
        server.kill()
    assert len(sent) == len(acknowledged) + WRITERS >= 200

    with Memory.open(location, model="m") as memory:
        stored = {event["key"]: event["seq"] for event in memory.events()}
        assert acknowledged.items() <= stored.items()
        retried = {key: write(memory, key) for key in sent}
        assert acknowledged.items() <= retried.items()
        assert memory.should_act("A lesson.").evidence.trials == len(sent)
        assert memory.verify().problem is None


def write_until_killed(location, writer, acknowledgements):
    memory = Memory.open(location, model="m")
    with acknowledgements.open("a", buffering=1) as file:
        for number in itertools.islice(itertools.count(), 5_000):
            print(f"{writer}-{number}", write(memory, f"{writer}-{number}"), file=file)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_killing_eight_processes_that_share_a_new_database(new_database, tmp_path):
    location = new_database()
    files = [tmp_path / str(writer) for writer in range(WRITERS)]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["memory_service.bootstrap", "alembic.command", "psycopg", __name__]
    )
    processes = [
        context.Process(target=write_until_killed, args=(location, writer, file))
        for writer, file in enumerate(files)
    ]
    for process in processes:
        process.start()
    while not all(file.exists() and file.stat().st_size > 100 for file in files):
        assert not any(process.exitcode for process in processes)
        time.sleep(0.01)
    for process in processes:
        process.kill()
        process.join()

    acknowledged = dict(line.split() for file in files for line in file.read_text().splitlines())
    with Memory.open(location, model="m") as memory:
        stored = {event["key"]: str(event["seq"]) for event in memory.events() if event["key"]}
        assert acknowledged.items() <= stored.items()
        assert memory.should_act("A lesson.").evidence.trials == len(stored)
        assert memory.verify().problem is None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("in_use", [False, True])
def test_a_child_forked_while_the_file_is_in_use_refuses_rather_than_lose_writes(tmp_path, in_use):
    context = multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def child():
        try:
            answers.put(memory.remember("From the child.").id)
        except UnavailableError as error:
            answers.put(error.detail)

    with Memory.open(tmp_path / "memory.db", encoder="none") as memory:
        memory.remember("From the parent.")
        process = context.Process(target=child)
        with memory._transport.service.database.reading() if in_use else nullcontext():
            process.start()
        process.join(60)
        assert process.exitcode == 0
        assert ("was forked" if in_use else "les_2") in answers.get()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_one_of_each_accident_under_four_writers(tmp_path):
    from benchmarks.durability import ACCIDENTS, FAULTS, Soak

    figures = Soak(tmp_path, seed=1).run(len(ACCIDENTS))
    assert figures["writes acknowledged"] > len(ACCIDENTS)
    assert figures["writes refused, and tried again"] > 0
    assert {fault: figures[fault] for fault in FAULTS} == dict.fromkeys(FAULTS, 0)


def test_the_client_retries_across_a_restart(tmp_path):
    with Server(tmp_path / "memory.db") as first:
        memory = Memory(first.url, model="m", retries=12, outbox=False)
        write(memory, "before")
    with ThreadPoolExecutor(1) as pool:
        during = pool.submit(write, memory, "during")
        with Server(tmp_path / "memory.db", port=first.port):
            assert during.result() == 4
