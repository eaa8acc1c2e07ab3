"""What every dialect provides, and the parts that they share."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, Protocol

from msgspec import Raw
from msgspec.structs import replace

from kenning.models.endpoints import Endpoint
from kenning.models.request import Request
from kenning.protocol.errors import ModelError
from kenning.protocol.events import ReasoningDelta, TextDelta
from kenning.protocol.messages import Message, Part, Stop, ToolCall, Usage

Json = dict[str, Any]
Delta = TextDelta | ReasoningDelta


class Parser(Protocol):
    """Assembles one reply. Both methods raise ModelError."""

    def feed(self, event: Json) -> Iterable[Delta]: ...

    def finish(self) -> Message: ...


class Dialect(Protocol):
    """Each dialect's module has this shape."""

    PATH: str

    def headers(self, endpoint: Endpoint) -> dict[str, str]: ...

    def encode(self, run: Sequence[Message], endpoint: Endpoint) -> list[Json]:
        """Wire items for one reply, or for all that lies between two replies."""

    def body(self, request: Request, endpoint: Endpoint, items: Raw) -> Json: ...

    def new_parser(self) -> Parser: ...


def runs(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    start = 0
    for index, message in enumerate(messages):
        if message.role == "assistant":
            if start < index:
                yield messages[start:index]
            yield [message]
            start = index + 1
    if start < len(messages):
        yield messages[start:]


def bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.secret}"} if endpoint.secret else {}


def wire_effort(request: Request, endpoint: Endpoint) -> str | None:
    return endpoint.provider.top_effort if request.effort == "max" else request.effort


def wire_id(call_id: str, allowed: str) -> str:
    """A call's id in a form that this provider accepts, whichever one made it."""
    return call_id if re.fullmatch(allowed, call_id) else sha256(call_id.encode()).hexdigest()[:9]


def wire_name(call: ToolCall) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"


def wire_arguments(call: ToolCall) -> str:
    """A call's arguments as valid JSON, since servers parse earlier calls again."""
    return call.arguments if call.parsed_arguments() else "{}"


def assemble(parts: list[Part], usage: Usage | None, stop: Stop | None) -> Message:
    if stop is None:
        raise ModelError("The reply ended before it was complete.", "transient")
    calls = [index for index, part in enumerate(parts) if isinstance(part, ToolCall)]
    for index in calls:
        call = parts[index]
        assert isinstance(call, ToolCall)
        if stop == "length" and not call.parsed_arguments():
            parts[index] = replace(call, cut_off=True)
    if stop in ("end", "tool_calls"):
        stop = "tool_calls" if calls else "end"
    return Message("assistant", parts, usage=usage, stop=stop)
