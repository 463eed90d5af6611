"""A token reaches nothing outside its project, its right or its agent's name."""

import json
import time
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from lessonledger import AccessError, Memory
from memory_service.api.app import Options, create_app, routes_of
from memory_service.api.security import rights
from memory_service.api.shared_memory import SharedMemory
from memory_service.bootstrap import open_service
from memory_service.service import HANDLERS
from memory_service.service.tokens import Token
from tests.servers import Server, bearer, new_token

ARM = {"count": 1, "total": 2}
OPEN = {
    "/health",
    "/ready",
    "/openapi.json",
    "/schema/openapi.json",
    "/sign-in",
    "/sign-out",
}


def writes(agent):
    who = {"agent": agent, "model": "m"}
    lesson, trial = {"text": "A.", **who}, {"text": "A.", **who, "treated": ARM, "control": ARM}
    return [
        ("/lessons", lesson),
        ("/lessons", [lesson | {"agent": "me"}, lesson]),
        ("/trials", trial),
        ("/trials", [trial | {"agent": "me"}, trial]),
        ("/verdicts", {"text": "A.", **who, "verdict": "hurt"}),
        ("/observations", {"text": "Boom", **who}),
        ("/episodes", who),
        ("/reflections", who),
        ("/reflections/answers", {"agent": agent, "reflection": 1}),
        ("/audits", {**who, "tasks": 1}),
        ("/metrics", {"name": "cost", "goal": "decrease", "agent": agent}),
        ("/corrections", {"kind": "require_approval", "agent": agent, "reason": "r"}),
        ("/imports", {"trials": [trial | {"key": "t"}]}),
        ("/imports", {"lessons": [lesson | {"key": "l"}]}),
        ("/imports", {"lessons": [lesson | {"key": "l"}], "dry_run": True}),
    ]


