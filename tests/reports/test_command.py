import csv
import io
import json
import subprocess
import sys
from html import unescape

import pytest
from markdown_it import MarkdownIt

from lessonledger import Memory

AWKWARD = [
    "<script>alert(1)</script>",
    "$x$ and $y$",
    "a | b \\| c",
    "=1+1",
    "-2+3 **bold** [link](http://example.com) `code` &amp; ~~gone~~",
]


@pytest.fixture
def report(cli, server, project):
    def run(*arguments, **options):
        return cli("report", "--url", server.url, "--project", project, *arguments, **options)

    return run


@pytest.fixture
def awkward(remote):
    remote.record_trials(
        {
            "text": text,
            "agent": text,
            "model": model,
            "conditions": {"k": text},
            "treated": (800, 1000),
            "control": (500, 1000),
            "verdict": "hurt",
        }
        for text in AWKWARD
        for model in ("=m()", "n|o")
    )


def test_json_is_the_http_answer(report, http, awkward):
    answer = http.get("/reports/pooled", params={"by": "k", "where": "k:=1+1"}).json()
    assert json.loads(report("--json", "--by", "k", "--where", "k:=1+1")) == answer
    assert len(answer["groups"]) == 2


def test_text_is_for_people_and_cannot_drive_the_terminal(report, remote):
    remote.record_trial("Ring\x07 \x1b[2Jtwice.", treated=(14, 20), control=(9, 20))
    printed = report("les_1")
    assert printed.startswith("Ring\\x07 \\x1b[2Jtwice.\n===")
    assert "Mantel-Haenszel  +25.0" in printed
    assert "fixed in advance" in " ".join(printed.split())
    assert "no randomised evidence" in report("--model", "other")


def test_markdown_renders_users_text_as_it_was(report, awkward):
    markdown = report("--format", "markdown", "--by", "agent")
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert {"".join(child.content for child in children) for children in inline} >= set(AWKWARD)
    assert markdown.count("$") == markdown.count("\\$") > 0


def test_csv_holds_no_formula_and_keeps_its_numbers(report, remote, awkward):
    remote.record_trial("Down.", treated=(1, 3), control=(2, 3), model="z")
    rows = list(csv.DictReader(io.StringIO(report("--format", "csv", "--by", "agent"))))
    for row in rows:
        assert not any(row[name].startswith(tuple("=+-@")) for name in ("model", "label", "text"))
    assert {row["text"].removeprefix("'") for row in rows} >= set(AWKWARD)
    (down,) = (row for row in rows if (row["model"], row["label"]) == ("z", "mantel_haenszel"))
    assert (float(down["estimate"]), down["holds"]) == (pytest.approx(-1 / 3), "fixed_sample")
    sections = {"pooled", "trial", "breakdown", "receiver", "difference", "rejected_alone"}
    assert {row["section"] for row in rows} == sections


def test_a_files_name_gives_its_format(report, awkward, tmp_path):
    for name in ("r.html", "r.MD", "r.csv", "r.json"):
        report("-o", name)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert AWKWARD[0] in unescape(page)
    assert (tmp_path / "r.MD").read_text(encoding="utf-8").startswith("# All lessons")
    assert (tmp_path / "r.csv").read_bytes().startswith("\ufeffsection,".encode())
    assert "give --format" in report("-o", "r.pdf", status=2)
    assert "No such file" in report("-o", "missing/r.html", status=1)
    assert "`family` 'f' has no lessons" in report("--family", "f", status=1)


def test_writing_a_report_loads_no_web_framework(server, project):
    script = (
        "import sys; from memory_service.cli import main;"
        "main(sys.argv[1:], standalone_mode=False);"
        "assert not {'litestar', 'matplotlib'} & set(sys.modules)"
    )
    arguments = ["report", "--url", server.url, "--project", project, "--format", "html"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    assert (done.returncode, done.stdout[:15]) == (0, b"<!doctype html>"), done.stderr


def test_a_report_on_no_project_names_those_that_exist(cli):
    with Memory.open("other.db", project="bots", encoder="none") as memory:
        memory.remember("A.")
    assert "Give --project one of: bots." in cli("report", "--db", "other.db")
