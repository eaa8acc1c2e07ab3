"""What providers really answer, and what is sent next."""

import json

import pytest
from msgspec.structs import replace

from kenning.models import pricing
from kenning.models.failures import reported_error, response_error
from kenning.protocol.errors import ModelError
from kenning.protocol.events import Retrying
from kenning.protocol.messages import Image, Message, ToolResult, ToolSpec
from tests.models.helpers import Answer, chat_reply, complete, open_model, request, sse, user
from tests.support.scripted import Reply, call, say

pytestmark = pytest.mark.anyio
TOO_LARGE = (
    "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested {}, "
    "please reduce your message size and try again."
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pricing, "cached_pricing", lambda *_: pricing.Pricing())
    monkeypatch.setattr("kenning.models.retries.FIRST_DELAY_SECONDS", 0)


def relayed(message):
    raw = json.dumps({"type": "error", "error": {"message": message}})
    return {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}


@pytest.mark.parametrize(
    ("error", "fault", "words"),
    [
        (relayed("prompt is too long: 9 tokens > 8"), "overflow", "prompt is too long"),
        ({"error": "Bad Request", "message": "No such model", "code": 400}, "fatal", "No such"),
        ({"code": "rate_limit_exceeded", "message": TOO_LARGE.format(99_000)}, "fatal", "Limit"),
        ({"code": "bio_policy", "message": "Flagged"}, "fatal", "Flagged"),
        ({"type": "billing_error", "message": "Pay"}, "fatal", "Pay"),
        ({"type": "validationException", "message": "Bad field"}, "fatal", "Bad field"),
        ({"code": 400, "message": "Too much media: 0 pages + 101 images > 100"}, "overflow", "101"),
        ({"code": 400, "message": "messages[1].content must be a string"}, "no_vision", "content"),
        ({"code": 400, "message": "Could not process image"}, "no_vision", "image"),
        ({"message": "Unrecognized request argument supplied: tools"}, "no_tools", "tools"),
        ({"message": "Unsupported parameter: 'tools'"}, "no_tools", "tools"),
        ({"detail": [{"type": "extra_forbidden", "loc": ["body", "tools"]}]}, "no_tools", "tools"),
        ({"message": "Function calling is not enabled for this model"}, "no_tools", "Function"),
        ({"message": "`tool calling` is not supported with this model"}, "no_tools", "tool"),
        ({"code": 400, "message": "Unknown parameter: 'tools[0].x'"}, "fatal", "tools"),
        ({"code": "server_error", "message": "Oops"}, "transient", "Oops"),
    ],
)
def test_kinds_of_failure(error, fault, words):
    found = reported_error(error)
    assert found.fault == fault and words in str(found)


@pytest.mark.parametrize(
    ("words", "seconds"), [("Please retry in 37.5s.", 37.5), ("Please try again in 1m2s.", 62)]
)
def test_a_wait_that_is_named_only_in_words(words, seconds):
    body = json.dumps([{"error": {"message": "Quota exceeded. " * 50 + words}}]).encode()
    assert response_error(429, {}, body).retry_after == seconds


def test_the_server_may_say_whether_to_retry():
    assert response_error(500, {"x-should-retry": "false"}, b"").fault == "fatal"
    assert response_error(400, {"x-should-retry": "true"}, b"").fault == "transient"


@pytest.mark.parametrize(
    ("dialect", "refusal"),
    [
        ("messages", "messages.1.content.0: Invalid `signature` in `thinking` block."),
        ("responses", "The encrypted content for item rs_1 could not be verified."),
    ],
)
async def test_refused_reasoning_is_left_out_and_newer_reasoning_stays(
    ken, model, dialect, refusal
):
    model.script(
        Reply("One.", reasoning="Stale"),
        Reply(refusal, status=400),
        Reply("Two.", reasoning="Fresh"),
        say("Three."),
    )
    asked, history = open_model(ken, **model.env(dialect)), []
    for _ in range(3):
        history.append(user("go"))
        history.append(await asked.complete(request(*history), lambda _: None))
    sent = [json.dumps(each.body) for each in model.requests]
    assert ["Stale" in body for body in sent] == [False, True, False, False] and "Fresh" in sent[3]

    model.otherwise = Reply(refusal, status=400)
    with pytest.raises(ModelError, match="HTTP 400"):
        await asked.complete(request(*history, user("go")), lambda _: None)
    await asked.close()
    assert len(model.requests) == 6


