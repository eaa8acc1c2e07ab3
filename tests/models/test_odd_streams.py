"""Streams that bend the format, and one that breaks it."""

import pytest

from kenning.protocol.errors import ModelError
from tests.models.helpers import NOT_FOUND, complete, shown, sse

pytestmark = pytest.mark.anyio
ARGUMENTS = '{"paths": ["a"]}'
READ = {"name": "read_files", "arguments": ARGUMENTS}


def stream(*deltas, more=()):
    return sse([*({"choices": [{"delta": delta}]} for delta in deltas), *more, "[DONE]"])


def fragment(function, **more):
    return {"tool_calls": [{"index": 0, "function": function, **more}]}


@pytest.fixture
def reply_to(ken, stub):
    async def reply_to(content):
        server = stub(lambda seen: content if seen.method == "POST" else NOT_FOUND)
        return await complete(ken, KEN_BASE_URL=server.url)

    return reply_to


HI = stream({"content": "Hi"})


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"\xef\xbb\xbf" + HI, "Hi"),
        (b"event: ping\ndata: ping\n\ndata: null\n\n" + HI, "Hi"),
        (HI + b"data: more\n\n", "Hi"),
        (stream({"content": "a\ud83d"}, {"content": "\ude00"}), "a😀"),
        (stream({"content": "a\ud83d b"}), "a\ufffd b"),
    ],
)
async def test_text(reply_to, content, text):
    reply, events = await reply_to(content)
    assert reply.text == shown(events) == text


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment(READ, id=7)],
        [{"function_call": READ}],
        [fragment({"name": "read_"}, id="a"), fragment({"name": "files", "arguments": ARGUMENTS})],
        [fragment({**READ, "arguments": "{}"}, id="a"), fragment({"arguments": ARGUMENTS})],
    ],
)
async def test_one_call(reply_to, deltas):
    [call] = (await reply_to(stream(*deltas)))[0].calls
    assert (call.name, call.arguments, type(call.id)) == ("read_files", ARGUMENTS, str)


async def test_a_value_of_the_wrong_type_never_reaches_the_log(reply_to):
    reply, _ = await reply_to(stream({"content": "Hi"}, more=[{"usage": {"prompt_tokens": 9.0}}]))
    assert type(reply.usage.input_tokens) is int
    with pytest.raises(ModelError, match="not in the chat dialect"):
        await reply_to(stream(fragment(READ, extra_content={"google": {"thought_signature": 1}})))
