"""Tells what kind of failure a provider reported."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from kenning.protocol.errors import ModelError, ModelFault
from kenning.protocol.words import shorten

_TRANSIENT_STATUSES = frozenset({408, 409, 425, 429})
# Providers have no common codes, so their words decide. The first match wins.
_FAULTS: list[tuple[ModelFault, str]] = [
    ("fatal", "insufficient_quota|credit balance|insufficient balance"),
    ("transient", "rate.?limit|overloaded|throttl|too many requests"),
    (
        "overflow",
        "context.(length|size|window|limit)|(prompt|input) is too long|maximum prompt length"
        "|exceeds the maximum number of tokens|exceeded model token limit|request_too_large"
        "|range of input length|reduce the length of the messages",
    ),
    (
        "no_tools",
        "(not|n't) support (tool|function)|(tools?|tool use|(tool|function) calling) (is |are )?not supported"
        "|enable-auto-tool-choice|tools param requires|no endpoints found that support tool",
    ),
    (
        "no_vision",
        "(not|n't) support (image|vision|multimodal)|image.{0,40}(not |un|only )supported"
        "|unknown variant .image_url|not a multimodal|support image input",
    ),
    ("bad_call", "tool_use_failed|failed to parse (tool call|input)|error parsing tool call"),
]


def reported_error(
    error: Any, status: int | None = None, retry_after: float | None = None
) -> ModelError:
    """`error` is what the provider sent, in a response's body or in the middle of a stream."""
    while isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict) and error.get("error"):
        error = error["error"]
    fields = error if isinstance(error, dict) else {"message": error}
    message = shorten(str(fields.get("message") or fields.get("detail") or error), 600)
    codes = [fields.get(key) for key in ("status_code", "code")]
    status = status or next((code for code in codes if isinstance(code, int)), None)
    words = f"{fields.get('type')} {fields.get('code')} {message}".lower()
    fault = next((fault for fault, pattern in _FAULTS if re.search(pattern, words)), None)
    if fault is None:
        if status is None:
            fault = (
                "fatal" if re.search("invalid|authentication|permission", words) else "transient"
            )
        else:
            fault = "transient" if status in _TRANSIENT_STATUSES or status >= 500 else "fatal"
    return ModelError(f"HTTP {status}: {message}" if status else message, fault, retry_after)


def response_error(status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    if 300 <= status < 400:
        return ModelError(
            f"HTTP {status}: it redirects to {headers.get('location')}. A key never follows a "
            "redirect: if you trust that address, set it as the base URL."
        )
    try:
        error = msgspec.json.decode(body)
    except msgspec.DecodeError:
        error = body.decode(errors="replace") or "no details"
    return reported_error(error, status, _retry_after(headers))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return max(0.0, float(headers["retry-after-ms"]) / 1000)
        seconds = (
            float(text)
            if text[:1].isdigit()
            else parsedate_to_datetime(text).timestamp() - time.time()
        )
        return max(0.0, seconds)
    except ValueError:
        return None
