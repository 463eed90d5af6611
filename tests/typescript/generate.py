"""`python -m tests.typescript.generate` brings the TypeScript client's types up to date."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.servers import Server
from tests.shared_data import REPOSITORY

PACKAGE = REPOSITORY / "clients" / "typescript"
GENERATED = PACKAGE / "src" / "generated"
QUIET = ("--no-audit", "--no-fund", "--no-update-notifier")


def run(*command, cwd=PACKAGE, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_tools():
    installed = PACKAGE / "node_modules" / ".package-lock.json"
    wanted = PACKAGE / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
        run("npm", "ci", "--ignore-scripts", *QUIET)


def generate(server, folder=GENERATED):
    install_tools()
    run("node", "generate.js", server.url, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, Server(Path(scratch, "m.db"), encoder="none") as server:
        generate(server)
