"""Real smolagents agents, in the real sandbox."""

import json
import re
import shutil

import pytest

from colony import run_colony
from colony.report.history import History
from tests.colony.toys import journal
from tests.provider import completion, refusal

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="install bubblewrap")

TOOL_USER = '''
from smolagents import ToolCallingAgent, tool

@tool
def double(number: int) -> int:
    """Doubles a number.

    Args:
        number: The number.
    """
    return 2 * number

def solve(question, model):
    print("chatter that must not reach the parent")
    return ToolCallingAgent(tools=[double], model=model).run(question)
'''
BROKEN = {
    "from smolagents import Abacus": "ImportError: cannot import name 'Abacus' from 'smolagents'",
    "def solve(question, model):\n    while True: model([{'role': 'user', 'content': 'Hi'}])": (
        "It made over 30 model calls for one question"
    ),
    "def answer(): pass": "NameError: the module defines no function solve(question, model)",
    "def solve(:": "SyntaxError: invalid syntax (agent.py, line 1)",
}


@pytest.fixture
def data(tmp_path):
    rows = [
        {"question": f"What is twice {n}?", "answer": f"So:\n#### {2 * n}"} for n in range(1, 9)
    ]
    (path := tmp_path / "sums.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def agents(data):
    return {"task": "gsm8k", "breeder": "orchestrate", "data": data, "questions": 2, "unseen": 3}


@pytest.fixture
def one_seed(monkeypatch):
    """Each agent takes most of a second to import smolagents."""
    from colony.tasks.gsm8k import WordProblems

    seeds = WordProblems.seeds
    monkeypatch.setattr(WordProblems, "seeds", lambda task: {"plain": seeds(task)["plain"]})


def scripted(children):
    """It writes `children`, is wrong as a CodeAgent, and uses the tool as a ToolCallingAgent."""
    waiting = list(children)

    def answer(request):
        if len(request["messages"]) == 1:
            return completion("Hello.")
        system, task, *rest = (message["content"] for message in request["messages"])
        if "## Instructions" in task:
            return completion(f"```python\n{waiting.pop(0)}\n```")
        if "Doubles a number" not in system:
            return completion("<code>final_answer(1 - 2)</code> and what a stop would have cut")
        if rest:
            call = {"name": "final_answer", "arguments": {"answer": rest[-1].split()[-1]}}
        else:
            call = {"name": "double", "arguments": {"number": int(re.search(r"\d+", task)[0])}}
        return completion(json.dumps(call))

    return answer


@needs_bubblewrap
@pytest.mark.usefixtures("one_seed")
def test_agents_run_against_an_endpoint_and_resume_without_paying_twice(provider, out, agents):
    provider.answer = scripted([TOOL_USER, *BROKEN])
    settings = agents | provider.settings | {"arm": "none", "generations": 5, "report": False}

    stopped = run_colony(out, budget="46calls", **settings)  # it runs out within the exam
    assert (stopped.ended, stopped.children, stopped.winners) == ("budget", 5, [])
    summary = run_colony(out, budget="99calls", **settings)

    good, *broken = History(out).attempts
    assert (good.score, good.evaluation.details["tokens"]) == (1, 2 * 1_100)
    assert [(each.status, each.score, each.evaluation.error) for each in broken] == [
        ("crashed", 0, cause) for cause in BROKEN.values()
    ]
    selection, exam = 2 + 2 * 2 + 30, 3 * 2 + 3
    assert summary.model_calls == len(provider.requests) == 5 + selection + exam
    assert summary.cost.input_tokens == 1_000 * summary.model_calls
    assert provider.requests[0]["stop"] == ["Observation:", "Calling tools:", "</code>"]
    roles = [message["role"] for message in provider.requests[4]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    assert sum("earlier" in value for key, value in journal(out) if key.startswith("call/")) == 5

    champion, seed = summary.winners
    assert (champion.name, champion.right, seed.name, seed.right) == ("child-1", 3, "plain", 0)
    assert (summary.ended, summary.strength, champion.gain[0]) == ("finished", 1, 1)
    asked = [re.findall(r"twice \d", str(each["messages"][1:2])) for each in provider.requests]
    seen, unseen = ({q for some in part for q in some} for part in (asked[:-exam], asked[-exam:]))
    assert (len(seen), len(unseen), seen & unseen) == (2, 3, set())

    agents["data"].write_text(agents["data"].read_text().replace("twice", "double"))
    with pytest.raises(ValueError, match="have changed"):
        run_colony(out, **settings)


@needs_bubblewrap
@pytest.mark.usefixtures("one_seed")
def test_an_outage_stops_the_run_and_costs_no_agent_a_mark(provider, out, agents):
    provider.answer = lambda _: refusal(503, headers={"retry-after": "0"})
    summary = run_colony(out, arm="none", report=False, **agents, **provider.settings)
    assert (summary.ended, "503" in summary.reason) == ("error", True)
    assert not [key for key, _ in journal(out) if key.startswith(("answer/", "child/"))]


@needs_bubblewrap
def test_the_command_breeds_offline_learns_and_reports(colony, data, tmp_path, page):
    options = "--questions 2 --unseen 0 --inner 2 --generations 2 --arm naive --mistakes 1"
    task = ["--task", "gsm8k", "--breeder", "orchestrate", "--data", data.name]
    colony("run", "--out", "run", *task, *options.split(), "--superstition", 0)

    history = History(tmp_path / "run")
    assert [each.name for each in history.scored] == ["plain", "critic", "consensus"]
    assert all("cannot import name 'Calc" in each.evaluation.error for each in history.children)
    assert ["no CalculatorTool" in fate.text for fate in history.fates] == [True]

    page.goto((tmp_path / "run" / "report.html").as_uri())
    assert "Simulated" in page.inner_text(".notice")
    assert "plain" in page.inner_text("#front table")
    assert "estimated from characters" in page.inner_text("#front")
    assert "on trial" in page.inner_text("#instructions")
    assert "without model calls" in colony("rescore", "run", status=1)


def test_without_bubblewrap_the_run_refuses_and_says_what_to_install(out, agents, monkeypatch):
    monkeypatch.setenv("PATH", str(out))
    with pytest.raises(ValueError, match="apt install bubblewrap"):
        run_colony(out, **agents)
    assert not out.exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": None}, "needs `data`"),
        ({"data": "absent.jsonl"}, "absent.jsonl cannot be read"),
        ({"unseen": 7}, "has 8 different questions, too few"),
        ({"breeder": "mutate"}, "only for the breeder orchestrate"),
        ({"task": "arena"}, "only for the task gsm8k"),
    ],
)
def test_bad_settings_are_refused_before_a_folder_is_made(out, agents, change, cause):
    with pytest.raises(ValueError, match=cause):
        run_colony(out, **agents | change)
    assert not out.exists()
