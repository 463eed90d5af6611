import msgspec
import pytest

from lessonledger import Memory
from memory_service.transfer.reading import read_file


@pytest.fixture
def read(tmp_path):
    """Save text as a file and read it, checking that the API would take every body."""

    def read(text, name="trials.csv", choices=None, **defaults):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if path.stem == "trials":
            defaults = {"lesson": "Be brief.", "model": "m"} | defaults
        reading = read_file(path, defaults, choices)
        for item in reading.items:
            msgspec.json.decode(msgspec.json.encode(item), type=type(item))
        return reading

    return read


@pytest.fixture(autouse=True)
def _no_encoder(monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")


@pytest.fixture
def run_import(cli, tmp_path):
    """Save text as a file, and run `lessonledger import` on it."""

    def run(text, *flags, name="trials.csv", status=0):
        (tmp_path / name).write_text(text, encoding="utf-8")
        given = ["--lesson", "Be brief.", "--model", "m"] if name == "trials.csv" else []
        return cli("import", name, *given, *flags, status=status)

    return run


@pytest.fixture(params=["--db", "--url"])
def place(request, tmp_path, project):
    """The flags that lead a command to a project, and a memory on that project."""
    if request.param == "--url":
        location = request.getfixturevalue("server").url
        memory = Memory(location, project=project, model="m")
    else:
        location = tmp_path / "memory.db"
        memory = Memory.open(location, project=project, model="m", encoder="none")
    with memory:
        yield [request.param, location, "--project", project], memory
