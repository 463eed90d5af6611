"""Rule files and skills, from `lessonledger import` to what an agent is given."""

import json
import shutil
from contextlib import ExitStack

import pytest

from lessonledger import AccessError, InvalidInputError, Memory
from tests.servers import Server, new_token

SERVICES = """\
## Billing
- Deploy on Tuesdays.
- Run `make test`.

## Search
- Run `make test`.

## Red flags
### In fixtures
- Copy a password.

Before a commit, run:

```sh
make verify
```
"""
SKILL = (
    "---\nname: forms\ndescription: Fill in PDF forms.\n---\n# Forms\n\n1. Run `scripts/fill.py`.\n"
)
KEY = "sk-" + "a1B2c3D4" * 5


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "store.db", model="m", encoder="none") as memory:
        yield memory


@pytest.fixture
def sync(cli, tmp_path):
    """Save a file, or change nothing, and import it."""

    def run(text, *flags, name="AGENTS.md", status=0):
        if text is not None:
            save(tmp_path / name, text)
        return cli("import", name, "--db", tmp_path / "store.db", *flags, status=status)

    return run


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def given(memory):
    return [lesson.in_context for lesson in memory.playbook().lessons]


def ids(memory):
    return {lesson.text: lesson.id for lesson in memory.playbook().lessons}


def test_a_rule_comes_under_its_headings_in_every_prompt(sync, memory, cli, tmp_path):
    sync(SERVICES)
    memory.remember("Be brief.", incumbent=True)
    prompt = memory.playbook().prompt
    assert prompt.endswith(
        "work:\n- Be brief.\n"
        "- Billing:\n  - Deploy on Tuesdays.\n  - Run `make test`.\n"
        "- Search:\n  - Run `make test`.\n"
        "- Red flags:\n  - In fixtures:\n    - Copy a password.\n"
        "    - Before a commit, run:\n\n      ```sh\n      make verify\n      ```\n"
    )
    assert memory.playbook(max_chars=len(prompt)).prompt == prompt
    with pytest.raises(InvalidInputError, match=f"take {len(prompt)}"):
        memory.playbook(max_chars=len(prompt) - 1)
    with memory.episode(limit=0) as episode:
        assert episode.prompt == prompt
        episode.report(True)
    markdown = cli("playbook", "--model", "m", "--db", tmp_path / "store.db")
    assert "## Red flags\n\n### In fixtures\n\n- Copy a password.\n" in markdown
    assert "Imported 0 lessons" in sync(markdown, name="copy.md")
    assert [each.text for each in memory.lessons(tag="Search")] == ["Run `make test`."]
    with pytest.raises(InvalidInputError, match="under 2 headings"):
        memory.should_act("Run `make test`.")
    assert not memory.remember("Copy a password.").duplicate


def test_a_known_lesson_becomes_the_rule_unless_its_words_stand_in_two_places(sync, memory):
    known, ambiguous = memory.remember_all(["Deploy on Tuesdays.", "Run `make test`."])
    assert "'Deploy on Tuesdays.' is already les_1" in sync(SERVICES)
    assert memory.lesson(known).in_context == "Billing › Deploy on Tuesdays."
    assert (memory.lesson(known).incumbent, memory.lesson(ambiguous).incumbent) == (True, False)


def test_globs_and_long_rules_come_whole(sync, memory):
    table = "| A | B |\n| - | - |\n" + "| long | row |\n" * 300
    sync(f"---\nglobs: *.mk\n---\n## Forbidden\n- No spaces\n\n{table}", name="make.mdc")
    over = "Only for files matching `*.mk` › Forbidden › "
    assert given(memory) == [f"{over}No spaces", over + table.strip()]


