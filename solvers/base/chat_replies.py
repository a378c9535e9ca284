"""What a chat server's answer means: a reply, a fault that will pass, or a complaint about the request."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

CHARACTERS_PER_TOKEN = 2  # where a server counts none; grids and coordinates are dense
INTERRUPTED_REPLIES = ("error", "aborted", "abort", "insufficient_system_resource")  # as `finish_reason`

# Servers agree on no codes for these, so their words decide.
NO_ROOM = re.compile(
    r"context.(length|window|size|limit)|(the|maximum|available) context|prompt is too long|request too large"
    r"|too many (input )?tokens|input (token count|length)|max_model_len"
)
NO_PICTURES = re.compile(r"image|vision|multi-?modal|mmproj")
NO_CREDIT = re.compile(r"insufficient_quota")


class ChatReply(NamedTuple):
    text: str
    cut_off: bool
    prompt_tokens: int
    completion_tokens: int
    thinking: str = ""  # where the server gives it apart from the text
    cached_tokens: int = 0  # those of the prompt that the server had kept


def parse_reply(body: bytes, prompt: str) -> ChatReply | None:
    """None if this is no chat completion."""
    try:
        document = json.loads(body)
        choice, usage = document["choices"][0], document.get("usage") or {}
        message = choice["message"]
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        thinking = str(message.get("reasoning_content") or message.get("reasoning") or "")
        sent = max(int(usage.get("prompt_tokens") or len(prompt) // CHARACTERS_PER_TOKEN), 0)
        received = int(usage.get("completion_tokens") or len(text + thinking) // CHARACTERS_PER_TOKEN)
        billed = int(usage.get("total_tokens") or 0) - sent  # some servers count thinking only there
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        cached = min(max(int(cached or usage.get("prompt_cache_hit_tokens") or 0), 0), sent)
        is_cut_off = choice.get("finish_reason") == "length"
        return ChatReply(text, is_cut_off, sent, max(received, billed, 0), thinking, cached)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        return None


def stated_error(body: bytes) -> dict[str, Any] | None:
    """A router has sent status 200 before its provider fails, and so says it in the body."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        document = json.loads(body)
        document = document[0] if isinstance(document, list) else document
        choice = (document.get("choices") or [{}])[0]
        error = document.get("error") or choice.get("error")
        if error or choice.get("finish_reason") in INTERRUPTED_REPLIES:
            return (
                error
                if isinstance(error, dict)
                else {"message": error or f"interrupted: {choice['finish_reason']}"}
            )
    return None
