"""The official MCP client, driving every tool on both transports."""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from lessonledger import Memory
from tests.servers import COMMAND, Server

LESSON = "Quote shell variables."
TRIAL = {"treated": {"count": 70, "total": 100}, "control": {"count": 40, "total": 100}}


class RefusedError(Exception):
    pass


def on_stdio(*arguments):
    program, *rest = [*COMMAND, "mcp", *map(str, arguments)]
    environment = os.environ | {"LESSONLEDGER_ENCODER": "none"}
    return Client(StdioServerParameters(command=program, args=rest, env=environment))


@asynccontextmanager
async def with_token(url, token):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {token}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


def drive(connection, script):
    async def main():
        async with connection as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                if result.is_error:
                    raise RefusedError(result.content[0].text)
                assert json.loads(result.content[0].text) == result.structured_content
                return result.structured_content

            call.client = client
            return await script(call)

    return asyncio.run(main())


async def every_tool(call):
    tools = (await call.client.list_tools()).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        **dict.fromkeys(["remember", "start_episode", "report_outcome", "record_trial"], False),
        **dict.fromkeys(["revise", "reflect"], False),
        **dict.fromkeys(["should_act", "search", "report"], True),
    }
    assert "$ref" not in json.dumps([tool.input_schema for tool in tools])

    lesson = await call("remember", text=LESSON, any_task=True)
    assert (await call("should_act", lesson=lesson["id"]))["action"] == "trial"
    await call("record_trial", lesson=LESSON, **TRIAL)
    assert (await call("should_act", lesson=LESSON))["action"] == "act"
    (found,) = (await call("search", query="shell variables"))["items"]
    assert (found["text"], found["action"]) == (LESSON, "act")

    checked = await call("start_episode", task="Fix deploy.sh", graded_by="check", unit="t1")
    assert checked["lessons"] == [{"id": lesson["id"], "text": LESSON}]
    await call("report_outcome", episode=checked["id"], value=False)
    await call("report_outcome", episode=(await call("start_episode"))["id"], value=True)
    await call("report_outcome", episode=(await call("start_episode"))["id"], discard="Withdrawn.")

    (group,) = (await call("report", lesson=LESSON, metric="success"))["groups"]
    assert group["mantel_haenszel"]["estimate"] == pytest.approx(0.3)


def assert_every_tool_wrote(memory):
    with memory:
        assert [(e.agent, e.model, e.metric, e.status, e.value) for e in memory.episodes()] == [
            ("a", "m", "success", "reported", 0),
            ("a", "m", "self_graded_success", "reported", 1),
            ("a", "m", "self_graded_success", "discarded", None),
        ]


def test_on_stdio_with_a_file(tmp_path):
    drive(on_stdio("--db", tmp_path / "new.db", "--agent", "a", "--model", "m"), every_tool)
    assert_every_tool_wrote(Memory.open(tmp_path / "new.db"))


@pytest.mark.parametrize(
    ("path", "mode"), [("/mcp?project={}&", "auto"), ("/v1/projects/{}/mcp?", "legacy")]
)
def test_over_http(server, project, path, mode):
    url = f"{server.url}{path.format(project)}agent=a&model=m"
    drive(Client(url, mode=mode), every_tool)
    assert_every_tool_wrote(Memory(server.url, project=project))


def test_arguments_as_hosts_really_send_them(server, project):
    async def script(call):
        await call("remember", text='["Be brief."]', tags='["tone", "chat"]', any_task=None)
        await call("search", query="1", where='{"team": "blue"}', limit=None, metric="")
        arms = {name: json.dumps(arm) for name, arm in TRIAL.items()}
        await call("record_trial", lesson=LESSON, paired="null", graded_by=None, **arms)
        started = await call("start_episode", unit="007", conditions="", metric=None, goal="null")
        await call("report_outcome", episode=started["id"], value="false", discard="")
        with pytest.raises(RefusedError, match="tags"):
            await call("remember", text="Be kind.", tags='["tone"')
        with pytest.raises(RefusedError, match="text"):
            await call("remember", text=None)

    drive(Client(f"{server.url}/mcp?project={project}&model=m"), script)
    with Memory(server.url, project=project, model="m") as memory:
        first = memory.lessons()[0]
        assert (first.text, sorted(first.tags)) == ('["Be brief."]', ["chat", "tone"])
        assert memory.should_act(LESSON, metric="success").action == "act"
        assert [(each.unit, each.value) for each in memory.episodes()] == [("007", 0)]


