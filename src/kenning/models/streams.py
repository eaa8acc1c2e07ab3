"""Turns a response's bytes into its JSON events."""

import json
from collections.abc import AsyncIterator

import httpx2

from kenning.models.dialects.base import Json
from kenning.models.dialects.chat import DONE
from kenning.protocol.errors import ModelError
from kenning.protocol.words import shorten

MAX_EVENT_BYTES = 16_000_000
MAX_STREAM_BYTES = 256_000_000
_HEARTBEATS = ("ping", "keepalive", "heartbeat")


async def server_sent_events(response: httpx2.Response) -> AsyncIterator[Json]:
    chunks, start = response.aiter_bytes(), b""
    while not start.strip() and (chunk := await anext(chunks, None)):
        start = chunk
    if start.lstrip().startswith(b"{"):  # a server that does not stream, or an error under 200
        yield parse_event(await _whole(start, chunks))
        yield DONE
        return

    async def terminated() -> AsyncIterator[bytes]:
        yield start
        async for chunk in chunks:
            if response.num_bytes_downloaded > MAX_STREAM_BYTES:
                raise ModelError(f"The reply is over the limit of {MAX_STREAM_BYTES:,} bytes.")
            yield chunk
        yield b"\n\n"  # some servers end without the blank line that completes the last event

    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    stream = httpx2.Response(200, headers=headers, content=terminated(), request=response.request)
    is_done = False
    async for event in httpx2.EventSource(stream, MAX_EVENT_BYTES):
        if is_done or event.event in _HEARTBEATS or event.data.strip() in ("", "null"):
            continue  # to the end, so that the connection can be used again
        if is_done := event.data.strip() == "[DONE]":
            yield DONE
        else:
            yield parse_event(event.data)


async def _whole(start: bytes, chunks: AsyncIterator[bytes]) -> bytes:
    content = bytearray(start)
    async for chunk in chunks:
        content += chunk
        if len(content) > MAX_EVENT_BYTES:
            raise ModelError(f"The reply is over the limit of {MAX_EVENT_BYTES:,} bytes.")
    return bytes(content)


async def json_lines(response: httpx2.Response) -> AsyncIterator[Json]:
    rest = b""
    async for chunk in response.aiter_bytes():
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > MAX_EVENT_BYTES or response.num_bytes_downloaded > MAX_STREAM_BYTES:
            raise ModelError(f"The reply has a line over the limit of {MAX_EVENT_BYTES:,} bytes.")
        for line in filter(bytes.strip, lines):
            yield parse_event(line)
    if rest.strip():
        yield parse_event(rest)


def parse_event(data: str | bytes) -> Json:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise ModelError(f"The reply has a broken event: {shorten(str(data), 80)}", "transient")
    return event
