"""Chat completions, as its many servers really speak it."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw

from kenning.models.dialects.base import (
    Json,
    bearer,
    wire_arguments,
    wire_effort,
    wire_id,
    wire_name,
)
from kenning.models.dialects.chat_stream import ChatParser
from kenning.models.endpoints import Endpoint
from kenning.models.providers import Provider
from kenning.models.request import Request
from kenning.models.schemas import plain_schema, with_open_objects_as_text
from kenning.protocol.messages import Image, Message, Reasoning, ToolCall, ToolSpec

PATH = "/chat/completions"

# Google's documented stand-in, for calls that another model made or a compaction unsigned.
_UNSIGNED = "skip_thought_signature_validator"


def headers(endpoint: Endpoint) -> dict[str, str]:
    return bearer(endpoint)


def encode(run: Sequence[Message], endpoint: Endpoint) -> list[Json]:
    provider = endpoint.provider
    if run[0].role == "assistant":
        return [_reply(run[0], provider)]
    results = [result for message in run for result in message.results]
    items: list[Json] = [
        {"role": "tool", "tool_call_id": _id(result.call_id, provider), "content": result.full_text}
        for result in results
    ]
    # One user message, since many templates insist that roles alternate. A tool message
    # cannot hold an image, so those come here too.
    text = "\n\n".join(message.text for message in run if message.role == "user")
    images = [image for result in results for image in result.images]
    images += [part for message in run for part in message.parts if isinstance(part, Image)]
    if text or images:
        if results and provider.no_user_after_tool:
            items.append({"role": "assistant", "content": "I have the results."})
        pictures = [{"type": "image_url", "image_url": {"url": image.url}} for image in images]
        mixed = [{"type": "text", "text": text or "The images that were read:"}, *pictures]
        items.append({"role": "user", "content": mixed if images else text})
    return items


def _reply(message: Message, provider: Provider) -> Json:
    item: Json = {"role": "assistant", "content": message.text}
    if provider.always_wants_reasoning:
        item["reasoning_content"] = ""
    for part in message.parts:
        if isinstance(part, Reasoning) and not provider.ignores_reasoning:
            for fields in part.replay:
                item |= fields
    if calls := message.calls:
        item["tool_calls"] = [_call(call, provider, is_first=call is calls[0]) for call in calls]
    return item


def _call(call: ToolCall, provider: Provider, *, is_first: bool) -> Json:
    function = {"name": wire_name(call), "arguments": wire_arguments(call)}
    item: Json = {"id": _id(call.id, provider), "type": "function", "function": function}
    if call.signature or (provider.signs_calls and is_first):
        item["extra_content"] = {"google": {"thought_signature": call.signature or _UNSIGNED}}
    return item


def _id(call_id: str, provider: Provider) -> str:
    return wire_id(call_id, "[a-zA-Z0-9]{9}" if provider.nine_character_ids else ".{1,40}")


def function_tool(tool: ToolSpec, provider: Provider) -> Json:
    schema = plain_schema(tool.parameters) if provider.plain_schemas else tool.parameters
    function: Json = {"name": tool.name, "description": tool.description}
    if provider.takes_open_objects:
        function["parameters"] = schema
    elif "properties" in schema:
        function["parameters"] = with_open_objects_as_text(schema)
    return {"type": "function", "function": function}


def body(request: Request, endpoint: Endpoint, items: Raw) -> Json:
    provider = endpoint.provider
    sent: Json = {"model": endpoint.model, "stream": True, provider.limit_name: request.max_tokens}
    if not provider.reports_usage_unasked:
        sent["stream_options"] = {"include_usage": True}
    if request.cache_key and provider.cache_key_name:
        sent[provider.cache_key_name] = request.cache_key
    if request.temperature is not None:
        sent["temperature"] = request.temperature
    if not request.may_think and provider.has_thinking_switch:
        sent["chat_template_kwargs"] = {"enable_thinking": False}
    if effort := wire_effort(request, endpoint):
        values = {"reasoning": {"effort": effort}, "enable_thinking": effort != "low"}
        sent[provider.effort_style] = values.get(provider.effort_style, effort)
    if request.schema and provider.json_style == "json_object":
        sent["response_format"] = {"type": "json_object"}
    elif request.schema:
        shape = {"name": "reply", "schema": request.schema}
        sent["response_format"] = {"type": "json_schema", "json_schema": shape}
    if request.grammar:
        sent["grammar"] = request.grammar
    if request.copy_penalty:  # with a base of 1, a long copy costs no more a token than a short one
        sent |= {"dry_multiplier": request.copy_penalty, "dry_base": 1, "dry_allowed_length": 3}
        sent |= {"dry_penalty_last_n": 4096, "dry_sequence_breakers": ["\n"]}
    if request.tools:
        sent["tools"] = [function_tool(tool, provider) for tool in request.tools]
    return {**sent, **provider.extra_body, "messages": with_system(request.system, items)}


def with_system(system: str, items: Raw) -> Raw:
    first = msgspec.json.encode({"role": "system", "content": system})
    return Raw(b"".join([b"[", first, b",", memoryview(items)[1:]]))


def new_parser() -> ChatParser:
    return ChatParser()
