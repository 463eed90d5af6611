"""clients/python is a distribution of its own too. `.ci/check-install` builds and runs it."""

import tomllib

from tests.shared_data import REPOSITORY


def test_it_asks_for_the_same_versions_as_the_whole():
    whole, light = (
        tomllib.loads((REPOSITORY / folder / "pyproject.toml").read_text())["project"]
        for folder in (".", "clients/python")
    )
    for field in ("version", "requires-python", "license"):
        assert light[field] == whole[field]
    assert set(light["dependencies"]) < set(whole["dependencies"])
    assert light["optional-dependencies"].items() <= whole["optional-dependencies"].items()
