"""Tools for a model whose template has none: every reply is JSON that a schema constrains.

The log keeps ordinary calls and results. They are rewritten for each request, always in the same
way, so that each request still extends the one before.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from kenning.models.request import Request
from kenning.models.schemas import exactly, plain_schema
from kenning.protocol.messages import Image, Message, Part, Text, ToolCall, ToolSpec

_CREATE = {"path": "src/one.py", "content": "x = 1\n"}
_EDIT = {"path": "lib/calc.js", "old_string": "return n * 2;", "new_string": "return n / 2;"}
_RULES = """Reply with one JSON object and nothing else.
To use a tool: {"name": TOOL, "arguments": {...}}. Its result comes in the next message.
When the work is done, or no tool is needed: {"answer": "your words to the user"}
Tools:"""
_ABOUT_EXAMPLES = "The first few turns are examples from another project."


class Constrained:
    def __init__(self) -> None:
        self._sources: list[Message] = []
        self._rewritten: list[Message] = []

    def rewrite(self, request: Request) -> Request:
        if request.messages[: len(self._sources)] != self._sources:
            self._sources, self._rewritten = [], []
        fresh = request.messages[len(self._sources) :]
        self._sources += fresh
        self._rewritten += map(_as_text, fresh)
        examples = list(_examples_for(request.tools))
        rules = [_RULES, *map(_describe, request.tools), _ABOUT_EXAMPLES]
        return replace(
            request,
            system="\n".join([request.system, "", *rules]),
            messages=[*examples, *self._rewritten],
            fixed_messages=len(examples),
            tools=[],
            schema=request.schema or {"anyOf": _options(request)},
            temperature=0 if request.temperature is None else request.temperature,
        )


def _options(request: Request) -> list[dict[str, Any]]:
    answer = exactly(answer={"type": "string"})
    made = [(call.name, call.arguments) for call in _calls_of_this_turn(request.messages)]
    if len(made) > 1 and made[-1] == made[-2]:
        return [answer]  # at temperature 0 it would repeat itself for ever
    shapes = {tool.name: _closed(plain_schema(tool.parameters)) for tool in request.tools}
    return [*(exactly(name={"const": name}, arguments=shapes[name]) for name in shapes), answer]


def _describe(tool: ToolSpec) -> str:
    return f"- {tool.name} {_outline(plain_schema(tool.parameters))}: {tool.description}"


def _as_text(message: Message) -> Message:
    if message.role == "assistant":
        lines = [_call(call.name, call.parsed_arguments() or {}) for call in message.calls]
        return _said("assistant", "\n".join(lines) or _json({"answer": message.text}))
    parts: list[Part] = [part for part in message.parts if isinstance(part, Image | Text)]
    for result in message.results:
        parts += [Text(_result(result.name, result.full_text)), *result.images]
    return Message("user", parts)


def _calls_of_this_turn(messages: Sequence[Message]) -> list[ToolCall]:
    recent = messages[-6:]
    start = max((index for index, message in enumerate(recent) if message.typed), default=0)
    return [call for message in recent[start:] for call in message.calls]


def _examples_for(tools: list[ToolSpec]) -> Iterator[Message]:
    for example in EXAMPLES:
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


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """With no room for an invented argument or an empty list."""
    closed = {name: value for name, value in schema.items() if name != "description"}
    if "properties" in schema:
        closed["properties"] = {name: _closed(item) for name, item in schema["properties"].items()}
        closed["additionalProperties"] = False
    if "items" in schema:
        closed |= {"items": _closed(schema["items"]), "minItems": 1}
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


class Step(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    result: str


class Example(NamedTuple):
    request: str
    steps: list[Step]
    answer: str


EXAMPLES = [
    Example("Hello", [], "Hello! What shall we work on?"),
    Example(
        "Make src/one.py containing x = 1",
        [Step("write_files", {"files": [_CREATE]}, "Created src/one.py.")],
        "I created src/one.py.",
    ),
    Example(
        "What is the port in app.ini?",
        [Step("read_files", {"paths": ["app.ini"]}, "port = 80")],
        "The port is 80.",
    ),
    Example(
        "Run python src/one.py",
        [Step("command", {"command": "python src/one.py"}, "(no output)")],
        "It ran and printed nothing.",
    ),
    Example(
        "Where is MAX_SIZE used?",
        [Step("search_files", {"pattern": "MAX_SIZE"}, "lib/box.js:4:  return n < MAX_SIZE;")],
        "In lib/box.js, on line 4.",
    ),
    Example(
        "half() in lib/calc.js gives wrong results. Fix it.",
        [
            Step(
                "read_files", {"paths": ["lib/calc.js"]}, "function half(n) {\n  return n * 2;\n}"
            ),
            Step("edit_files", {"files": [_EDIT]}, "Edited lib/calc.js."),
        ],
        "half() multiplied by two. It now divides.",
    ),
]
