"""Tools for a model whose template has none: every reply is JSON that a schema constrains.

The log keeps ordinary calls and results. They are rewritten for each request, always in the same
way, so that each request still extends the one before.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec.structs import replace

from kenning.models.request import Request
from kenning.models.schemas import plain_schema
from kenning.models.small.examples import FOR_OTHERS, FOR_TINY, Example
from kenning.protocol.messages import Image, Message, Part, Text, ToolCall, ToolSpec
from kenning.protocol.words import shorten

_RULES = """Reply with one JSON object and nothing else.
To use a tool: {"name": TOOL, "arguments": {...}}. Its result comes in the next message.
When the work is done, or no tool is needed: {"answer": "your words to the user"}
Tools:"""
_FILE_NAME = re.compile(r"(?<![\w./~-])[\w./~-]{0,200}\w\.[A-Za-z]\w{0,7}\b")


class Constrained:
    def __init__(self, *, is_small: bool, is_tiny: bool) -> None:
        self._is_small, self._is_tiny = is_small, is_tiny
        self._sources: list[Message] = []
        self._rewritten: list[Message] = []

    def rewrite(self, request: Request) -> Request:
        if request.messages[: len(self._sources)] != self._sources:
            self._sources, self._rewritten = [], []
        fresh = request.messages[len(self._sources) :]
        self._sources += fresh
        self._rewritten += map(self._as_text, fresh)
        examples = _as_turns(FOR_TINY if self._is_tiny else FOR_OTHERS, request.tools)
        rules = [_RULES, *map(self._describe, request.tools)]
        if not self._is_tiny:
            rules.append("The first few turns are examples from another project.")
        return replace(
            request,
            system="\n".join([request.system, "", *rules]),
            messages=[*examples, *self._rewritten],
            tools=[],
            schema=request.schema or {"anyOf": self._options(request)},
            temperature=0 if request.temperature is None else request.temperature,
        )

    def _options(self, request: Request) -> list[dict[str, Any]]:
        asked = request.messages[-1].typed.strip() if self._is_small else ""
        # Or a tiny model takes a path from an example.
        named = sorted(set(_FILE_NAME.findall(asked))) if self._is_tiny else []
        shapes = {
            tool.name: _closed(plain_schema(tool.parameters), named) for tool in request.tools
        }
        calls = [_exactly({"name": {"const": name}, "arguments": shapes[name]}) for name in shapes]
        answer = _exactly({"answer": {"type": "string"}})
        made = [(call.name, call.arguments) for call in _calls_of_this_turn(request.messages)]
        if len(made) > 1 and made[-1] == made[-2]:
            return [answer]  # at temperature 0 it would repeat itself for ever
        # Or a small model claims to have done what it has not.
        must_act = len(asked.split()) > 1 and not asked.endswith(("?", "？"))
        return calls if must_act else [*calls, answer]

    def _describe(self, tool: ToolSpec) -> str:
        about = (
            shorten(tool.description.partition(". ")[0], 80) if self._is_tiny else tool.description
        )
        return f"- {tool.name} {_outline(plain_schema(tool.parameters))}: {about}"

    def _as_text(self, message: Message) -> Message:
        if message.role == "assistant":
            lines = [_call(call.name, call.parsed_arguments() or {}) for call in message.calls]
            return _said("assistant", "\n".join(lines) or _json({"answer": message.text}))
        parts: list[Part] = [
            part
            for part in message.parts
            if isinstance(part, Image)
            # A tiny model copies the session's id and folder into its calls.
            or (isinstance(part, Text) and not (self._is_tiny and part.label == "session"))
        ]
        for result in message.results:
            parts += [Text(_result(result.name, result.full_text)), *result.images]
        return Message("user", parts)


def _calls_of_this_turn(messages: Sequence[Message]) -> list[ToolCall]:
    recent = messages[-6:]
    start = max((index for index, message in enumerate(recent) if message.typed), default=0)
    return [call for message in recent[start:] for call in message.calls]


def _as_turns(examples: list[Example], tools: list[ToolSpec]) -> Iterator[Message]:
    for example in examples:
        if {step.tool for step in example.steps} <= {tool.name for tool in tools}:
            yield _said("user", example.request)
            for step in example.steps:
                yield _said("assistant", _call(step.tool, step.arguments))
                yield _said("user", _result(step.tool, step.result))
            yield _said("assistant", _json({"answer": example.answer}))


def _said(role: Literal["user", "assistant"], text: str) -> Message:
    return Message(role, [Text(text)])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _call(name: str, arguments: dict[str, Any]) -> str:
    return _json({"name": name, "arguments": arguments})


def _result(name: str, text: str) -> str:
    return f"Result of {name}:\n{text}"


def _exactly(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _closed(schema: dict[str, Any], paths: list[str], key: str = "") -> dict[str, Any]:
    """With no room for an invented argument, an empty list, or a path other than `paths`."""
    closed = {name: value for name, value in schema.items() if name != "description"}
    if paths and key in ("path", "paths") and schema.get("type") == "string":
        closed["enum"] = paths
    if "properties" in schema:
        closed["properties"] = {
            name: _closed(item, paths, name) for name, item in schema["properties"].items()
        }
        closed["additionalProperties"] = False
    if "items" in schema:
        closed |= {"items": _closed(schema["items"], paths, key), "minItems": 1}
    return closed


def _outline(schema: dict[str, Any]) -> str:
    """Such as {paths: [string], offset?: integer}."""
    if "properties" in schema:
        required = schema.get("required", [])
        fields = (
            f"{name}{'' if name in required else '?'}: {_outline(item)}"
            for name, item in schema["properties"].items()
        )
        return f"{{{', '.join(fields)}}}"
    if "items" in schema:
        return f"[{_outline(schema['items'])}]"
    options = [*map(_json, schema.get("enum", [])), *map(_outline, schema.get("anyOf", []))]
    return "|".join(options) or str(schema.get("type"))
