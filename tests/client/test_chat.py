"""The chat client, against a local server. The colony's tests cover what else providers do."""

import time
from contextlib import closing

import httpx
import pytest

from lessonledger import Memory
from lessonledger.chat import (
    ChatAccessError,
    ChatError,
    ChatModel,
    ChatUnavailableError,
    _key_from_environment,
)
from tests.provider import Provider, completion, refusal


@pytest.fixture
def provider():
    with closing(Provider(lambda _: completion("<think>Hm.</think>Check the address."))) as running:
        yield running


@pytest.fixture
def llm(provider, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_LLM_KEY", "sk-secret\n")
    with ChatModel(provider.url, "scripted") as model:
        yield model


def test_it_is_the_llm_that_learn_takes(llm, provider, tmp_path):
    with Memory.open(tmp_path / "memory.db", model="m", encoder="none") as memory:
        learned = [memory.learn("KeyError: 'address'", llm).lesson for _ in range(5)]
    assert learned[-1].text == "Check the address."
    (request,) = provider.requests
    assert request["headers"]["authorization"] == "Bearer sk-secret"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (completion("Check the", finish="length"), ChatError, "cut short"),
        (refusal(400, "Too long."), ChatError, "Too long."),
        (refusal(503, "Busy."), ChatUnavailableError, "Busy."),
        (refusal(401, "Bad sk-secret"), ChatAccessError, r"Bad \[key\].*LESSONLEDGER_LLM_KEY"),
    ],
)
def test_errors_say_whether_to_go_on(llm, provider, monkeypatch, answer, kind, words):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    provider.answer = lambda _: answer
    with pytest.raises(ChatError, match=words) as raised:
        llm("Hello")
    assert raised.type is kind


@pytest.mark.parametrize(
    "complaint",
    [
        refusal(400, "Unsupported parameter: 'stop' is not supported with this model."),
        (400, {"error": "Argument not supported on this model: stop"}),
    ],
)
def test_a_model_that_refuses_stop_has_its_replies_cut_here(llm, provider, complaint):
    rambling = completion("<think>End?</think>7 End and on", finish="length")
    provider.answer = lambda request: complaint if "stop" in request else rambling
    replies = [llm.complete([("user", "Hello")], stop=["End"]) for _ in range(2)]
    assert [(reply.text, reply.problem) for reply in replies] == [("7 ", None)] * 2
    assert ["stop" in request for request in provider.requests] == [True, False, False]


@pytest.mark.parametrize("url", ["127.0.0.1:8000/v1", "", "http://127.0.0.1:port"])
def test_an_address_that_is_no_url_is_refused(url):
    with pytest.raises(ValueError, match="URL"):
        ChatModel(url, "scripted")


def test_openais_key_goes_to_no_other_company(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert _key_from_environment(httpx.URL("https://api.openai.com/v1"), "UNSET") == "sk-secret"
    assert _key_from_environment(httpx.URL("https://models.example/v1"), "UNSET") == ""
