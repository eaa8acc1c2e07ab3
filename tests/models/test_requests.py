"""What is sent, against the vendors' own types and rules."""

import types
import typing
from collections import abc

import pytest
import typing_extensions
from anthropic.types import Model as AnthropicModel
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.shared import ChatModel

from kenning.models.providers import PROVIDERS
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Notice
from kenning.protocol.messages import Image, Message, Text, ToolResult, ToolSpec
from tests.models.helpers import complete, request, user
from tests.support.scripted import Reply, call, say

pytestmark = pytest.mark.anyio

TYPES = {
    "messages": MessageCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "chat": CompletionCreateParamsStreaming,
}
SCHEMA = {
    "type": "object",
    "properties": {"fact": {"type": "string"}},
    "required": ["fact"],
    "additionalProperties": False,
}
PICTURE = Image("image/png", "aGk=")


@pytest.fixture(autouse=True)
def no_prices(monkeypatch):
    from kenning.models import pricing

    monkeypatch.setattr(pricing, "cached_pricing", lambda *_: pricing.Pricing())


def fits(value, kind):
    """Stricter than pydantic, which skips unknown keys and never looks into an Iterable."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if typing_extensions.is_typeddict(kind):
        hints = typing_extensions.get_type_hints(kind, include_extras=True)
        required = {k for k, hint in hints.items() if typing.get_origin(hint) is typing.Required}
        has_keys = isinstance(value, dict) and required <= set(value) <= set(hints)
        return has_keys and all(fits(item, hints[key]) for key, item in value.items())
    if origin in (typing.Required, typing.Annotated):
        return fits(value, parts[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, part) for part in parts)
    if origin is typing.Literal:
        return value in parts
    if origin in (dict, abc.Mapping):
        return isinstance(value, dict) and all(fits(item, parts[1]) for item in value.values())
    if origin:
        return isinstance(value, list) and all(fits(item, parts[0]) for item in value)
    return isinstance(kind, type) and isinstance(value, int | float if kind is float else kind)


def at(model, provider):
    return model.env() | {"KEN_MODEL": f"{provider}/any"}


@pytest.mark.parametrize("dialect", TYPES)
async def test_requests_fit_the_sdk_types(ken, model, dialect):
    thought = "" if dialect == "chat" else "Hm."  # OpenAI's own chat has no reasoning_content
    calls = [("read_files", {"paths": ["a"]}), ("command", {"command": "false"})]
    model.script(Reply("Looking.", calls, thought), say("Done."))
    first = Message("user", [Text("See this", "typed"), PICTURE])
    options = {"effort": "max", "temperature": 0.2, "cache_key": "s"}
    reply, _ = await complete(ken, request(first, **options), **model.env(dialect))
    results = [
        Message("tool", [ToolResult(reply.calls[0].id, "read_files", "a", images=[PICTURE])]),
        Message("tool", [ToolResult(reply.calls[1].id, "command", "", is_error=True)]),
    ]
    await complete(ken, request(first, reply, *results, user("And?"), **options))
    await complete(ken, request(tools=[], schema=SCHEMA))
    for sent in [*model.requests, *model.side_requests]:
        assert fits(sent.body, TYPES[dialect]), sent.body
        assert not fits(sent.body | {"invented": 1}, TYPES[dialect])
    assert model.side_requests[0].wants_json


def test_the_tiers_are_models_that_the_sdks_know():
    assert set(PROVIDERS["anthropic"].models) <= set(
        typing.get_args(typing.get_args(AnthropicModel)[0])
    )
    assert set(PROVIDERS["openai"].models) <= set(typing.get_args(ChatModel))


@pytest.mark.parametrize(
    ("name", "effort", "expected"),
    [
        ("anthropic/claude-opus-5-6", "max", {"output_config": {"effort": "max"}}),
        (
            "anthropic/claude-haiku-4-5",
            "low",
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
        ("openai/gpt-6.2-sol", "low", {"reasoning": {"effort": "low", "summary": "auto"}}),
        ("openai/gpt-4.1", "high", {"reasoning": None}),
        ("compatible/any", "max", {"reasoning_effort": "high"}),
        ("deepseek/any", "max", {"reasoning_effort": "max"}),
        ("openrouter/any", "medium", {"reasoning": {"effort": "medium"}}),
        ("openrouter/any", "max", {"reasoning": {"effort": "max"}}),
        ("xai/any", "max", {"reasoning_effort": "xhigh"}),
        ("qwen/any", "low", {"enable_thinking": False}),
        ("gemini/any", None, {"reasoning_effort": None}),
    ],
)
async def test_effort(ken, model, name, effort, expected):
    model.script(say("Done."))
    url = model.url + ("" if name.startswith("anthropic") else "/v1")
    await complete(ken, request(effort=effort), KEN_MODEL=name, KEN_BASE_URL=url)
    assert {key: model.requests[0].body.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [
        ("Model does not support parameter reasoningEffort.", {"reasoning_effort": None}),
        ("invalid temperature: only 1 is allowed", {"temperature": None}),
        ("Unrecognized request argument: stream_options", {"stream_options": None}),
        ("the valid range of max_tokens is [1, 2048]", {"max_tokens": 2048}),
        (
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            {"max_tokens": None, "max_completion_tokens": 4096},
        ),
    ],
)
async def test_a_refused_option_is_sent_another_way(ken, model, refusal, expected):
    model.script(Reply(refusal, status=400), say("Done."))
    _, events = await complete(ken, request(effort="high", temperature=0))
    assert {key: model.requests[1].body.get(key) for key in expected} == expected
    assert any(isinstance(event, Notice) for event in events) == ("Effort" in refusal)


@pytest.mark.parametrize(
    ("provider", "field"), [("openrouter", "session_id"), ("mistral", "prompt_cache_key")]
)
async def test_a_conversation_keeps_to_one_cache(ken, model, provider, field):
    model.script(say("Done."))
    await complete(ken, request(cache_key="s"), **at(model, provider))
    assert model.requests[0].body[field] == "s"


async def test_a_refusal_that_stays_ends_the_tries(ken, model):
    model.otherwise = Reply("stream_options, temperature and effort are all wrong", status=400)
    with pytest.raises(ModelError, match="all wrong"):
        await complete(ken, request(effort="high", temperature=0))
    assert len(model.requests) == 4


async def test_structured_output_where_there_is_only_json_object(ken, model):
    await complete(ken, request(tools=[], schema=SCHEMA), **at(model, "deepseek"))
    [sent] = model.side_requests
    assert sent.body["response_format"] == {"type": "json_object"}
    assert "JSON" in sent.system and '"fact"' in sent.system


async def test_structured_output_steps_down_until_a_server_takes_it(ken, model):
    refusal = Reply("This response_format type is unavailable now", status=400)
    model.side = lambda sent: refusal if sent.wants_json else say('```json\n{"fact": "a"}\n```')
    reply, _ = await complete(ken, request(tools=[], schema=SCHEMA))
    formats = [sent.body.get("response_format", {}).get("type") for sent in model.side_requests]
    assert formats == ["json_schema", "json_object", None] and reply.text == '{"fact": "a"}'


async def test_gemini_gets_plain_schemas(ken, model):
    point = {"type": "object", "properties": {"x": {"type": ["integer", "null"]}}, "title": "P"}
    schema = {"$defs": {"P": point}, "type": "object", "properties": {"at": {"$ref": "#/$defs/P"}}}
    tools = [
        ToolSpec("draw", "", schema),
        ToolSpec("clear", "", {"type": "object", "properties": {}}),
    ]
    model.script(say("Done."))
    await complete(ken, request(tools=tools), **at(model, "gemini"))
    draw, clear = (tool["function"] for tool in model.requests[0].body["tools"])
    assert draw["parameters"]["properties"]["at"] == {
        "type": "object",
        "properties": {"x": {"type": "integer"}},
    }
    assert "$defs" not in draw["parameters"] and "parameters" not in clear


def test_geminis_signature_lasts_through_resume_but_not_a_switch_of_model(ken, model):
    signed = {"google": {"thought_signature": "sig"}}
    fragment = {
        "id": "a",
        "function": {"name": "list_files", "arguments": "{}"},
        "extra_content": signed,
    }
    model.script(
        Reply(
            events=[{"choices": [{"delta": {"tool_calls": [fragment]}, "finish_reason": "stop"}]}]
        )
    )
    model.otherwise = say("Done.")
    for flags in ([], ["--continue"], ["--continue", "--model", "gemini/other"]):
        ken(*flags, "go", env=at(model, "gemini"))
    sent = [r.items[1]["tool_calls"][0]["extra_content"] for r in model.requests[1:]]
    assert sent == [
        signed,
        signed,
        {"google": {"thought_signature": "skip_thought_signature_validator"}},
    ]


def test_deepseeks_reasoning_lasts_through_resume_but_not_a_switch_of_model(ken, model):
    model.script(Reply(calls=[("list_files", {})], reasoning="Look first."))
    model.otherwise = say("Done.")
    for flags in ([], ["--continue"], ["--continue", "--model", "deepseek/other"]):
        ken(*flags, "go", env=at(model, "deepseek"))
    sent = [r.items[1]["reasoning_content"] for r in model.requests[1:]]
    assert sent == ["Look first.", "Look first.", ""]


async def test_mistral_gets_its_ids_and_order_of_roles(ken, model):
    model.script(call("list_files"), say("Done."))
    reply, _ = await complete(ken, **at(model, "mistral"))
    result = Message("tool", [ToolResult(reply.calls[0].id, "list_files", "a")])
    await complete(ken, request(user("go"), reply, result, user("Stop")))
    items = model.requests[1].items
    assert [item["role"] for item in items] == ["user", "assistant", "tool", "assistant", "user"]
    assert len(items[2]["tool_call_id"]) == 9 and "stream_options" not in model.requests[1].body
