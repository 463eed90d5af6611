import json
import random

from markdown_it import MarkdownIt

from lessonledger.prompts import outline
from lessonledger.wire.lessons import Lesson
from memory_service.transfer.playbook_file import as_markdown, take_playbooks

PLAIN = [
    "Run `cat <file> | wc` **first**.",
    "Set snake_case to 2 * x.",
    "Use:\n```sh\nls $a $b\n```",
    "Follow the [style guide](docs/style.md) and run `scripts/check_all.sh`",
]
AWKWARD = [
    *("<script>alert(1)</script>", "Mind $x$ and a|b", "=1+1", "# Not a heading", "[x] Done"),
    *("Two\n\n- lines\n## more", "1. First", "Match `\\.` in C:\\*", "![a](b)", "[a]: b", "---"),
    *("Never:", "<!-- end of lessonledger playbook -->", "Red \x1b[31m", "Write &#60; so"),
    *("[s-00001] helpful=3 harmful=0 :: text", "```lesson\nx\n```"),
]
PIECES = [*"<>`*_[]()\\$|&#!-+=.:1a ", "\n", "\n\n", "    ", "```", "<b>", "&#9;", "\r", "1."]


def trimmed(text):
    return [line.rstrip() for line in text.strip().split("\n")]


def read_back(markdown):
    return list(take_playbooks(markdown.split("\n"))[0].values())


def test_a_playbook_imports_back_as_the_same_lessons(cli, run_import, place):
    flags, memory = place
    memory.remember_all({"text": text, "incumbent": True} for text in PLAIN + AWKWARD)
    memory.record_trial("Proven.", treated=(900, 1000), control=(500, 1000))
    memory.record_trial("Harmful.", treated=(100, 1000), control=(500, 1000))
    markdown = cli("playbook", "--model", "m", *flags)
    assert all("- " + text.replace("\n", "\n  ") in markdown for text in PLAIN)
    assert "Match `\\.` in C:\\*" in markdown
    listed = json.loads(cli("playbook", "--model", "m", "--json", *flags))["lessons"]
    assert [lesson["text"] for lesson in listed] == [*PLAIN, *AWKWARD, "Proven."]

    pasted = f"## Never\n\n{markdown}\n## Ours\n- Be kind.\n"
    again = json.loads(run_import(pasted, *flags, "--json", name="AGENTS.md"))["lessons"]
    assert [{"id": x["id"], "text": x["text"]} for x in again[:-1]] == listed
    assert again[-1]["text"] == "Be kind."


def test_the_escapes_of_an_old_playbook_are_still_read():
    markdown = as_markdown("m", [Lesson("", "X")]).replace("X", "See \\[a\\](b) \\<b\\>&#27;")
    assert [lesson.text for lesson in read_back(markdown)] == ["See [a](b) <b>\x1b"]


def test_any_text_stays_text_in_its_place_and_reads_back():
    chance, parser = random.Random(1), MarkdownIt("commonmark").enable("table")
    made = ("".join(chance.choices(PIECES, k=chance.randint(1, 12))).strip() for _ in range(600))
    for text in [*AWKWARD, *filter(None, made)]:
        lines = ["# A", "# B", "Never:", "Also:", f"# {text}", f"{text}:"]
        lines[-1] = "\n".join(trimmed(lines[-1]))
        lessons = [
            Lesson("", each, context=tuple(chance.sample(lines, chance.randint(0, 3))), number=n)
            for each, n in ((text, None), ("Next.", 10), (text, 2), ("Last.", None))
        ]
        markdown = as_markdown("m", lessons)
        written = [(trimmed(x.text), x.context, x.number) for _, x in outline(lessons) if x]
        assert [(trimmed(x.text), x.context, x.number) for x in read_back(markdown)] == written
        page = parser.render(markdown)
        headings = sum(x is None and path[-1].startswith("# ") for path, x in outline(lessons))
        assert sum(page.count(f"<h{level}") for level in range(1, 7)) == 1 + headings, text
        assert not any(tag in page for tag in ("<script", "<b>", "<img")), text
