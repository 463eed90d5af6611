"""What providers really do, each against a local server."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from colony.models.endpoint import Endpoint
from colony.prompts import Prompt
from colony.settings import Settings
from tests.colony.toys import attempts, in_turn
from tests.provider import USAGE, completion, refusal


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


def test_a_request_has_one_limit_and_no_temperature(toy_run, provider):
    toy_run()
    (request,) = provider.requests
    assert request.keys() - {"headers", "path"} == {"model", "messages", "max_tokens"}
    assert request["path"] == "/v1/chat/completions"
    assert "authorization" not in request["headers"]


def test_a_temperature_of_zero_is_sent(toy_run, provider):
    toy_run(temperature=0)
    assert provider.requests[0]["temperature"] == 0


@pytest.mark.parametrize("ending", ["/", "/chat/completions"])
def test_the_url_as_people_paste_it(toy_run, provider, ending):
    toy_run(llm=f"{provider.url}{ending}?api-version=1")
    assert provider.requests[0]["path"] == "/v1/chat/completions?api-version=1"


def test_it_switches_to_max_completion_tokens_for_good(toy_run, provider):
    usual = provider.answer
    provider.answer = lambda request: (
        refusal(400, "Use 'max_completion_tokens'.") if "max_tokens" in request else usual(request)
    )
    assert toy_run(2).children == 2
    limits = [[name for name in each if name.startswith("max_")] for each in provider.requests]
    assert limits == [["max_tokens"], ["max_completion_tokens"], ["max_completion_tokens"]]


@pytest.mark.parametrize(
    "answer",
    [
        completion("x = 7"),
        completion("```\nx = 7\n```"),
        completion("Sure, here it is:\n\n```python\r\nx = 7\r\n```\r\nThis is much larger."),
        completion("Here is the program:\nx = 7\n\nThis makes x larger."),
        completion("```js\nx = 7"),
        completion("```js\nx = 7```"),
        completion("```js\nx = 7\n``` and that is all."),
        completion("<think>\n```\nx = 1000000\n```\n</think>\n```\nx = 7\n```"),
        completion("Perhaps\n```\nx = 1000000\n```\n</think>x = 7"),
        completion([{"type": "text", "text": "x = "}, {"type": "text", "text": "7"}]),
        completion(
            [{"type": "thinking", "thinking": ["x = 1"]}, {"type": "text", "text": "x = 7"}]
        ),
        completion("x = 7", reasoning="x = 1000000"),
        completion("x = 7", reasoning_content="x = 1000000"),
        (200, b'\n\n{"choices": [{"message": {"content": "x = 7"}}]}'),
    ],
)
def test_code_is_found_however_it_comes(toy_run, provider, out, answer):
    provider.answer = in_turn(answer)
    toy_run()
    assert attempts(out)[0].candidate.source == "x = 7"


@pytest.mark.parametrize(
    "answer",
    [
        completion(None),
        completion(None, reasoning="x = 7"),
        completion("<think>x = 7"),
        completion("```\nx = 7", finish="length"),
        completion("x = 7", finish="content_filter"),
        (200, {"choices": ["odd"], "usage": USAGE}),
    ],
)
def test_a_useless_reply_is_paid_for_and_is_no_crash(toy_run, provider, answer):
    provider.answer = in_turn(answer)
    summary = toy_run()
    assert (summary.unborn, summary.crashes, summary.cost.output_tokens) == (1, 0, 100)
    assert (summary.ended, len(provider.requests)) == ("error", 1)


def test_half_a_surrogate_pair_does_not_break_the_journal(toy_run, provider):
    provider.answer = in_turn("x = \ud83d\0")
    assert toy_run(arm="pooled").crashes == 1


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize(
    "trouble",
    [
        *map(refusal, (408, 409, 429, 498, 500, 502, 503)),
        refusal(200, code=502),
        refusal(200),
        (200, b"<html>"),
        (200, [b'{"choices": [']),
    ],
)
def test_passing_trouble_is_retried(toy_run, provider, trouble):
    provider.answer = in_turn(trouble, trouble, "x = 7")
    summary = toy_run()
    assert (summary.children, summary.model_calls, len(provider.requests)) == (1, 1, 3)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_even_past_a_minute(toy_run, provider, monkeypatch, as_date):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=120), usegmt=True)
    provider.answer = in_turn(
        refusal(429, headers={"retry-after": later if as_date else "120"}), "x = 7"
    )
    assert toy_run().children == 1
    assert pauses == [pytest.approx(120, abs=55 * as_date)]


@pytest.mark.parametrize(
    "answer",
    [
        *map(refusal, (308, 401, 402, 403, 404)),
        refusal(400, "Your credit balance is too low to access the API."),
        refusal(400, "You have reached your specified API usage limits."),
        refusal(400, "You have reached your specified workspace API usage limits."),
        refusal(429, headers={"retry-after": "3600"}),
        refusal(429, type="insufficient_quota"),
        refusal(429, code="insufficient_quota"),
        refusal(200, code=402),
    ],
)
def test_hopeless_refusals_stop_the_run_at_once_and_lose_nothing(toy_run, provider, answer):
    provider.answer = in_turn("x = 1", answer, "x = 2")
    stopped = toy_run(2)
    assert (stopped.ended, stopped.generations, len(provider.requests)) == ("error", 1, 2)
    assert toy_run(2).children == 2


@pytest.mark.parametrize(
    "answer",
    [refusal(400, "Not this one."), refusal(403, "Not this one.", metadata={"flagged_input": "x"})],
)
def test_a_refused_prompt_costs_one_child_and_is_not_retried(toy_run, provider, out, answer):
    provider.answer = in_turn(answer, "x = 7")
    assert toy_run(2).children == 1
    assert "Not this one." in attempts(out)[0].note


def test_no_blank_message_or_stop_sequence_is_sent(provider):
    with closing(Endpoint(Settings(**provider.settings))) as endpoint:
        endpoint.complete(Prompt("agent", "", "Hello", stop=("\n", "End")), "key")
    (request,) = provider.requests
    assert (request["messages"], request["stop"]) == (
        [{"role": "user", "content": "Hello"}],
        ["End"],
    )


@pytest.mark.parametrize("filler", [b"\n", b""])
def test_the_deadline_holds_through_blank_lines_or_silence(toy_run, provider, out, filler):
    def queued():
        for _ in range(500):
            time.sleep(0.02)
            yield filler

    provider.answer = lambda _: (200, queued())
    summary = toy_run(deadline=0.2, price=[1, 1])
    assert attempts(out)[0].note == "no reply within 0.2 seconds"
    assert (summary.cost.label, summary.cost.low) == ("bounded", 0)


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("answer", [refusal(500), completion("x", finish="length"), None])
def test_a_model_that_always_fails_stops_the_run(toy_run, provider, answer):
    provider.answer = in_turn(answer)  # None makes it hang up
    summary = toy_run(1000)
    assert summary.ended == "error"
    assert "in a row" in summary.reason
    assert len(provider.requests) <= 15
    provider.answer = in_turn("x = 7")
    assert toy_run(12).ended == "finished"


def test_secrets_are_sent_but_never_stored(toy_run, provider, out, monkeypatch):
    monkeypatch.setenv("COLONY_API_KEY", "sk-secret")
    provider.answer = in_turn(refusal(400, "Bad key sk-secret"), refusal(401, "sk-secret?"))
    toy_run(2, llm=f"{provider.url}?key=sk-secret", report=True)
    assert provider.requests[0]["headers"]["authorization"] == "Bearer sk-secret"
    assert not [file for file in out.iterdir() if b"sk-secret" in file.read_bytes()]
