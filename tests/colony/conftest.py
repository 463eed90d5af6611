import itertools
import shutil
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from colony import run_colony
from colony.cli import main
from tests.colony.toys import TOY
from tests.provider import Provider, completion


@pytest.fixture(autouse=True)
def _no_keys(monkeypatch):
    for name in ("COLONY_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def _same_coins(monkeypatch):
    """A real model's run gets a random identity, from which the memory's coins follow."""
    runs = itertools.count()
    counted = SimpleNamespace(token_hex=lambda _: f"{next(runs):06x}" * 2)
    monkeypatch.setattr("colony.folder.secrets", counted)


@pytest.fixture
def provider():
    """It writes `x = 1`, `x = 2` and so on, until a test gives it another `answer`."""
    numbers = itertools.count(1)
    running = Provider(lambda _: completion(f"```\nx = {next(numbers)}\n```"))
    yield running
    running.close()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def toy_run(provider, out):
    """Runs the toy task against `provider`."""

    def run(generations=1, **settings):
        chosen = {"task": TOY, "arm": "none", "report": False, **provider.settings, **settings}
        return run_colony(out, generations=generations, **chosen)

    return run


@pytest.fixture
def colony(tmp_path, monkeypatch):
    """Runs `colony` in an empty folder, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install chromium")
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments).new_page()