def test_importing_again_brings_the_memory_in_step(run_import, place):
    flags, memory = place
    old = "## Style\n- Keep lines under 80 characters.\n- Sign every commit.\n- Use tabs.\n"
    old += "- Be kind.\n"
    new = "## Style\n- Be kind\n- Keep lines under 120 characters.\n- Test first.\n"
    new += "## Git\n- Sign every commit.\n"
    run_import(old, *flags, name="AGENTS.md")
    before, prompt = ids(memory), memory.playbook().prompt
    for id in before.values():
        memory.record_trial(id, treated=(900, 1000), control=(500, 1000))

    planned = run_import(new, *flags, "--dry-run", name="AGENTS.md")
    assert memory.playbook().prompt == prompt
    told = run_import(new, *flags, name="AGENTS.md")
    for line in (
        "New: 1\n  line 4: 'Test first.'",
        "line 3: 'Keep lines under 120 characters.', was 'Keep lines under 80 characters.' (les_1)",
        "line 6: 'Sign every commit.', from 'Style' to 'Git'",
        "Removed, and no longer given: 1\n  'Use tabs.' (les_3)",
    ):
        assert line in planned
        assert line in told
    after = ids(memory)
    assert list(after) == [
        "Be kind",
        "Keep lines under 120 characters.",
        "Test first.",
        "Sign every commit.",
    ]
    assert [memory.should_act(id).action for id in after.values()] == [
        "act",
        "trial",
        "trial",
        "act",
    ]
    edited = after["Keep lines under 120 characters."]
    assert (memory.lesson("les_1").superseded_by, memory.lesson(edited).parent) == (edited, "les_1")

    events = memory.verify().events
    assert "Imported 0 lessons" in run_import(new, *flags, name="AGENTS.md")
    assert memory.verify().events == events
    assert "Back, with their evidence: 1" in run_import(old, *flags, name="AGENTS.md")
    assert (ids(memory), memory.playbook().prompt) == (before, prompt)
    assert all(memory.should_act(id).action == "act" for id in before.values())


def test_the_views_of_synced_files_can_be_rebuilt(sync, memory, cli, tmp_path):
    sync(SERVICES)
    sync(SERVICES.replace("Search", "Lookup").replace("Tuesdays", "Mondays"))
    before = (memory.playbook(), memory.lessons())
    cli("rebuild", "--db", tmp_path / "store.db")
    assert (memory.playbook(), memory.lessons()) == before


def test_a_persons_rulings_outlast_an_import(sync, memory):
    sync("- Never log a secret.\n- Use tabs.\n- Sign commits.\n")
    memory.pin("Never log a secret.")
    memory.pin("Sign commits.")
    memory.archive("Use tabs.")
    sync("- Never log a secret or a token.\n- Use tabs.\n")
    assert given(memory) == ["Never log a secret or a token."]
    assert memory.lesson("Never log a secret or a token.").pinned
    assert "The file is empty" in sync("", status=1)
    assert "holds no rules" in sync("# Rules\n", name="other.md", status=1)
    assert "line 2: a merge conflict" in sync("- A\n<<<<<<< a\n- B\n=======\n>>>>>>> b\n", status=1)
    sync("# Rules\n")
    assert given(memory) == []


def test_a_keep_mark_pins_a_rule_for_as_long_as_it_stands(sync, memory):
    def pinned():
        return [each.text for each in memory.lessons() if memory.lesson(each).pinned]

    assert "Pinned, as marked" in sync("- Never push to main. <!-- keep -->\n- Use tabs.\n")
    assert pinned() == ["Never push to main."]
    memory.pin("Use tabs.")
    events = len(memory.events())
    sync(None)
    assert len(memory.events()) == events
    sync("- Never push to main or dev. <!-- keep -->\n- Use tabs.\n")
    assert pinned() == ["Use tabs.", "Never push to main or dev."]
    assert "Unpinned" in sync("- Never push to main or dev.\n- Use tabs.\n")
    assert pinned() == ["Use tabs."]


def test_only_an_admin_or_its_author_may_take_a_rule_out_of_force(tmp_path):
    def files(text, **more):
        return [{"path": "/AGENTS.md", "agent": "import", "rules": [{"text": text, **more}]}]

    database = tmp_path / "served.db"
    Memory.open(database, encoder="none").close()
    rights = {"ann": ("write", "ann"), "bob": ("write", "bob"), "admin": ("admin", None)}
    tokens = {name: new_token(database, None, *each) for name, each in rights.items()}
    with Server(database, encoder="none") as server, ExitStack() as stack:
        ann, bob, admin = (
            stack.enter_context(Memory(server.url, token=token, model="m"))
            for token in tokens.values()
        )
        ann.import_items(files=files("Use npm."))
        with pytest.raises(AccessError, match="right admin"):
            bob.import_items(files=files("Use yarn."))
        with pytest.raises(AccessError, match="right admin"):
            bob.revise("Use npm.", "Use yarn.", replace=True)
        assert "admin's token" in ann.import_items(files=files("Use pnpm.", keep=True)).notes[0]
        assert not ann.lesson("Use pnpm.").pinned
        admin.pin("Use pnpm.")
        with pytest.raises(AccessError, match="right admin"):
            ann.import_items(files=files("Use bun."))
        assert given(ann) == ["Use pnpm."]