@pytest.fixture(scope="module")
def closed(new_database):
    """The database of a server that needs tokens, and a client of it."""
    database = new_database()
    for name in ("ours", "theirs"):
        with Memory.open(database, project=name, agent="a", model="m", encoder="none") as memory:
            memory.record_trial(f"The private lesson of {name}.", treated=(2, 3), control=(1, 3))
    new_token(database, "unused")
    with (
        Server(database, encoder="none", rate_limit=0) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        yield database, client


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    """Every route that the application has, whoever added it."""
    with closing(open_service(tmp_path_factory.mktemp("a") / "m.db", encoder="none")) as service:
        found = routes_of(create_app(service, Options(1, 0, False), SharedMemory(1)).app)
    assert len(found) > len(HANDLERS) + 10
    return [(m, path) for m, path in found if path not in OPEN and not path.startswith("/static/")]


def visit(client, method, route, project, headers):
    path = route.format(project=project, id="ep_1" if "episodes" in route else "les_1")
    query = {"project": project} if route == "/mcp" else {}
    body = {} if method == "POST" else None
    return client.request(method, path, params=query, json=body, headers=headers)


def chain_ends(database):
    with Memory.open(database, encoder="none") as memory:
        return {name: memory.using(project=name).verify().hash for name in memory.projects()}


def test_every_route_and_operation_is_classified(routes):
    assert [each for each in routes if rights.RIGHTS.get(each) is None] == []
    assert {path for path in rights.OPEN if not path.startswith("/static/")} == OPEN


def test_what_is_not_classified_is_closed():
    scope = {"method": "GET", "path_template": "/projects/{project}/new", "path_params": {}}
    with pytest.raises(AccessError):
        rights.check(Token(1, None, "admin", None, "", 0), scope)


def test_no_route_answers_without_a_live_token(closed, routes, cli):
    database, client = closed
    revoked = new_token(database, "ours", "admin")
    assert client.get("/v1/projects/ours/events", headers=bearer(revoked)).status_code == 200
    cli("token", "revoke", revoked, "--db", database)
    for headers in ({}, bearer("llt_" + "0" * 64), bearer("x"), bearer(revoked)):
        for method, route in routes:
            response = visit(client, method, route, "ours", headers)
            assert response.status_code == 401, (route, headers)
            assert "private" not in response.text
    assert all(client.get(path).status_code == 200 for path in rights.OPEN - {"/sign-out"})


def test_no_route_shows_or_changes_another_project(closed, routes):
    database, client = closed
    headers, before = bearer(new_token(database, "ours", "admin")), chain_ends(database)
    for method, route in routes:
        response = visit(client, method, route, "theirs", headers)
        if route == "/":
            assert response.headers["location"] == "/projects/ours"
        elif route in ("/v1/projects", "/v1/chain-ends"):
            assert "ours" in response.text
        else:
            assert response.status_code == 403, route
        assert "theirs" not in response.text, route
    for path in ("ours/../theirs", "ours%2F..%2Ftheirs", "OURS", "/theirs", "ours%00", "theirs/"):
        address = client.base_url.copy_with(raw_path=f"/v1/projects/{path}/events".encode())
        assert client.get(address, headers=headers).status_code in (403, 404), path
    assert chain_ends(database) == before


@pytest.mark.parametrize("right", ["read", "write", "admin"])
def test_each_right_opens_just_its_own_routes(closed, routes, right):
    database, client = closed
    headers = bearer(new_token(database, "ours", right))
    answers = {each: visit(client, *each, "ours", headers).status_code for each in routes}
    posts = {(method, route) for method, route in routes if method == "POST" and "mcp" not in route}
    barred = {"read": posts, "write": {("POST", "/v1/projects/{project}/corrections")}}
    expected = barred.get(right, set()) | {("GET", "/metrics")}
    assert {each for each, status in answers.items() if status in (401, 403)} == expected
    assert max(answers.values()) < 500


def test_a_token_for_all_projects(closed):
    database, client = closed
    headers = bearer(new_token(database, None, "read"))
    assert {"ours", "theirs"} <= set(client.get("/v1/projects", headers=headers).json()["items"])
    assert client.get("/metrics", headers=headers).status_code == 200
    assert client.post("/v1/projects/ours/lessons", json={}, headers=headers).status_code == 403


def test_a_bound_token_writes_under_no_other_name(closed, project):
    database, client = closed
    base, headers = f"/v1/projects/{project}", bearer(new_token(database, project, "admin", "me"))
    posts = {each.path for each in HANDLERS if each.method == "POST" and "{id}" not in each.path}
    assert {path for path, _ in writes("me")} == posts
    for name in ("another", "ME", "lessonledger"):
        for path, body in writes(name):
            response = client.post(base + path, json=body, headers=headers)
            assert response.status_code == 403, (path, body)
            assert "'me'" in response.json()["detail"]
    assert client.get(f"{base}/events", headers=headers).json()["items"] == []
    for path, body in [*writes("me"), ("/metrics", {"name": "time", "goal": "decrease"})]:
        response = client.post(base + path, json=body, headers=headers)
        assert response.status_code == (422 if "answers" in path else 200), response.text
    events = client.get(f"{base}/events", headers=headers).json()["items"]
    assert {event["agent"] for event in events} == {"me"}


def test_a_bound_token_closes_only_its_own_episodes(closed, project):
    database, client = closed

    def connect(agent):
        token = new_token(database, project, agent=agent)
        return Memory(str(client.base_url), project=project, agent=agent, model="m", token=token)

    with connect("one") as one, connect("two") as two:
        id = one.episode(unit="ticket").id
        for attempt in (
            lambda: two.report_outcome(False, unit="ticket"),
            lambda: two.episode(unit="ticket").report(False),
            lambda: two.episode(unit="ticket").discard("Not mine."),
        ):
            with pytest.raises(AccessError, match="another's"):
                attempt()
        assert one.get_episode(id).status == "open"
        one.report_outcome(True, unit="ticket")
        assert one.get_episode(id).value == 1


def test_a_writer_declares_metrics_but_only_an_admin_changes_one(closed, project):
    database, client = closed

    def declare(right, **fields):
        headers = bearer(new_token(database, project, right))
        body = {"name": "cost", "goal": "decrease", "window": 60} | fields
        return client.post(f"/v1/projects/{project}/metrics", json=body, headers=headers)

    assert [declare("write").status_code for _ in range(2)] == [200, 200]
    for change in ({"goal": "increase"}, {"window": 1}, {"default": 0}, {"guardrail": True}):
        assert declare("write", **change).status_code == 403
    assert declare("admin", goal="increase").json()["goal"] == "increase"


def test_the_dashboard_keeps_the_token_in_a_cookie_that_no_other_page_can_use(closed, project):
    database, client = closed
    secret, page = new_token(database, project, "admin"), f"/projects/{project}/log"
    corrections = f"/v1/projects/{project}/corrections"
    correction = {"kind": "require_approval", "agent": "a", "reason": "r"}
    own, foreign = {"origin": str(client.base_url)}, {"origin": "http://127.0.0.1:1"}
    with httpx.Client(base_url=client.base_url) as browser:

        def sign_in(headers=own, **form):
            return browser.post("/sign-in", data={"token": secret} | form, headers=headers)

        assert f'name="then" value="{page}"' in browser.get(page).text
        assert sign_in(token="wrong").status_code == 401
        assert sign_in(foreign).status_code == 403
        assert not browser.cookies
        assert sign_in(then="//elsewhere.example").headers["location"] == "/"
        response = sign_in(then=page)
        assert response.headers["location"] == page
        assert {"HttpOnly", "SameSite=strict"} <= set(response.headers["set-cookie"].split("; "))
        assert browser.get(page).status_code == 200
        assert browser.get("/projects/theirs").status_code == 403
        assert browser.get(page, headers={"sec-fetch-site": "same-site"}).status_code == 401
        assert browser.post(corrections, json=correction, headers=foreign).status_code == 403
        assert browser.post(corrections, data=correction, headers=own).status_code == 415
        assert browser.post(corrections, json=correction, headers=own).json() == {"seq": 1}
        browser.post("/sign-out", headers=own)
        assert browser.get(page).status_code == 401


def test_the_commands_and_a_server_that_was_open(cli):
    assert "token create" in cli("serve", "--host", "0.0.0.0", status=1)
    assert "either --project" in cli("token", "create", status=2)
    with Server("memory.db", "--rate-limit", "1", encoder="none") as server:

        def ask(headers=None):
            return client.get(f"{server.url}/v1/projects/bots/events", headers=headers)

        with httpx.Client() as client:
            assert ask().status_code == 200
            made = cli("token", "create", "--project", "bots", "--agent", "me", "--note", "CI")
            secret, other = made.split()[-1], new_token("memory.db", "bots")
            assert ask().status_code == 401
            assert ask(bearer(secret) | {"host": "ledger.example"}).status_code == 200

            refused = next(r for _ in range(50) if (r := ask(bearer(secret))).status_code != 200)
            assert refused.status_code == 429
            assert ask(bearer(other)).status_code == 200
            time.sleep(int(refused.headers["retry-after"]))
            assert ask(bearer(secret)).status_code == 200

            assert "tok_1: write on bots, as the agent me" in cli("token", "list")
            for id in ("tok_1", "tok_2"):
                cli("token", "revoke", id)
            assert "neither" in cli("token", "revoke", "tok_3", status=1)
            assert all(each["revoked"] for each in json.loads(cli("token", "list", "--json")))
            assert [ask(each).status_code for each in (bearer(secret), None)] == [401, 401]
        assert secret not in server.log()
        assert all(secret.encode() not in file.read_bytes() for file in Path().glob("memory.db*"))
