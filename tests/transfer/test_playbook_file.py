import json
import random

from markdown_it import MarkdownIt

from memory_service.transfer.playbook_file import as_markdown, take_playbooks

PLAIN = [
    "Run `cat <file> | wc` **first**.",
    "Set snake_case to 2 * x.",
    "Use:\n```sh\nls $a $b\n```",
]
AWKWARD = [
    *("<script>alert(1)</script>", "Mind $x$ and a|b", "=1+1", "# Not a heading", "[x] Done"),
    *("Two\n\n- lines\n## more", "1. First", "Match `\\.` in C:\\*", "![a](b)", "[a]: b", "---"),
    *("Never:", "<!-- end of lessonledger playbook -->", "Red \x1b[31m", "Write &#60; so"),
    "[s-00001] helpful=3 harmful=0 :: text",
]
PIECES = [*"<>`*_[]()\\$|&#!-+=.:1a ", "\n", "\n\n", "    ", "```", "<b>", "&#9;", "\r", "1."]


def trimmed(text):
    return [line.rstrip() for line in text.strip().split("\n")]


def test_a_playbook_imports_back_as_the_same_lessons(cli, run_import, place):
    flags, memory = place
    memory.remember_all({"text": text, "incumbent": True} for text in PLAIN + AWKWARD)
    memory.record_trial("Proven.", treated=(900, 1000), control=(500, 1000))
    memory.record_trial("Harmful.", treated=(100, 1000), control=(500, 1000))
    markdown = cli("playbook", "--model", "m", *flags)
    assert all(text.replace("\n", "\n  ") in markdown for text in PLAIN)
    listed = json.loads(cli("playbook", "--model", "m", "--json", *flags))["lessons"]
    assert [lesson["text"] for lesson in listed] == [*PLAIN, *AWKWARD, "Proven."]

    pasted = f"## Never\n\n{markdown}\n## Ours\n- Be kind.\n"
    again = json.loads(run_import(pasted, *flags, "--json", name="AGENTS.md"))["lessons"]
    assert [{"id": x["id"], "text": x["text"]} for x in again[:-1]] == listed
    assert again[-1]["text"] == "Be kind."


def test_any_text_stays_one_item_of_text_and_reads_back():
    chance, parser = random.Random(1), MarkdownIt("commonmark").enable("table")
    made = ("".join(chance.choices(PIECES, k=chance.randint(1, 12))).strip() for _ in range(800))
    for text in [*AWKWARD, *filter(None, made)]:
        markdown = as_markdown("m", [text, "Next."])
        back, following = take_playbooks(markdown)[0].values()
        assert (trimmed(back), following.strip()) == (trimmed(text), "Next.")
        page = parser.render(markdown)
        assert page.count("<li>") == 2, text
        assert page.count("<h") == 1, text
        assert not any(tag in page for tag in ("<script", "<b>", "<a ", "<img", "<table")), text
