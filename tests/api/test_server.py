"""The server as a whole."""

import re

import pytest

from memory_service.service import HANDLERS

LESSON = {"text": "A.", "agent": "a"}


def test_health(http, server):
    assert http.get(f"{server.url}/health").json()["status"] == "ok"


def test_openapi_describes_every_operation_and_has_no_loose_ends(http, server):
    response = http.get(f"{server.url}/openapi.json")
    document = response.json()
    for operation in HANDLERS:
        assert operation.method.lower() in document["paths"][operation.route]
    referred = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert referred <= document["components"]["schemas"].keys()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example"}, 403),
        ({"origin": "http://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"content-type": "text/plain"}, 415),
    ],
)
def test_a_web_page_cannot_write_lessons(http, headers, status):
    assert http.post("/lessons", json=LESSON, headers=headers).status_code == status
    assert http.get("/events").json()["items"] == []


def test_its_own_pages_can(http, server):
    assert http.post("/lessons", json=LESSON, headers={"origin": server.url}).status_code == 200


def test_an_outcome_that_releases_a_long_line_leaves_the_event_loop_and_counts_once(http):
    lesson = http.post("/lessons", json=LESSON).json()["id"]
    ids = [
        http.post("/episodes", json={"agent": "a", "model": "m"}).json()["id"] for _ in range(80)
    ]
    for id in reversed(ids):
        http.post(f"/episodes/{id}/outcome", json={"value": True}).raise_for_status()
    assert http.get(f"/decision?lesson={lesson}&model=m").json()["evidence"]["episodes"] == 80