def test_a_file_is_followed_when_it_moves_and_told_from_others(sync, memory, tmp_path):
    sync("- One thing.\n- Two more.\n- Three.\n")
    sync("- Three.\n- Two more.\n- Quite another.\n", name="other/AGENTS.md")
    assert len(given(memory)) == 4
    (tmp_path / "AGENTS.md").unlink()
    assert "still has it" in sync("- One thing.\n- Two more.\n", name="kept/AGENTS.md")
    (tmp_path / "kept/AGENTS.md").rename(tmp_path / "kept/CLAUDE.md")
    assert "takes the place of" in sync(None, name="kept/CLAUDE.md")
    sync("- Two more.\n", name="kept/CLAUDE.md")
    sync("- Nothing alike.\n", "--replaces", "other/AGENTS.md", name="new.md")
    assert sorted(given(memory)) == ["Nothing alike.", "Two more."]
    assert "no file that was imported" in sync("- X.", "--replaces", "no.md", name="x.md", status=1)


def test_a_repository_comes_in_at_once_and_stays_in_step(sync, memory, tmp_path):
    repository = tmp_path / "shop"
    for name, content in {
        "AGENTS.md": "@docs/style.md\n\n- Be brief.\n- Pin versions.\n",
        "docs/style.md": "- Use tabs.",
        "README.md": "- Not a rule.",
        "web/AGENTS.md": "- Use pnpm.",
        "node_modules/x/AGENTS.md": "- Not ours.",
        ".cursor/rules/sql.mdc": "---\nglobs: *.sql\n---\n- Name constraints.",
        ".claude/skills/forms/SKILL.md": SKILL,
        ".claude/skills/forms/AGENTS.md": "- Part of the skill.",
    }.items():
        save(repository / name, content)
    (repository / "CLAUDE.md").symlink_to("AGENTS.md")
    save(tmp_path / "library/linked/SKILL.md", "Shared.")
    (repository / ".claude/skills/linked").symlink_to(tmp_path / "library/linked")
    assert "Files: 6" in sync(None, name="shop")
    assert sorted(text.split("\n")[0] for text in given(memory)) == [
        "Be brief.",
        "Only for files in `web/` › Use pnpm.",
        "Only for files matching `*.sql` › Name constraints.",
        "Pin versions.",
        "Skill `forms`: Fill in PDF forms.",
        "Skill `linked`",
        "Use tabs.",
    ]
    before = ids(memory)
    checkout = repository.rename(tmp_path / "checkout")
    shutil.rmtree(checkout / ".cursor")
    (checkout / ".claude/skills/linked").unlink()
    save(checkout / "AGENTS.md", "@docs/style.md\n\n- Be brief.\n")
    save(checkout / "web/AGENTS.md", "- Use pnpm.\n- Pin versions.")
    sync(None, name="checkout")
    del before["Name constraints."], before["Skill `linked`\n\nShared."]
    assert ids(memory) == before
    assert "Only for files in `web/` › Pin versions." in given(memory)
    assert "holds no skill" in sync(None, name="checkout/docs", status=1)


def test_a_skill_is_one_lesson_with_its_files_however_long(cli, place, tmp_path):
    flags, memory = place
    folder, body = tmp_path / "skills" / "forms", SKILL + "Check each field.\n" * 7_000
    save(folder / "SKILL.md", body)
    save(folder / "scripts/fill.py", "print(1)\n")
    save(folder / "assets/blank.pdf", b"%PDF\xff\x00")
    save(folder / "assets/zeros", b"\0\0")
    assert "Imported 1 lesson " in cli("import", "skills", *flags)
    (skill,) = memory.playbook().lessons
    assert (skill.skill, skill.text.count("Check each field.")) == ("forms", 7_000)
    stored = memory.skill_files(skill)
    assert stored.files == {"SKILL.md": body, "scripts/fill.py": "print(1)\n"}
    assert stored.binaries == {"assets/blank.pdf": b"%PDF\xff\x00", "assets/zeros": b"\0\0"}
    assert "Imported 0 lessons" in cli("import", folder / "SKILL.md", *flags)

    save(folder / "scripts/fill.py", "print(2)\n")
    assert "Edited" in cli("import", folder, *flags)
    (edited,) = memory.playbook().lessons
    assert (edited.text, memory.lesson(edited).parent) == (skill.text, skill.id)


