"""`audit --improve`: new rules are written from failing runs, proven, and confirmed."""

import json
import re
from contextlib import closing

import pytest

from tests.audits.test_command import audit, outside, write  # noqa: F401 - fixtures
from tests.provider import Provider, completion

RULES = "# Rules\r\n\r\n## Never\r\n\r\n- Push to main."
# Even tasks fail, unless a rule says to round or names that very task.
AGENT = """\
case $LESSONLEDGER_TASK_ID in *[13579]) exit 0 ;; esac
grep -q -e Round -e "<$1>" AGENTS.md || { echo "The total has too many decimals."; exit 1; }
"""


def general(_tasks):
    return "Round every total."


def memorised(tasks):
    return f"Take care with {' '.join(f'<{task}>' for task in tasks)}."


@pytest.mark.parametrize(("writer", "is_added"), [(general, True), (memorised, False)])
def test_only_rules_that_help_on_unseen_tasks_are_added(audit, outside, writer, is_added):  # noqa: F811
    write("AGENTS.md", RULES)
    write("agent.sh", AGENT)
    write("tasks.txt", "".join(f"Add up bill {n}\n" for n in range(1, 19)))

    def answer(request):
        failures = request["messages"][-1]["content"].partition("The failures:")[2]
        assert "too many decimals" in failures
        return completion(writer(re.findall(r"Add up bill \d+", failures)))

    with closing(Provider(answer)) as provider:
        options = ("--improve", "--llm", provider.url, "-o", outside / "better.md", "--json")
        printed = audit(*options, budget=170)

    found = json.loads(printed[printed.index("{") : printed.rindex("}") + 1])
    improvement = found["improvement"]
    assert found["runs"] + improvement["runs"] <= 170
    assert [rule["action"] for rule in improvement["rules"]] == ["act"]
    assert improvement["confirmed"] is is_added
    added = "\r\n\r\n## Lessons from failures\r\n\r\n- Round every total.\r\n"
    assert (outside / "better.md").read_bytes().decode() == RULES + added * is_added
    unseen = [each["label"] for each in improvement["held_out"]["helped"]]
    assert not any(f'{label}"' in prompt for label in unseen for prompt in provider.prompts)
