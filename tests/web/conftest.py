import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from lessonledger import Memory


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install chromium")
    expect.set_options(timeout=60_000)  # Only a failure waits so long, however busy the machine.
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser, server):
    """A page that must raise no error, break no rule of its policy and fetch from nowhere else."""
    opened, trouble = browser.new_page(base_url=server.url), []
    ours = (server.url, "file:", "data:")
    opened.on("pageerror", lambda error: trouble.append(error))
    opened.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    opened.on("console", lambda said: "status of 4" in said.text or trouble.append(said.text))
    opened.on("request", lambda sent: sent.url.startswith(ours) or trouble.append(sent.url))
    yield opened
    opened.close()
    assert trouble == []


@pytest.fixture
def remote(server, project):
    with Memory(server.url, project=project, agent="tester", model="m") as memory:
        yield memory
