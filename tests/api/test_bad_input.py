"""Bad input gets a 4xx that names the field, and stores nothing."""

import json

import pytest

WHO = {"agent": "a", "model": "m"}
ARM = {"count": 1, "total": 2}
VALID = {
    "/lessons": {"text": "A.", **WHO},
    "/trials": {"text": "A.", **WHO, "treated": ARM, "control": ARM},
    "/verdicts": {"text": "A.", **WHO, "verdict": "hurt"},
    "/observations": {"text": "Boom", **WHO},
    "/episodes": WHO,
    "/metrics": {"name": "cost", "goal": "decrease"},
    "/corrections": {"kind": "alias", "agent": "a", "reason": "r", "model": "m", "into": "n"},
}
NAN, DEEP = float("nan"), json.loads("[" * 40 + "]" * 40)
MEANS = {"mean": 1, "sd": 1, "total": 5}


def post(http, path, body):
    content = body if isinstance(body, bytes) else json.dumps(body)
    return http.post(path, content=content, headers={"content-type": "application/json"})


def assert_refused(http, response, *words, status=422):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    for word in words:
        assert word in response.json()["detail"]
    assert http.get("/events").json()["items"] == []


@pytest.mark.parametrize("path", VALID)
def test_faults_that_any_body_can_have(http, path):
    for field, value in [
        ("colour", "red"),
        ("agent", "a\0"),
        ("agent", "\ud800"),
        ("agent", " "),
        ("agent", NAN),
        ("key", "k" * 201),
    ]:
        assert_refused(http, post(http, path, VALID[path] | {field: value}), field)
    assert post(http, path, VALID[path]).status_code == 200


@pytest.mark.parametrize(
    ("path", "change", "named"),
    [
        ("/lessons", {"text": ""}, "text"),
        ("/lessons", {"text": " \n"}, "text"),
        ("/lessons", {"text": "x" * 2001}, "text"),
        ("/lessons", {"metadata": {"a": [NAN]}}, "metadata.a[0]"),
        ("/lessons", {"metadata": {"a\0": 1}}, "metadata"),
        ("/lessons", {"metadata": {"a": DEEP}}, "metadata"),
        ("/lessons", {"metadata": {"a": "x" * 20_000}}, "metadata"),
        ("/lessons", {"scope": {"a:b": 1}}, "scope"),
        ("/trials", {"treated": {"count": 3, "total": 2}}, "treated"),
        ("/trials", {"control": {"count": 0, "total": 0}}, "control.total"),
        ("/trials", {"control": {}}, "control"),
        ("/trials", {"control": None}, "control"),
        ("/trials", {"treated": {"count": -1, "total": 2}}, "treated.count"),
        ("/trials", {"treated": {"count": 0.5, "total": 2}}, "treated.count"),
        ("/trials", {"treated": {"count": True, "total": 2}}, "treated.count"),
        ("/trials", {"treated": {"count": 1, "total": 10**9 + 1}}, "treated.total"),
        ("/trials", {"treated": ARM | {"extra": 1}}, "extra"),
        ("/trials", {"treated": MEANS}, "treated"),
        ("/trials", {"treated": MEANS | {"mean": NAN}, "control": MEANS}, "treated.mean"),
        ("/trials", {"treated": MEANS | {"mean": 1e308}, "control": MEANS}, "treated.mean"),
        ("/trials", {"treated": MEANS | {"sd": float("inf")}, "control": MEANS}, "treated.sd"),
        ("/trials", {"treated": MEANS | {"total": 1}, "control": MEANS}, "treated"),
        (
            "/trials",
            {"paired": dict.fromkeys(["treated_only", "control_only", "both", "neither"], 0)},
            "paired",
        ),
        ("/trials", {"lesson": "les_1"}, "lesson"),
        ("/trials", {"metric": "crash"}, "goal"),
        ("/trials", {"goal": "up"}, "goal"),
        ("/trials", {"at": "yesterday"}, "at"),
        ("/trials", {"conditions": {str(n): n for n in range(33)}}, "conditions"),
        ("/trials", {"conditions": {"a": [1]}}, "conditions"),
        ("/trials", {"conditions": {"a": NAN}}, "conditions.a"),
        ("/verdicts", {"verdict": "meh"}, "verdict`. It takes helped, hurt, no_effect"),
        ("/episodes", {"task": "x" * 100_001}, "task"),
        ("/episodes", {"holdout": 2}, "holdout"),
        ("/metrics", {"window": 0}, "window"),
        ("/corrections", {"kind": "delete"}, "kind`. It takes alias, approve"),
    ],
)
def test_bad_fields(http, path, change, named):
    assert_refused(http, post(http, path, VALID[path] | change), named)


def test_an_array_names_its_bad_item(http):
    trial = VALID["/trials"]
    assert_refused(http, post(http, "/trials", [trial, trial | {"model": ""}]), "[1].model")
    assert_refused(
        http,
        post(http, "/trials", [trial, trial | {"goal": "decrease"}]),
        "[1]",
        "goal",
        status=409,
    )
    assert_refused(http, post(http, "/trials", [trial] * 10_001), "10000")


@pytest.mark.parametrize(
    "body", [b"", b"{", b"7", b'{"text": "\xff"}', b'{"metadata":{"a":' + b"[" * 10**5]
)
def test_bodies_that_are_not_a_json_object(http, body):
    assert_refused(http, post(http, "/lessons", body))


def test_a_body_over_the_limit(http):
    assert_refused(http, post(http, "/lessons", b" " * 10_000_001), "10,000,000", status=413)


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("/decision?text=A", "model"),
        ("/decision?model=m", "lesson"),
        ("/decision?text=A&model=m&modle=n", "modle"),
        ("/decision?text=A&model=m&model=n", "model"),
        ("/decision?text=A&model=m&model=m", "model"),
        ("/decision?text=A%00&model=m", "text"),
        ("/decision?text=%ED%A0%80&model=m", "text"),
        ("/decision?text=A&model=m&where=maze", "where"),
        ("/decision?text=A&model=m&as_of=soon", "as_of"),
        ("/decision?text=A&model=m&strict=maybe", "strict"),
        ("/observations?ripe=null", "ripe"),
        ("/events?limit=1001", "limit"),
        ("/events?after=" + "9" * 30, "after"),
        ("/lessons?after=x", "after"),
    ],
)
def test_bad_queries(http, query, named):
    assert_refused(http, http.get(query), named)


@pytest.mark.parametrize(
    "path", ["/lessons/les_1", "/lessons/%00", "/episodes/ep_" + "9" * 30, "/nothing"]
)
def test_what_does_not_exist(http, path):
    assert_refused(http, http.get(path), status=404)


@pytest.mark.parametrize("method", ["DELETE", "PUT", "PATCH", "POST"])
def test_no_route_deletes_or_overwrites(http, method):
    assert_refused(http, http.request(method, "/lessons/les_1"), status=405)


def test_a_bad_project_name(http, server):
    assert_refused(http, http.get(f"{server.url}/v1/projects/a%20b/events"), "project")
