"""The TypeScript client as users get it: packed, installed elsewhere, and on a real server."""

import json
import os
import re
import shutil

import pytest

from lessonledger import Memory
from tests.client import scenarios
from tests.shared_data import REPOSITORY
from tests.typescript.generate import GENERATED, PACKAGE, QUIET, generate, install_tools, run

pytestmark = pytest.mark.skipif(
    shutil.which("npm") is None, reason="npm is not installed (apt-get install nodejs npm)"
)


@pytest.fixture(scope="module")
def node(tmp_path_factory, server):
    """Runs node in a project that has installed the package and compiled its code against it."""
    install_tools()
    folder, tools = tmp_path_factory.mktemp("consumer"), PACKAGE / "node_modules"
    run("npm", "pack", "--pack-destination", folder, *QUIET)
    (folder / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", *QUIET, *folder.glob("*.tgz"), cwd=folder)

    shutil.copytree(PACKAGE / "test", folder, dirs_exist_ok=True)
    guide = (REPOSITORY / "docs/reference/typescript.md").read_text()
    (folder / "guide.ts").write_text(re.search(r"```ts\n(.*?)```", guide, re.DOTALL)[1])
    settings = ["--strict", "--skipLibCheck", "--module", "nodenext", "--lib", "es2022"]
    types = ["--typeRoots", tools / "@types", "--types", "node"]
    run(tools / ".bin" / "tsc", *settings, *types, *folder.glob("*.ts"), cwd=folder)

    addresses = {"SERVER_URL": server.url, "LESSONLEDGER_URL": server.url}
    return lambda *arguments: run("node", *arguments, cwd=folder, env=os.environ | addresses)


def test_its_own_tests_pass(node):
    summary = node("--test-reporter=tap", "client.test.js")
    written = (PACKAGE / "test" / "client.test.ts").read_text().count("\ntest(")
    assert f"# pass {written}\n" in summary


def test_the_shared_scenarios_give_what_python_does(node, server, project):
    played = json.loads(node("scenarios.js", scenarios.FILE, project))
    for number, (name, results) in enumerate(zip(scenarios.SCENARIOS, played, strict=True)):
        python = Memory(server.url, project=f"{project}-python-{number}", **scenarios.WHO)
        expected = scenarios.play(python, name)
        assert scenarios.comparable(results, name, f"{project}-{number}") == expected


def test_the_guides_example_runs(node, server):
    assert "success rose" in node("guide.js")
    with Memory(server.url, project="bots") as memory:
        assert memory.episodes()[-1].also == {"tokens": 420}


def test_the_generated_types_have_not_drifted(server, tmp_path):
    generate(server, tmp_path)
    fresh, kept = (
        {f.name: f.read_text() for f in each.iterdir()} for each in (tmp_path, GENERATED)
    )
    drifted = [name for name in fresh | kept if fresh.get(name) != kept.get(name)]
    assert not drifted, "Run `python -m tests.typescript.generate`"


def test_it_has_no_dependencies_and_its_lock_names_no_registry():
    assert "dependencies" not in json.loads((PACKAGE / "package.json").read_text())
    assert '"resolved"' not in (PACKAGE / "package-lock.json").read_text()
