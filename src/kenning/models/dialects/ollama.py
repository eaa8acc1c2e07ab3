"""Ollama's own chat API. Its /v1 cannot set the window, and drops what does not fit."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Raw

from kenning.models.dialects.base import Delta, Json, assemble, bearer, wire_name
from kenning.models.dialects.chat import function_tool, with_system
from kenning.models.endpoints import Endpoint
from kenning.models.failures import reported_error
from kenning.models.request import Request
from kenning.protocol.events import ReasoningDelta, TextDelta
from kenning.protocol.messages import Image, Message, Part, Reasoning, Stop, Text, ToolCall, Usage

PATH = "/api/chat"


def headers(endpoint: Endpoint) -> dict[str, str]:
    return bearer(endpoint)


def encode(run: Sequence[Message], endpoint: Endpoint) -> list[Json]:
    if run[0].role == "assistant":
        reply = run[0]
        calls = [
            {
                "id": c.id,
                "function": {"name": wire_name(c), "arguments": c.parsed_arguments() or {}},
            }
            for c in reply.calls
        ]
        return [_item("assistant", reply.text, thinking=reply.reasoning, tool_calls=calls)]
    results = [result for message in run for result in message.results]
    items = [_item("tool", r.full_text, tool_name=r.name, tool_call_id=r.call_id) for r in results]
    text = "\n\n".join(message.text for message in run if message.role == "user")
    images = [image.data for result in results for image in result.images]
    images += [part.data for message in run for part in message.parts if isinstance(part, Image)]
    if text or images:
        items.append(_item("user", text or "The images that were read:", images=images))
    return items


def _item(role: str, content: str, **more: object) -> Json:
    return {"role": role, "content": content} | {key: value for key, value in more.items() if value}


def body(request: Request, endpoint: Endpoint, items: Raw) -> Json:
    options: Json = {"num_ctx": endpoint.context_window, "num_predict": request.max_tokens}
    if request.temperature is not None:
        options["temperature"] = request.temperature
    # With these two off, a prompt that is too long is an error.
    sent: Json = {"model": endpoint.model, "stream": True, "truncate": False, "shift": False}
    if not request.may_think:
        sent["think"] = False
    elif request.effort and "gpt-oss" in endpoint.model:  # it takes levels, and others a switch
        sent["think"] = "high" if request.effort == "max" else request.effort
    elif request.effort:
        sent["think"] = request.effort != "low"
    if request.schema:
        sent["format"] = request.schema
    if request.tools:
        sent["tools"] = [function_tool(tool, endpoint.provider) for tool in request.tools]
    return {**sent, "options": options, "messages": with_system(request.system, items)}


class _Parser:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[ToolCall] = []
        self._usage: Usage | None = None
        self._stop: Stop | None = None

    def feed(self, event: Json) -> Iterator[Delta]:
        if event.get("error"):
            raise reported_error(event)
        message = event.get("message") or {}
        if thought := message.get("thinking"):
            self._reasoning.append(thought)
            yield ReasoningDelta(thought)
        if text := message.get("content"):
            self._text.append(text)
            yield TextDelta(text)
        for call in message.get("tool_calls") or []:
            given = call["function"].get("arguments") or {}
            arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
            self._calls.append(ToolCall(call.get("id") or "", call["function"]["name"], arguments))
        if event.get("done"):
            self._stop = "length" if event.get("done_reason") == "length" else "end"
            self._usage = Usage(event.get("prompt_eval_count") or 0, event.get("eval_count") or 0)

    def finish(self) -> Message:
        parts: list[Part] = [Reasoning("".join(self._reasoning))] if self._reasoning else []
        parts += [Text("".join(self._text))] if self._text else []
        return assemble([*parts, *self._calls], self._usage, self._stop)


def new_parser() -> _Parser:
    return _Parser()
