import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from lessonledger import InvalidInputError, Memory
from memory_service.similarity import loading
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.loading import Lazy, ModelUnavailableError

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def cosine(encoder, a, b):
    first, second = encoder.encode([a, b])
    return float(first @ second)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = [f"Lesson {'about walls ' * size}{size}" for size in range(20)] + ["检查日志"]
    alone = np.concatenate([encoder.encode([text]) for text in texts])
    assert np.array_equal(encoder.encode(texts), alone)
    assert np.allclose(np.linalg.norm(alone, axis=1), 1)
    assert encoder.encode([]).shape == (0, 384)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("部署之前先备份数据库", "给客户回复要礼貌"),
        ("สำรองข้อมูลก่อนเสมอ", "ตอบลูกค้าอย่างสุภาพ"),
        ("Проверяй резервные копии", "Отвечай клиентам вежливо"),
        ("用 git 保存修改记录", "别把密码放进 git"),
        ("👍", "🔥"),
    ],
)
def test_unreadable_texts_do_not_match(encoder, a, b):
    assert cosine(encoder, a, b) < 0.25


def test_the_end_of_a_long_lesson_counts(encoder):
    opening = "The nightly job reads the vendor file and loads it. " * 30
    a, b = opening + "Then bake a cake. " * 15, opening + "Then page the engineer. " * 15
    assert cosine(encoder, a, b) < 0.995


def test_a_named_model_reads_other_languages(encoder, cli):
    assert "is ready" in cli("download", "--encoder", MULTILINGUAL_ENCODER)
    named = Encoder(MULTILINGUAL_ENCODER)
    assert named.name != encoder.name
    assert cosine(named, "Back up the database before deploying", "部署之前先备份数据库") > 0.6
    assert cosine(named, "Be polite to customers", "部署之前先备份数据库") < 0.25
    past_its_128_tokens = "部署之前先备份数据库，" * 23
    assert cosine(named, past_its_128_tokens + "给客户回复要礼貌", past_its_128_tokens) < 0.9999


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ModelUnavailableError, match=r"gone.*no such folder"):
        Encoder(str(tmp_path / "gone")).encode(["text"])


@pytest.fixture
def run_without_hub():
    """Run Python with the hub at a port that this test holds and that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "no_proxy": "*"}

        def run(code, **environment):
            source = f"import sys\nfrom memory_service.similarity.encoder import Encoder\n{code}"
            return subprocess.run(
                [sys.executable, "-c", source],
                env=os.environ | hub | environment,
                capture_output=True,
                text=True,
                timeout=60,
            )

        yield run


def test_a_cached_start_loads_no_http_client_and_no_torch(encoder, run_without_hub):
    encoder.model.get()
    code = "Encoder().encode(['a']); print({'torch', 'httpx', 'httpx2'} & set(sys.modules))"
    assert run_without_hub(code).stdout == "set()\n"


@pytest.mark.parametrize("name", [None, MULTILINGUAL_ENCODER])
def test_no_model_is_one_clear_error(run_without_hub, tmp_path, name):
    failed = run_without_hub(f"Encoder({name!r}).encode(['a'])", HF_HUB_CACHE=str(tmp_path))
    assert "ModelUnavailableError: The model" in failed.stderr.splitlines()[-1]
    assert "Retrying" not in failed.stderr


USE_A_MEMORY = """
from lessonledger import Memory
from memory_service.similarity import loading
loading.RETRY_SECONDS = 0
loading.PATIENCE.set(2)
for number in range(3):
    with Memory.open("{folder}/memory.db", model="m") as memory:
        memory.remember(f"Check schema {{number}} before writing SQL.")
        print(len(memory.search("SQL")))
"""


def test_a_program_is_warned_once_that_it_has_no_model(run_without_hub, tmp_path):
    done = run_without_hub(USE_A_MEMORY.format(folder=tmp_path), HF_HUB_CACHE=str(tmp_path))
    assert done.stdout.split() == ["1", "2", "3"]
    [warning] = done.stderr.splitlines()
    assert "could not be loaded" in warning
    assert "`lessonledger download`" in warning


def test_a_stalled_download_blocks_nothing(run_without_hub, tmp_path):
    """The hub names each file and then sends none of it, until the program has ended."""
    ended, downloads = threading.Event(), []

    class SilentHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in {"X-Repo-Commit": "0" * 40, "ETag": "1", "Content-Length": "9"}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            downloads.append(self.path)
            ended.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), SilentHub) as hub:
        threading.Thread(target=hub.serve_forever).start()
        try:
            done = run_without_hub(
                USE_A_MEMORY.format(folder=tmp_path),
                HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}",
                HF_HUB_CACHE=str(tmp_path),
                HF_HUB_DOWNLOAD_TIMEOUT="600",
            )
        finally:
            ended.set()
            hub.shutdown()
    assert done.stdout.split() == ["1", "2", "3"]
    assert done.stderr.count("its download has stalled") == 1
    assert len([path for path in downloads if "/resolve/" in path]) <= 1


def test_a_download_is_waited_for_while_its_files_grow(tmp_path, monkeypatch):
    sizes, arrived = iter(range(10)), threading.Event()

    def size(_):
        if (found := next(sizes, None)) is None:
            arrived.set()
            return object()
        return found

    monkeypatch.setattr(loading, "_size", size)
    before = loading.PATIENCE.set(0.001)
    try:
        assert loading._unless_stalled(tmp_path, arrived.wait)
    finally:
        loading.PATIENCE.reset(before)


def test_a_named_model_without_its_extra_is_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InvalidInputError, match="the extra `encoders`"):
        Memory.open(tmp_path / "memory.db", encoder=MULTILINGUAL_ENCODER)


def test_download_names_the_cause_of_a_failure(cli, tmp_path):
    assert "no such folder" in cli("download", "--encoder", tmp_path / "gone", status=1)


def test_a_model_in_the_cache_of_sentence_transformers_needs_no_hub(tmp_path, monkeypatch):
    (tmp_path / "models--someone--model").mkdir()
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    monkeypatch.delattr(loading, "_probe")
    assert loading.cached_first("someone/model", lambda local_files_only: local_files_only)


def test_a_failure_is_remembered_and_can_be_retried(tmp_path, monkeypatch):
    file = tmp_path / "model"
    hasty, patient = Lazy("m", file.read_text), Lazy("m", file.read_text)
    with pytest.raises(ModelUnavailableError):
        hasty.get()
    monkeypatch.setattr(loading, "RETRY_SECONDS", 0)
    with pytest.raises(ModelUnavailableError):
        patient.get()
    file.write_text("weights")
    with pytest.raises(ModelUnavailableError):
        hasty.get()
    assert (patient.get(), patient.error) == ("weights", None)


def test_threads_share_one_load():
    model = Lazy("m", lambda: np.sort(np.arange(10**6)))
    with ThreadPoolExecutor(8) as pool:
        loaded = list(pool.map(lambda _: model.get(), range(8)))
    assert len(set(map(id, loaded))) == 1