def test_a_search_does_not_show_what_the_episode_withheld(tmp_path):
    async def script(call):
        async def found():
            return {each["id"] for each in (await call("search", query="quote", limit=12))["items"]}

        ids = {(await call("remember", text=f"Quote rule {n}."))["id"] for n in range(12)}
        started = await call("start_episode", unit="seed")
        assert await found() == {each["id"] for each in started["lessons"]} != ids
        await call("report_outcome", episode=started["id"], value=True)
        assert await found() == ids

    drive(on_stdio("--db", tmp_path / "new.db", "--model", "m"), script)


def test_what_an_agent_grades_itself_never_counts_for_the_real_metric(server, project):
    async def script(call):
        await call("record_trial", lesson=LESSON, graded_by="self", **TRIAL)
        return [
            (await call("should_act", lesson=LESSON, metric=metric))["action"]
            for metric in ("success", "self_graded_success")
        ]

    assert drive(Client(f"{server.url}/mcp?project={project}&model=m"), script) == ["trial", "act"]


def test_a_self_graded_metric_is_the_main_one_only_while_there_is_no_other(server, project):
    async def script(call):
        await call("start_episode")
        alone = await call("should_act", lesson=LESSON)
        await call("record_trial", lesson=LESSON, metric="crash", goal="decrease", **TRIAL)
        return alone["metric"], (await call("should_act", lesson=LESSON))["metric"]

    asked = drive(Client(f"{server.url}/mcp?project={project}&model=m"), script)
    assert asked == ("self_graded_success", "crash")


def test_a_lesson_proven_harmful_stays_out_of_self_graded_episodes(server, project):
    with Memory(server.url, project=project, model="m") as memory:
        memory.remember_all({"text": text, "incumbent": True} for text in ("Rush.", LESSON))
        memory.record_trial("Rush.", treated=(20, 100), control=(70, 100))

    async def script(call):
        episodes = [await call("start_episode", unit=str(number)) for number in range(5)]
        return {lesson["text"] for episode in episodes for lesson in episode["lessons"]}

    assert drive(Client(f"{server.url}/mcp?project={project}&model=m"), script) == {LESSON}


def test_a_mistake_is_named_so_that_the_model_can_mend_it(server, project):
    mistakes = [
        ("should_act", {"lesson": LESSON}, "`model` is needed"),
        ("should_act", {"lesson": "les_9", "model": "m"}, "les_9"),
        ("remember", {"text": LESSON, "pinned": True}, "pinned"),
        ("remember", {}, "text"),
        ("start_episode", {"conditions": {"language": None}}, "language"),
        ("report_outcome", {"episode": "ep_1"}, "`value` or `discard`"),
        ("record_trial", {"lesson": LESSON, "treated": {"count": 3, "total": 2}}, "more than"),
        ("start_episode", {"metric": "cost", "model": "m"}, "`goal` is needed"),
    ]

    async def script(call):
        for tool, arguments, words in mistakes:
            with pytest.raises(RefusedError, match=words):
                await call(tool, **arguments)
        with pytest.raises(MCPError, match="The tools are"):
            await call("forget")
        episode = await call("start_episode", model="M", unit=81)
        await call("report_outcome", episode=episode["id"], value="true")

    drive(Client(f"{server.url}/mcp?project={project}"), script)
    (episode,) = Memory(server.url, project=project).episodes()
    assert (episode.agent, episode.model, episode.unit, episode.value) == ("mcp", "m", "81", 1)


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/mcp?projet=x", {}, 422),
        ("/mcp?project=", {}, 422),
        ("/v1/projects/x/mcp?project=y", {}, 422),
        ("/mcp", {"origin": "https://example.com"}, 403),
        ("/mcp", {"host": "example.com"}, 403),
    ],
)
def test_a_wrong_address_or_a_web_page_is_refused(server, path, headers, status):
    assert httpx.post(server.url + path, json={}, headers=headers).status_code == status