async def test_a_gateway_that_takes_cache_marks_on_blocks_only(ken, model):
    model.script(Reply("cache_control: Extra inputs are not permitted", status=400), say("Hi."))
    await complete(ken, **model.env("messages"))
    body = model.requests[1].body
    assert "cache_control" not in body and "cache_control" in body["messages"][-1]["content"][-1]


async def test_an_unverified_organisation_keeps_its_effort(ken, model):
    refusal = "Your organization must be verified to generate reasoning summaries."
    model.script(Reply(refusal, status=400), say("Hi."))
    await complete(ken, request(effort="high"), **model.env("responses"))
    assert model.requests[1].body["reasoning"] == {"effort": "high"}


async def test_an_output_limit_above_the_minutes_allowance_is_lowered(ken, model):
    model.script(Reply(TOO_LARGE.format(13_192), status=413), say("Hi."))
    await complete(ken, request(max_tokens=8192))
    assert model.requests[1].body["max_tokens"] == 3000


async def test_a_refused_tool_schema_is_sent_plain(ken, model):
    schema = {"type": "object", "properties": {"a": True}}
    refusal = "tools.function.parameters is not a valid moonshot flavored json schema"
    model.script(Reply(refusal, status=400), say("Hi."))
    await complete(ken, request(tools=[ToolSpec("t", "", schema)]))
    [tool] = model.requests[1].body["tools"]
    assert tool["function"]["parameters"]["properties"] == {"a": {"type": "string"}}


async def test_a_failed_result_with_an_image_is_not_marked_as_an_error(ken, model):
    model.script(call("list_files"), say("Hi."), say("Hi."))
    reply, _ = await complete(ken, **model.env("messages"))
    failed = ToolResult(reply.calls[0].id, "list_files", "No such button", is_error=True)
    for result in (failed, replace(failed, images=[Image("image/png", "aGk=")])):
        await complete(ken, request(user("go"), reply, Message("tool", [result])))
    blocks = [sent.body["messages"][-1]["content"][0] for sent in model.requests[1:]]
    assert [block.get("is_error") for block in blocks] == [True, None]


async def test_a_reply_that_failed_its_schema_is_discarded(ken, model):
    block = {"type": "tool_use", "id": "a", "name": "list_files", "input": {}}
    events = [
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "message_delta", "delta": {"stop_reason": "schema_enforcement_failed"}},
    ]
    model.script(Reply(events=events), say("Hi."))
    reply, _ = await complete(ken, **model.env("messages"))
    assert (reply.text, reply.calls) == ("Hi.", [])


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "abort", "delta": {"content": "Hal"}},
        {"error": {"code": 502, "message": "Upstream"}},
    ],
)
async def test_a_reply_that_ends_badly_is_no_answer(ken, stub, choice):
    answers = iter([sse([{"choices": [choice]}, "[DONE]"]), chat_reply()])
    server = stub(lambda seen: next(answers) if seen.method == "POST" else Answer(status=404))
    reply, events = await complete(ken, KEN_BASE_URL=server.url)
    assert reply.text == "Hello." and any(isinstance(event, Retrying) for event in events)


async def test_a_server_that_does_not_stream(ken, stub):
    calls = [{"id": "a", "function": {"name": "list_files", "arguments": "{}"}}]
    server = stub(lambda _: {"choices": [{"message": {"content": "Hi.", "tool_calls": calls}}]})
    reply, _ = await complete(ken, KEN_BASE_URL=server.url)
    assert (reply.text, reply.calls[0].name) == ("Hi.", "list_files")

    server = stub(lambda _: {"error": {"code": 404, "message": "Unexpected endpoint"}})
    with pytest.raises(ModelError, match="Unexpected endpoint"):
        await complete(ken, KEN_BASE_URL=server.url)
    assert len(server.posts) == 1
