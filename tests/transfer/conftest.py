import msgspec
import pytest

from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.trials import NewTrial
from memory_service.transfer.reading import read_file


@pytest.fixture
def read(tmp_path):
    """Save text as a file and read it, checking that the API would take every body."""

    def read(text, name="trials.csv", **defaults):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        if path.stem == "trials":
            defaults = {"lesson": "Be brief.", "model": "m"} | defaults
        reading = read_file(path, defaults)
        wire_type = NewTrial if reading.kind == "trials" else NewLesson
        for item in reading.items:
            msgspec.json.decode(msgspec.json.encode(item.body), type=wire_type)
        return reading

    return read
