"""A client for any server that speaks OpenAI's chat completions.

A `ChatModel` is a function from a prompt to its answer, so it serves as the `llm` of `reflect`.
"""

import json
import os
import random
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Final, Self

import httpx
from msgspec import Struct

from .caller import storable
from .replies import without_reasoning

_ATTEMPTS: Final = 5
_LARGEST_BODY: Final = 8_000_000
#: Statuses below 500 that are worth another try. 498 is Groq's, when it has no capacity.
_PASSING: Final = (408, 409, 429, 498)
_OPENAI_KEY_HOSTS: Final = ("api.openai.com", "localhost", "127.0.0.1", "::1")
#: Anthropic says with a plain 400 that credit has run out, or that a spend limit is reached.
_NO_MONEY: Final = re.compile("credit balance is too low|reached your specified .*usage limits")


class ChatError(Exception):
    """The model gave no answer to this prompt. Another prompt may get one."""


class ChatUnavailableError(ChatError):
    """The server is away or busy, so the same call may work later."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait
        """The seconds that the server asked for, if it did."""


class ChatAccessError(ChatError):
    """Every other call would be refused too, as with a wrong key or no credit."""


class Usage(Struct, frozen=True):
    """Tokens as the provider reported them."""

    input: int
    output: int
    cached: int | None = None
    """The part of `input` that was read from a cache, or None if the provider did not say."""
    cache_written: int = 0
    """The part of `input` that was written to a cache, which can cost extra."""


class Reply(Struct, frozen=True, omit_defaults=True):
    text: str = ""
    usage: Usage | None = None
    problem: str | None = None
    """Why the reply is of no use, though it may have been paid for."""


class ChatModel:
    """Threads may share one. `deadline` is the seconds for one call, with its retries.

    Without `key`, it reads the variable `key_variable`. `OPENAI_API_KEY` is the last resort, and
    is sent only to OpenAI and to this machine.
    """

    def __init__(
        self,
        url: str,
        model: str,
        *,
        key: str | None = None,
        key_variable: str = "LESSONLEDGER_LLM_KEY",
        max_tokens: int = 4096,
        temperature: float | None = None,
        deadline: float = 600.0,
    ) -> None:
        self._url = _completions_url(url)
        self._key = (key or _key_from_environment(self._url, key_variable)).strip()
        self._key_hint = "" if key else f" (The key is read from {key_variable}.)"
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"The key has a character that no key has.{self._key_hint}")
        self._model, self._max_tokens, self._temperature = model, max_tokens, temperature
        self._deadline = deadline
        self._refused: set[str] = set()
        """The parameters that this model has turned out not to take."""
        self._client = httpx.Client(
            headers={"authorization": f"Bearer {self._key}"} if self._key else {},
            limits=httpx.Limits(max_connections=None),
        )

    def __call__(self, prompt: str) -> str:
        """The answer, without any reasoning. Raises `ChatError` if there is none to use."""
        reply = self.complete([("user", prompt)])
        if reply.problem is not None:
            raise ChatError(reply.problem)
        return without_reasoning(reply.text)

    def complete(self, turns: Sequence[tuple[str, str]], *, stop: Sequence[str] = ()) -> Reply:
        """Each turn is a role and its text. Whatever may have been billed comes as a `Reply`."""
        deadline = time.monotonic() + self._deadline
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._attempt(turns, stop, deadline)
            except ChatUnavailableError as error:
                backoff = 0.4 * 2**attempt + random.uniform(0, 0.3)
                pause = backoff if error.wait is None else error.wait
                if time.monotonic() + pause > deadline:
                    raise
                time.sleep(pause)
        return self._attempt(turns, stop, deadline)

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(
        self, turns: Sequence[tuple[str, str]], stop: Sequence[str], deadline: float
    ) -> Reply:
        body = self._body(turns, stop)
        try:
            response, text = self._post(body, deadline)
        except (TimeoutError, httpx.ReadTimeout):
            # Not tried again: the provider may be working on it still, and will bill it.
            return Reply(problem=f"no reply within {self._deadline:g} seconds")
        answer = _parsed(text)
        if response.is_success and answer.get("choices") and not answer.get("error"):
            return _reply_in(answer, () if "stop" in body else stop)
        if response.status_code == 400 and (refused := _refused_parameter(body, text)):
            self._refused.add(refused)
            return self._attempt(turns, stop, deadline)
        raise self._refusal(response, answer.get("error") or text, deadline - time.monotonic())

    def _body(self, turns: Sequence[tuple[str, str]], stop: Sequence[str]) -> dict[str, Any]:
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        # Anthropic refuses a blank message or stop sequence.
        stops = [each for each in stop if each.strip() and "stop" not in self._refused]
        body = {
            "model": self._model,
            "messages": [
                {"role": role, "content": storable(text)} for role, text in turns if text.strip()
            ],
            limit: self._max_tokens,
            "stop": stops or None,
            "temperature": self._temperature,
        }
        return {name: value for name, value in body.items() if value is not None}

    def _post(self, body: dict[str, Any], deadline: float) -> tuple[httpx.Response, str]:
        left = max(deadline - time.monotonic(), 0.001)
        timeout = httpx.Timeout(left, connect=min(left, 10))
        content = bytearray()
        try:
            with self._client.stream("POST", self._url, json=body, timeout=timeout) as response:
                # A server that sends blank lines while we queue never trips a read timeout.
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError
                    if len(content) > _LARGEST_BODY:
                        raise ChatError(f"the reply is over {_LARGEST_BODY:,} bytes")
        except httpx.ReadTimeout:
            raise
        except httpx.RequestError as error:
            cause = self._discreet(str(error) or type(error).__name__)
            address = self._url.copy_with(userinfo=b"", query=None)
            raise ChatUnavailableError(f"{address} cannot be reached: {cause}") from None
        return response, content.decode(errors="replace")

    def _refusal(self, response: httpx.Response, error: Any, seconds_left: float) -> ChatError:
        fields = error if isinstance(error, dict) else {"message": error}
        status = response.status_code
        if response.is_success:
            # A gateway that has already sent its 200 puts the real status in the body.
            status = fields["code"] if isinstance(fields.get("code"), int) else 502
        said = " ".join(self._discreet(str(fields.get("message", error))).split())[:300]
        message = f"the model's server answered {response.status_code}: {said}"
        if _is_hopeless(status, fields):
            return ChatAccessError(message + (self._key_hint if status == 401 else ""))
        if status not in _PASSING and status < 500:
            return ChatError(message)
        wait = _seconds(response.headers.get("retry-after", ""))
        if wait is not None and wait > seconds_left:
            too_long = f"It asks for a wait of {wait:,.0f} s, past `deadline`."
            return ChatAccessError(f"{message} ({too_long})")
        return ChatUnavailableError(message, wait)

    def _discreet(self, text: str) -> str:
        """Hides the key in a message, since servers quote one that they refuse."""
        return storable(text.replace(self._key, "[key]") if self._key else text)


def _completions_url(given: str) -> httpx.URL:
    try:
        url = httpx.URL(given)
    except httpx.InvalidURL as error:
        raise ValueError(f"The model's address is not a URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("The model's address must be an http:// or https:// URL")
    base = url.path.rstrip("/").removesuffix("/chat/completions")
    return url.copy_with(path=f"{base}/chat/completions")


def _key_from_environment(url: httpx.URL, variable: str) -> str:
    fallback = os.environ.get("OPENAI_API_KEY", "") if url.host in _OPENAI_KEY_HOSTS else ""
    return os.environ.get(variable) or fallback


def _refused_parameter(body: dict[str, Any], complaint: str) -> str | None:
    if "max_tokens" in body and "max_completion_tokens" in complaint:
        return "max_tokens"
    if "stop" in body and re.search(r"\bstop(?:\b|_?sequences)", complaint, re.I):
        return "stop"
    return None


def _is_hopeless(status: int, error: dict[str, Any]) -> bool:
    match error:
        case {"type": "insufficient_quota"} | {"code": "insufficient_quota"}:
            return True
        case {"message": str(message)} if _NO_MONEY.search(message[:1000]):
            return True
        case {"metadata": {"flagged_input": _}}:  # OpenRouter's 403 for this one prompt
            return False
    return 300 <= status < 400 or 401 <= status <= 405


def _seconds(retry_after: str) -> float | None:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None


def _parsed(text: str) -> dict[str, Any]:
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def _reply_in(answer: dict[str, Any], unsent_stops: Sequence[str]) -> Reply:
    usage = _usage(answer.get("usage"))
    match answer["choices"]:
        case [{"finish_reason": "error" | "content_filter" as reason}, *_]:
            return Reply("", usage, f"the provider ended the reply: {reason}")
        case [dict(choice), *_]:
            text = _content(choice)
            said = without_reasoning(text)
            if ends := [said.index(each) for each in unsent_stops if each.strip() and each in said]:
                text = said = said[: min(ends)]
            elif choice.get("finish_reason") == "length":
                advice = "raise `max_tokens`, or the server's context size"
                return Reply(text, usage, f"the reply was cut short: {advice}")
            if said:
                return Reply(text, usage)
    return Reply("", usage, "the reply was empty, or all reasoning")


def _content(choice: dict[Any, Any]) -> str:
    match choice:
        case {"message": {"content": str(text)}}:
            return storable(text)
        case {"message": {"content": list(parts)}}:  # Mistral's, where reasoning is a part
            return storable("".join(map(_text_of, parts)))
    return ""


def _text_of(part: Any) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
    return ""


def _usage(reported: Any) -> Usage | None:
    match reported:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            # xAI and Gemini bill reasoning as output, but count it only in the total.
            if isinstance(total := reported.get("total_tokens"), int):
                written = max(written, total - read)
            cached = _cached_tokens(reported)
            cached = cached and min(cached, read)
            return Usage(read, written, cached, min(_cache_writes(reported), read - (cached or 0)))
    return None


def _cached_tokens(reported: Any) -> int | None:
    match reported:
        case {"prompt_tokens_details": {"cached_tokens": int(cached)}}:
            return cached
        case {"prompt_cache_hit_tokens": int(cached)}:  # DeepSeek
            return cached
    return None


def _cache_writes(reported: Any) -> int:
    match reported:
        case {"prompt_tokens_details": {"cache_write_tokens": int(written)}}:
            return written
        case {"cache_creation_input_tokens": int(written)}:  # LiteLLM's proxy
            return written
    return 0