def test_a_stray_skill_file_takes_only_the_files_that_it_names(sync, memory, tmp_path):
    save(tmp_path / "taxes.txt", "Private.")
    save(tmp_path / "fields.md", "Name, date.")
    sync(SKILL + "See fields.md.", name="SKILL.md")
    assert list(memory.skill_files("les_1").files) == ["SKILL.md", "fields.md"]


def test_masking_and_redaction_reach_all_that_stands_over_a_rule(sync, memory, cli, tmp_path):
    text = f"---\nglobs: ann-lee/*\n---\n## For ann-lee {KEY}\nAsk ann-lee:\n- Be brief.\n"
    sync(text, name="ann-lee.mdc")
    save(tmp_path / "forms/notes.txt", f"ann-lee {KEY}")
    sync(SKILL, name="forms/SKILL.md")
    assert "Imported 0 lessons" in sync(None, name="ann-lee.mdc") + sync(None, name="forms")
    assert "For ann-lee [secret]" in memory.playbook().prompt

    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))

    memory.close()
    assert KEY.encode() not in stored()
    cli(
        "redact",
        "--containing",
        "ann-lee",
        "--reason",
        "Asked.",
        "--db",
        tmp_path / "store.db",
    )
    assert b"ann-lee" not in stored()
    assert json.loads(sync(None, "--json", name="ann-lee.mdc"))["lessons"] == [None]


def test_rules_that_release_0_1_imported_are_brought_in_step(sync, memory, monkeypatch):
    def as_before(*rules):
        metadata = {"source": "Markdown rules"}
        lessons = [
            {"text": text, "tags": [heading], "incumbent": True, "metadata": metadata}
            for heading, text in rules
        ]
        return [each.id for each in memory.import_items(lessons=lessons).lessons]

    clock = iter(range(2 * 10**15, 3 * 10**15, 1_000))
    monkeypatch.setattr("memory_service.ledger.log.now", lambda: next(clock))
    as_before(("Other", "From another file."), ("Other", "And its neighbour."))
    clock = iter(range(2 * 10**15 + 10**7, 3 * 10**15, 1_000))
    sign, wildcard, sql, *_ = as_before(
        ("Git", "Sign every commit."),
        ("Forbidden", "Forbidden: No wildcard imports"),
        ("Git", "When editing SQL: Use `EXPLAIN`."),
        ("Git", "Keep lines under 80 characters."),
        ("Git", "Use tabs."),
        ("Git", "Build it"),
        ("Git", "with care"),
    )
    told = sync(
        "## Git\n- Sign every commit.\n- When editing SQL:\n  - Use `EXPLAIN`.\n"
        "- Keep lines under 120 characters.\n- Build it\n  - with care\n"
        "## Forbidden\n- No wildcard imports\n"
    )
    assert given(memory) == [
        "From another file.",
        "And its neighbour.",
        "Git › Sign every commit.",
        "Git › When editing SQL:\n- Use `EXPLAIN`.",
        "Git › Keep lines under 120 characters.",
        "Git › Build it\n- with care",
        "Forbidden › No wildcard imports",
    ]
    assert {sign, wildcard, sql} < set(ids(memory).values())
    assert "now part of a whole rule: 2" in told
    assert "Removed, and no longer given: 1\n  'Use tabs.'" in told
    assert "Release 0.1 imported 2 more rules" in told


def test_a_memory_reaches_only_its_owner_and_only_until_it_expires(sync, memory):
    memories = [
        {"id": "a", "memory": "Is allergic to walnuts", "user_id": "u1", "run_id": "r"},
        {"id": "b", "memory": "Wants Welsh", "userId": "u2", "expiration_date": "2999-01-01"},
        {"id": "c", "memory": "Is on a trial", "user_id": "u1", "expiration_date": "2020-01-01"},
        {"id": "d", "memory": "Greet by name"},
    ]
    as_before = (
        {
            "text": each["memory"],
            "incumbent": True,
            "metadata": {"source": "mem0", "id": each["id"]},
        }
        for each in memories
    )
    memory.import_items(lessons=as_before)
    assert "expired were left out: 1" in sync(json.dumps({"results": memories}), name="mem0.json")
    for where, own in (
        ({}, []),
        ({"user_id": "u1"}, ["Is allergic to walnuts"]),
        ({"user_id": "u2"}, ["Wants Welsh"]),
    ):
        assert [each.text for each in memory.playbook(conditions=where).lessons] == [
            "Greet by name",
            *own,
        ]
