"""The index is a view: it follows other processes, other encoders, and the loss of its cache."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import httpx
import numpy as np
import pytest

from lessonledger import Memory
from memory_service.api.app import Options, create_app
from memory_service.api.shared_memory import SharedMemory
from memory_service.bootstrap import open_service
from memory_service.service.events import rebuild_views
from memory_service.service.redaction import redact
from memory_service.similarity import loading
from memory_service.similarity.encoder import Encoder
from tests.search.samples import CLOSE, HELPS, REWORDED, SCHEMA, WALLS, candidates, ids, many
from tests.servers import Server


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def save_word_model(folder, width, seed):
    """A real sentence-transformers model, which gives each word a random direction."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    (file,) = loading._cache("Xenova/all-MiniLM-L6-v2").glob("snapshots/*/tokenizer.json")
    tokenizer = Tokenizer.from_file(str(file))
    shape = (tokenizer.get_vocab_size(), width)
    weights = np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, weights)]).save(str(folder))


def test_two_processes_see_each_others_lessons(server, served_file, project):
    with Memory(server.url, project=project) as there, Memory.open(served_file) as here:
        here = here.using(project=project)
        assert here.search("walls") == there.search("walls") == []
        close, walls = there.remember(CLOSE), here.remember(WALLS)
        assert here.remember(REWORDED).id == close.id
        assert there.search("obstacles and barriers")[0].id == walls.id


def test_another_encoder_embeds_everything_again(file, tmp_path, capfd):
    texts = many(20)
    with Memory.open(file) as memory:
        memory.remember_all(texts)
    for seed, width in enumerate([384, 384, 64]):
        save_word_model(tmp_path / "model", width, seed)
        with Memory.open(file, encoder=str(tmp_path / "model")) as memory:
            best = [memory.search(text, limit=1)[0] for text in texts]
            assert [(each.text, round(each.score, 3)) for each in best] == [(t, 1) for t in texts]
            assert len(memory.events()) == 20
    assert sql(file, "SELECT count(*) FROM vectors GROUP BY encoder") == [(20,)] * 4
    assert "Loading weights" not in capfd.readouterr().err


def test_a_rebuild_keeps_the_vectors_and_runs_no_model(memory, database, monkeypatch):
    memory.remember_all([CLOSE, REWORDED, WALLS])
    before, encoded, encode = memory.search("files"), [], Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda e, texts: encoded.extend(texts) or encode(e, texts)
    )
    with closing(open_service(database)) as service:
        rebuild_views(service.project(memory.project))
    with Memory.open(database, project=memory.project, model="m") as reopened:
        assert reopened.search("files") == before
    assert encoded == ["files"]


def test_a_trials_text_needs_no_model_and_is_compared_later(memory, monkeypatch):
    close = memory.remember(CLOSE)
    with monkeypatch.context() as patch:
        patch.delattr(Encoder, "encode")
        late = memory.record_trial(REWORDED, **HELPS).lesson
        always, never = (
            memory.record_trial(f"{word} retry after a 429", **HELPS).lesson
            for word in ("Always", "Never")
        )
        assert memory.should_act(REWORDED).lesson == late != close.id
    waiting = [(pair.lesson.id, pair.into.id) for pair in memory.duplicates()]
    assert waiting == [(late, close.id), (never, always)]
    assert len(candidates(memory, "The API answers 429")) == 1
    assert [event["kind"] for event in memory.events()].count("compared") == 2


def test_search_catches_up_in_a_running_process_once_the_model_is_there(
    file, tmp_path, monkeypatch
):
    monkeypatch.setattr(loading, "RETRY_SECONDS", 0)
    with Memory.open(file, encoder=str(tmp_path / "later")) as memory:
        walls, _ = memory.remember_all([WALLS, SCHEMA])
        assert ids(memory.search("walls")) == [walls.id]
        save_word_model(tmp_path / "later", 64, seed=0)
        assert len(memory.search("walls")) == 2
    assert sql(file, "SELECT count(*) FROM vectors") == [(2,)]


def test_offline_then_killed_then_without_its_cache_nothing_is_lost(file, tmp_path, monkeypatch):
    with monkeypatch.context() as offline:
        offline.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
        offline.setenv("HF_HUB_OFFLINE", "1")
        with Server(file) as server, Memory(server.url, model="m") as memory:
            walls, schema, again = memory.remember_all([WALLS, SCHEMA, WALLS.rstrip(".")])
            memory.record_trial(WALLS, **HELPS)
            assert (again.id, memory.should_act(WALLS).evidence.trials) == (walls.id, 1)
            assert ids(memory.search("wall")) == [walls.id]
            assert candidates(memory, "Write a bot") == {schema.id}  # by a shared word
            assert memory.duplicates() == []
            health = httpx.get(f"{server.url}/health").json()
            assert (health["status"], health["encoder"]["state"]) == ("degraded", "unavailable")
            assert "could not be loaded" in health["encoder"]["error"]
            server.kill()
    for _ in range(2):
        with Memory.open(file) as memory:
            assert ids(memory.search("obstacles and barriers")) == [walls.id, schema.id]
        assert sql(file, "SELECT count(*) FROM vectors") == [(2,)]
        sql(file, "DELETE FROM vectors")


def test_the_server_answers_and_takes_evidence_while_the_encoder_works(file, monkeypatch):
    started, released, encode = threading.Event(), threading.Event(), Encoder.encode

    def held(encoder, texts):
        started.set()
        assert released.wait(60)
        return encode(encoder, texts)

    async def statuses(app):
        transport, project = httpx.ASGITransport(app), "/v1/projects/default"
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            lesson = {"text": WALLS, "agent": "a"}
            remembering = asyncio.create_task(http.post(f"{project}/lessons", json=lesson))
            assert await asyncio.to_thread(started.wait, 60)
            arm = {"count": 5, "total": 10}
            trial = {"text": SCHEMA, "agent": "a", "model": "m", "treated": arm, "control": arm}
            meanwhile = [
                await http.get("/health"),
                await http.post(f"{project}/trials", json=trial),
            ]
            released.set()
            return [answer.is_success for answer in (*meanwhile, await remembering)]

    monkeypatch.setattr(Encoder, "encode", held)
    with closing(open_service(file)) as service:
        app = create_app(
            service, Options(workers=1, rate_limit=0, access_log=False), SharedMemory(1)
        )
        assert asyncio.run(statuses(app)) == [True] * 3


def test_a_vector_is_made_from_the_text_as_stored_without_its_secrets(local):
    stored = local.remember("Log in with ghp_" + "a1B2c3" * 6).text
    assert "a1B2c3" not in stored
    assert local.search(stored)[0].score == pytest.approx(1)


@pytest.mark.parametrize("encoder", [None, "none"])
def test_an_erased_text_leaves_the_table_and_every_index(file, encoder):
    with Memory.open(file, encoder=encoder) as memory, closing(open_service(file)) as other:
        secret, _ = memory.remember_all(["The key is sk_live_123.", WALLS])
        assert memory.search("sk_live_123")[0].id == secret.id
        redact(other.project("default"), [secret.id], None, "operator", "A leak")
        assert secret.id not in ids(memory.search("sk_live_123"))
        assert memory.search("walls")[0].text == WALLS
    assert sql(file, "SELECT * FROM vectors WHERE seq = 1") == []
