"""Servers that share a PostgreSQL, while they and it are killed."""

import asyncio
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psycopg
import pytest

from lessonledger import InvalidInputError, Memory
from memory_service.ledger.opening import open_database
from tests.servers import Postgres, Server, bearer, new_token

WRITERS = 64
LESSONS = 8
BASE = "/v1/projects/bots"


def start_together(database, ports):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(lambda p: Server(database, port=p, encoder="none"), ports))


def trial(key):
    draw = random.Random(key)
    return {
        "text": f"Rule {draw.randrange(LESSONS)}.",
        "agent": f"agent-{draw.randrange(14)}",
        "model": "m",
        "treated": {"count": draw.randint(5, 20), "total": 20},
        "control": {"count": draw.randint(0, 15), "total": 20},
        "key": key,
    }


class Crowd:
    """Writers in pairs, each pair sending the same keys, and one follower of the log."""

    def __init__(self, urls):
        self.urls = urls
        self.acknowledged = []
        self.followed = []
        self.failures = 0
        self.finishing = False

    async def run(self):
        limits = httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(timeout=60, limits=limits) as self.http, asyncio.timeout(240):
            writers = asyncio.gather(*map(self.write, range(WRITERS)))
            while not writers.done():
                await self.follow()
                await asyncio.sleep(0.02)
            await writers
            while await self.follow():
                pass

    async def write(self, writer):
        for number in itertools.takewhile(lambda _: not self.finishing, itertools.count()):
            body = trial(f"{writer // 2}-{number}")
            answer = await self.insist(writer, "POST", "/trials", json=body)
            self.acknowledged.append((body["key"], answer["seq"]))
            if writer < 4:  # what one replica has acknowledged, the other shows
                page = await self.insist(writer + 1, "GET", f"/events?after={answer['seq'] - 1}")
                assert page["items"][0]["key"] == body["key"]

    async def follow(self):
        after = self.followed[-1]["seq"] if self.followed else 0
        page = await self.insist(after, "GET", f"/events?after={after}&limit=1000")
        self.followed += page["items"]
        return page["items"]

    async def insist(self, first, method, path, **body):
        urls = itertools.cycle(self.urls[::-1] if first % 2 else self.urls)
        while True:
            try:
                response = await self.http.request(method, next(urls) + BASE + path, **body)
            except httpx.TransportError:
                pass
            else:
                if response.status_code != 503:
                    return response.raise_for_status().json()
            self.failures += 1
            await asyncio.sleep(0.4)

    def wait_for(self, more, running):
        goal = len(self.acknowledged) + more
        while len(self.acknowledged) < goal:
            assert not running.done(), running.result()
            time.sleep(0.02)


def views(url):
    paths = ("/decisions?model=m", "/reports/pooled?by=agent", "/lessons", "/verify")
    with httpx.Client(base_url=url + BASE, timeout=60) as client:
        return [client.get(path).raise_for_status().json() for path in paths]


@pytest.mark.usefixtures("postgres")
def test_nothing_acknowledged_is_lost_or_doubled(cli, request):
    with closing(Postgres(durable=True)) as cluster, ThreadPoolExecutor() as threads:
        database = cluster.new_database()
        servers = start_together(database, [0, 0])
        request.addfinalizer(lambda: [server.kill() for server in servers])
        crowd = Crowd([server.url for server in servers])
        running = threads.submit(asyncio.run, crowd.run())
        try:
            for index in (0, 1):
                crowd.wait_for(100, running)
                servers[index].kill()
                servers[index] = Server(database, port=servers[index].port, encoder="none")
            crowd.wait_for(100, running)
            cluster.stop("immediate")
            probes = [httpx.get(f"{servers[0].url}/{path}") for path in ("health", "ready")]
            cluster.start()
            crowd.wait_for(100, running)
        finally:
            crowd.finishing = True
        running.result()

        assert [each.status_code for each in probes] == [200, 503]
        assert crowd.failures > WRITERS
        stored = [(e["key"], e["seq"]) for e in crowd.followed if e["kind"] == "trial"]
        assert sorted(stored) == sorted(set(crowd.acknowledged))
        assert len(stored) == len(dict(stored)) < len(crowd.acknowledged)
        first, second = (views(server.url) for server in servers)
        assert [e["seq"] for e in crowd.followed] == list(range(1, first[-1]["events"] + 1))
        assert first[-1]["problem"] is None
        assert sum(each["evidence"]["trials"] for each in first[0]["items"]) == len(stored)
        cli("rebuild", "--db", database)
        assert first == second == views(servers[0].url)
        print(
            f"{len(crowd.acknowledged)} answers, {len(stored)} keys, {crowd.failures} failed tries"
        )


def sessions(database, condition="true"):
    with psycopg.connect(database) as connection:
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        query = f"FROM pg_stat_activity WHERE {others} AND backend_type = 'client backend'"
        return connection.execute(f"SELECT count(*) {query} AND {condition}").fetchone()[0]


def test_a_busy_project_holds_up_no_other_and_connections_stay_bounded(postgres):
    database = postgres.new_database()
    headers, holding, release = (
        bearer(new_token(database, None)),
        *(threading.Event() for _ in "ab"),
    )

    def hold():
        with closing(open_database(database)) as opened, opened.writing("bots"):
            holding.set()
            release.wait(60)

    with (
        Server(f"{database}?connection_limit=3", encoder="none", rate_limit=0) as server,
        httpx.Client(base_url=server.url, headers=headers, timeout=30) as client,
        ThreadPoolExecutor(100) as threads,
    ):
        threads.submit(hold)
        assert holding.wait(60)
        stuck = [
            threads.submit(client.post, f"{BASE}/trials", json=trial(f"k{n}")) for n in range(60)
        ]
        try:
            while not sessions(database, "wait_event = 'advisory'"):
                time.sleep(0.02)
            others = threads.map(
                lambda n: client.post(f"/v1/projects/p{n}/trials", json=trial("k")), range(20)
            )
            assert {each.status_code for each in others} == {200}
            assert client.get(f"{BASE}/events").json()["items"] == []
            assert sessions(database) <= 3 + 1
            assert not any(each.done() for each in stuck)
        finally:
            release.set()
        assert {each.result().status_code for each in stuck} == {200}

        with psycopg.connect(database) as connection:
            connection.execute("UPDATE lessonledger_version SET version_num = '9999'")
        assert "Upgrade" in client.get("/ready").json()["detail"]
    with pytest.raises(InvalidInputError, match="Upgrade"):
        open_database(database)


def test_connections_that_died_while_idle_cost_no_request(postgres):
    database = postgres.new_database()
    with Memory.open(database, agent="a", encoder="none") as memory:
        memory.remember("One.")
        assert sessions(database)
        with psycopg.connect(database) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
        assert memory.remember("Two.").id == "les_2"