def test_it_offers_no_stream_that_would_stay_open_for_good(server):
    with httpx.stream(
        "GET", f"{server.url}/mcp", headers={"accept": "text/event-stream"}
    ) as answer:
        assert answer.status_code == 405


def test_tokens_and_an_outage(cli, tmp_path, monkeypatch):
    """One test, since each part needs the same server of its own."""

    def token(*limits):
        output = cli("token", "create", "--project", "ours", *limits)
        return next(word for word in output.split() if word.startswith("llt_"))

    Memory.open("memory.db").close()
    writer, reader = token("--right", "write", "--agent", "a"), token("--right", "read")

    def refused(words, tool, **arguments):
        async def script(call):
            with pytest.raises(RefusedError, match=words):
                await call(tool, **arguments)

        return script

    async def outage(call):
        assert (await call("should_act", lesson=LESSON))["action"] == "act"
        await call("start_episode")
        server.kill()
        assert (await call("remember", text="Kept for later."))["queued"]
        assert (await call("start_episode"))["id"] is None

    with Server(tmp_path / "memory.db", encoder="none") as server:
        url = f"{server.url}/mcp?model=m"
        assert httpx.post(url, json={}).status_code == 401
        drive(with_token(url, writer), every_tool)
        drive(with_token(url, reader), lambda call: call("search", query="shell"))
        drive(with_token(url, reader), refused("read", "remember", text="No."))
        drive(with_token(f"{url}&agent=b", writer), refused("agent", "remember", text="No."))
        for theirs in (f"{url}&project=theirs", f"{server.url}/v1/projects/theirs/mcp"):
            bearer = {"authorization": f"Bearer {writer}"}
            assert httpx.post(theirs, json={}, headers=bearer).status_code == 403
        memory = Memory(server.url, project="ours", token=reader)
        assert [lesson.text for lesson in memory.lessons()] == [LESSON]
        assert_every_tool_wrote(memory)

        monkeypatch.setenv("LESSONLEDGER_TOKEN", writer)
        who = ("--project", "ours", "--model", "m")  # the token names the agent
        Memory(server.url, project="ours").remember("Be brief.", incumbent=True)
        drive(on_stdio("--url", server.url, *who), outage)

    Path("AGENTS.md").write_text("Rules that cannot be checked now.")
    cli("run", "--url", server.url, *who, "sh", "-c", 'grep -q brief "$LESSONLEDGER_LESSONS_FILE"')


@pytest.mark.parametrize("grader", ["check", "self"])
def test_the_hosts_own_model_reflects_and_revises(server, project, grader):
    Memory(server.url, project=project, model="m").episode().report(True)

    async def script(call):
        for _ in range(5):
            assert (await call("reflect"))["question"] is None
            episode = await call("start_episode", task="Fix deploy.sh", graded_by=grader)
            await call("report_outcome", episode=episode["id"], value=False, failure="Unquoted.")
        due = await call("reflect")
        assert '"failure": "Unquoted."' in due["question"]
        lesson = (await call("reflect", reflection=due["reflection"], reply=LESSON))["lesson"]
        await call("revise", lesson=lesson["id"], text="Quote every variable.")

    drive(Client(f"{server.url}/mcp?project={project}&model=m"), script)
    parent, revision = Memory(server.url, project=project).lessons()
    assert (parent.text, revision.parent, revision.prevents) == (LESSON, parent.id, 1)
