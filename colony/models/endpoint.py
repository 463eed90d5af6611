"""Any server that speaks OpenAI's chat completions."""

import os
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Final

import httpx
import stamina

from colony.errors import NoReplyError, OutageError, StopError
from colony.models import Reply
from colony.models.completions import parsed, reply_in, storable
from colony.prompts import Prompt
from colony.settings import Settings, without_password

_ATTEMPTS: Final = 5
_LARGEST_BODY: Final = 8_000_000
#: Statuses below 500 that are worth another try. 498 is Groq's, when it has no capacity.
_PASSING: Final = (408, 409, 429, 498)
_OPENAI_KEY_HOSTS: Final = ("api.openai.com", "localhost", "127.0.0.1", "::1")


class _PassingError(OutageError):
    """Worth another try, after `wait` seconds if the server said so."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Endpoint:
    """Threads may share one."""

    def __init__(self, settings: Settings) -> None:
        try:
            url = httpx.URL(str(settings.llm))
        except httpx.InvalidURL as error:
            raise ValueError(f"`llm` is not a URL: {error}") from None
        base = url.path.rstrip("/").removesuffix("/chat/completions")
        self._url = url.copy_with(path=f"{base}/chat/completions")
        self._settings = settings
        self._key = _api_key(self._url)
        self._limit_name = "max_tokens"
        self._client = httpx.Client(
            headers={"authorization": f"Bearer {self._key}"} if self._key else {},
            limits=httpx.Limits(max_connections=None),
        )

    def complete(self, prompt: Prompt, key: str) -> Reply:
        deadline = time.monotonic() + self._settings.deadline
        for attempt in stamina.retry_context(
            on=_pause_for,
            attempts=_ATTEMPTS,
            timeout=self._settings.deadline,
            wait_initial=0.4,
            wait_jitter=0.3,
        ):
            with attempt:
                return self._attempt(prompt, deadline)
        raise AssertionError("stamina raises after the last attempt")

    def close(self) -> None:
        self._client.close()

    def _attempt(self, prompt: Prompt, deadline: float) -> Reply:
        limit_name = self._limit_name
        try:
            response, text = self._post(self._body(prompt, limit_name), deadline)
        except (TimeoutError, httpx.ReadTimeout):
            # Not tried again: the provider may be working on it still, and will bill it.
            return Reply(problem=f"no reply within {self._settings.deadline:g} seconds")
        answer = parsed(text)
        if response.is_success and answer.get("choices") and not answer.get("error"):
            return reply_in(answer)
        # OpenAI's reasoning models refuse `max_tokens`, and Ollama ignores the other name.
        wants_other_name = response.status_code == 400 and "max_completion_tokens" in text
        if wants_other_name and limit_name == "max_tokens":
            self._limit_name = "max_completion_tokens"
            return self._attempt(prompt, deadline)
        raise self._refusal(response, answer.get("error") or text, deadline - time.monotonic())

    def _body(self, prompt: Prompt, limit_name: str) -> dict[str, Any]:
        settings = self._settings
        turns = [("system", prompt.system), *prompt.earlier, ("user", prompt.user)]
        # Anthropic refuses a blank message or stop sequence.
        body = {
            "model": settings.model,
            "messages": [{"role": role, "content": text} for role, text in turns if text.strip()],
            limit_name: settings.max_tokens,
            "stop": [each for each in prompt.stop if each.strip()] or None,
            "temperature": settings.temperature,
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
                        raise NoReplyError(f"the reply is over {_LARGEST_BODY:,} bytes")
        except httpx.ReadTimeout:
            raise
        except httpx.RequestError as error:
            cause = self._discreet(str(error) or type(error).__name__)
            address = without_password(str(self._url))
            raise _PassingError(f"{address} cannot be reached: {cause}") from None
        return response, content.decode(errors="replace")

    def _refusal(self, response: httpx.Response, error: Any, seconds_left: float) -> Exception:
        fields = error if isinstance(error, dict) else {"message": error}
        status = response.status_code
        if response.is_success:
            # A gateway that has already sent its 200 puts the real status in the body.
            status = fields["code"] if isinstance(fields.get("code"), int) else 502
        said = " ".join(self._discreet(str(fields.get("message", error))).split())[:300]
        message = f"the model's server answered {response.status_code}: {said}"
        if _is_hopeless(status, fields):
            hint = " (The key is read from COLONY_API_KEY.)" if status == 401 else ""
            return StopError(message + hint)
        if status not in _PASSING and status < 500:
            return NoReplyError(message)
        wait = _seconds(response.headers.get("retry-after", ""))
        if wait is not None and wait > seconds_left:
            return StopError(f"{message} (It asks for a wait of {wait:,.0f} s, past `deadline`.)")
        return _PassingError(message, wait)

    def _discreet(self, text: str) -> str:
        """Servers quote a key that they refuse, and messages go into the journal."""
        return storable(text.replace(self._key, "[key]") if self._key else text)


def _api_key(url: httpx.URL) -> str:
    """OpenAI's key is not handed to another company just because it is in the environment."""
    fallback = os.environ.get("OPENAI_API_KEY", "") if url.host in _OPENAI_KEY_HOSTS else ""
    return (os.environ.get("COLONY_API_KEY") or fallback).strip()


def _is_hopeless(status: int, error: dict[str, Any]) -> bool:
    """Whether every other call would be refused too."""
    match error:
        case {"type": "insufficient_quota"} | {"code": "insufficient_quota"}:
            return True
        case {"message": str(message)} if "credit balance is too low" in message:  # Anthropic
            return True
        case {"metadata": {"flagged_input": _}}:  # OpenRouter's 403 for this one prompt
            return False
    return 300 <= status < 400 or 401 <= status <= 405


def _pause_for(error: BaseException) -> bool | float:
    return isinstance(error, _PassingError) and (True if error.wait is None else error.wait)


def _seconds(retry_after: str) -> float | None:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return max(0.0, (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None
