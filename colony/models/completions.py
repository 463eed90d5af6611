"""Reading the body of a chat completion, in the forms that providers send."""

import json
from typing import Any

from colony.models import Reply, Usage
from colony.models.replies import without_reasoning


def parsed(text: str) -> dict[str, Any]:
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}


def reply_in(answer: dict[str, Any]) -> Reply:
    usage = _usage(answer.get("usage"))
    match answer["choices"]:
        case [{"finish_reason": "length"} as choice, *_]:
            problem = "the reply was cut short: raise `max_tokens`, or the server's context size"
            return Reply(_content(choice), usage, problem)
        case [{"finish_reason": "error" | "content_filter" as reason}, *_]:
            return Reply("", usage, f"the provider ended the reply: {reason}")
        case [dict(choice), *_] if without_reasoning(text := _content(choice)):
            return Reply(text, usage)
    return Reply("", usage, "the reply was empty, or all reasoning")


def storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _content(choice: dict[Any, Any]) -> str:
    match choice:
        case {"message": {"content": str(text)}}:
            return storable(text)
    return ""


def _usage(reported: Any) -> Usage | None:
    match reported:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            # xAI and Gemini bill reasoning as output, but count it only in the total.
            if isinstance(total := reported.get("total_tokens"), int):
                written = max(written, total - read)
            cached = _cached_tokens(reported)
            return Usage(read, written, cached and min(cached, read))
    return None


def _cached_tokens(reported: Any) -> int | None:
    match reported:
        case {"prompt_tokens_details": {"cached_tokens": int(cached)}}:
            return cached
        case {"prompt_cache_hit_tokens": int(cached)}:  # DeepSeek
            return cached
    return None
