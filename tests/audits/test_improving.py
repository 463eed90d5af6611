"""`audit --improve`: new rules are written from failing runs, proven, and confirmed."""

import json
from contextlib import closing

import pytest

from lessonledger.audits.tasks import read_tasks
from memory_service.cli.auditing.improving import split
from tests.audits.test_command import audit, outside, write  # noqa: F401 - fixtures
from tests.provider import Provider, completion, refusal

RULES = "# Rules\r\n\r\n## Never\r\n\r\n- Push to main."
# Even tasks fail, unless a rule says to round or names that very task.
AGENT = """\
case $LESSONLEDGER_TASK_ID in *[13579]) exit 0 ;; esac
grep -q -e Round -e "<$1>" AGENTS.md || { echo "The total has too many decimals."; exit 1; }
"""


TASKS = [f"Bill {n}" for n in range(1, 31)]
HELD_OUT, SEEN = ([task.text for task in part] for part in split(read_tasks(TASKS)))
MEMORISED = f"Take care with {' '.join(f'<{task}>' for task in SEEN)}."


@pytest.mark.parametrize(
    ("rule", "is_added"),
    [("Round every total.", True), (MEMORISED, False)],
    ids=["general", "memorised"],
)
def test_only_rules_that_help_on_unseen_tasks_are_added(audit, outside, rule, is_added):  # noqa: F811
    write("AGENTS.md", RULES)
    write("agent.sh", AGENT)
    write("tasks.txt", "\n".join(TASKS))

    with closing(Provider(lambda _: completion(rule))) as provider:
        options = ("--improve", "--llm", provider.url, "-o", outside / "better.md", "--json")
        printed = audit(*options, "--html", outside / "a", "--markdown", outside / "b", budget=140)

    found = json.loads(printed[printed.index("{") : printed.rindex("}") + 1])
    improvement = found["improvement"]
    assert found["runs"] + improvement["runs"] <= 140
    assert [each["action"] for each in improvement["rules"]] == ["act"]
    assert improvement["confirmed"] is is_added
    added = "\r\n\r\n## Lessons from failures\r\n\r\n- Round every total.\r\n"
    assert (outside / "better.md").read_bytes().decode() == RULES + added * is_added
    for report in ((outside / name).read_text() for name in "ab"):
        assert "tasks that the model never saw" in report
        assert ("+- Round every total." in report) is is_added
    _, prompt = provider.prompts
    assert "too many decimals" in prompt
    assert [task for task in HELD_OUT if f'"{task}"' in prompt] == []


def test_where_less_is_better_only_the_bad_runs_are_failures(audit):  # noqa: F811
    write("AGENTS.md", RULES)
    write("tasks.txt", "\n".join(TASKS))
    write(
        "agent.sh",
        """\
cat AGENTS.md > /dev/null
case $LESSONLEDGER_TASK_ID in *[147]) n=1; echo "It escalated." ;; *) n=0; echo "All well." ;; esac
echo "{\\"escalated\\": $n}" > "$LESSONLEDGER_SCORES_FILE"
""",
    )
    with closing(Provider(lambda _: completion("NOTHING"))) as provider:
        metric = ("--metric", "escalated", "--goal", "decrease")
        audit("--improve", "--llm", provider.url, *metric, budget=160)

    _, prompt = provider.prompts
    assert "It escalated." in prompt
    assert "All well." not in prompt


def test_a_wrong_key_is_found_before_any_run(audit, outside):  # noqa: F811
    write("agent.sh", 'touch "$OUT/ran"')
    with closing(Provider(lambda _: refusal(401, "bad key"))) as provider:
        assert "bad key" in audit("--improve", "--llm", provider.url, budget=40, status=2)
    assert not (outside / "ran").exists()
