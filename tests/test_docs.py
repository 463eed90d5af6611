"""Every ```python block in the manual runs: a page's blocks in order, in an empty folder."""

import re

import pytest

from tests.manual import generate
from tests.shared_data import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
RELEASED = dict(
    page.split("\n", 1)
    for page in (REPOSITORY / "tests/manual/release_0_1.md").read_text().split("\n## ")[1:]
)


def run_examples(text, name):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.findall(text):
        exec(compile(block, name, "exec"), namespace)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if BLOCK.search(p.read_text())],
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page.read_text(), str(page))


@pytest.mark.parametrize("name", RELEASED)
def test_the_examples_of_release_0_1_still_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(RELEASED[name], name)


def test_the_readme_shows_what_its_example_learns(cli):
    readme = PAGES[0].read_text()
    exec(BLOCK.search(readme)[1], {})
    assert f"$ lessonledger lessons\n{cli('lessons')}```" in readme


def leads_somewhere(page, path, anchor):
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = HEADING.findall(target.read_text().lower())
    return anchor in {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [(page, *link) for page in PAGES for link in LINK.findall(page.read_text())]
    assert [link for link in links if not leads_somewhere(*link)] == []


def test_the_generated_tables_are_up_to_date():
    texts = {page.name: page.read_text() for page in generate.REFERENCE.glob("*.md")}
    stale = [name for name, text in texts.items() if generate.regenerated(text) != text]
    assert not stale, "Run `python -m tests.manual.generate`"
    shown = {block[2] for text in texts.values() for block in generate.BLOCK.finditer(text)}
    assert shown == set(generate.TABLES)


def test_every_page_is_linked_to():
    links = [(page, path) for page in PAGES for path, _ in LINK.findall(page.read_text()) if path]
    linked = {(page.parent / path).resolve() for page, path in links}
    assert [page for page in PAGES if page not in linked] == []
