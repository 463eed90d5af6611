import pytest

from memory_service.similarity.encoder import Encoder


@pytest.fixture(scope="session")
def encoder():
    return Encoder()
