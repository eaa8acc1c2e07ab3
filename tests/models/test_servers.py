"""Self-hosted servers: their windows, templates and listings."""

import json
import os
from types import SimpleNamespace

import pytest

from kenning.models.served import window_named_in
from kenning.models.small import runaway
from kenning.protocol.errors import ModelError, UsageError
from kenning.protocol.events import ReasoningDelta
from kenning.protocol.messages import Message, ToolResult
from tests.models.helpers import (
    NOT_FOUND,
    Answer,
    chat_reply,
    complete,
    open_model,
    request,
    shown,
    user,
)
from tests.support.scripted import Reply

pytestmark = pytest.mark.anyio

INFO = {"general.architecture": "a", "a.context_length": 4096, "general.parameter_count": 4 * 10**9}
SHOWN = {"model_info": INFO, "capabilities": ["completion", "tools"]}


def ollama(shown=SHOWN, counted=50):
    call = {"function": {"name": "read_files", "arguments": {"paths": ["a"]}}}
    lines = [
        {"message": {"thinking": "Hm."}},
        {"message": {"content": "", "tool_calls": [call, call]}},
        {"done": True, "done_reason": "stop", "prompt_eval_count": counted, "eval_count": 5},
    ]
    routes = {
        "/api/show": shown,
        "/api/chat": "\n".join(map(json.dumps, lines)).encode(),
        "/api/tags": {"models": [{"name": "qwen:4b", "size": 3}, {"name": "nomic-embed-text"}]},
        "/v1/models": {"data": [{"id": "qwen:4b", "owned_by": "library"}]},
    }
    return lambda seen: routes.get(seen.path, NOT_FOUND)


@pytest.mark.parametrize(
    ("listing", "window"),
    [
        (
            {"data": [{"id": "x", "max_model_len": 9}, {"id": "scripted", "max_model_len": 9000}]},
            9000,
        ),
        ({"data": [{"id": "a.gguf", "meta": {"n_ctx": 5000, "n_ctx_train": 99_000}}]}, 5000),
        ({"data": [{"id": "scripted", "context_length": "big"}, None]}, 128_000),
        (b"<html>", 128_000),
        (Answer(status=500), 128_000),
    ],
)
async def test_one_get_finds_the_window(ken, stub, listing, window):
    server = stub(lambda seen: listing if seen.method == "GET" else chat_reply())
    model = open_model(ken, KEN_BASE_URL=f"{server.url}/v1")
    for _ in range(2):
        await model.complete(request(), print)
    await model.close()
    assert model.window == window
    assert [seen.method for seen in server.seen] == ["GET", "POST", "POST"]


async def test_a_configured_window_costs_no_get(ken, stub):
    server = stub(lambda _: chat_reply())
    await complete(ken, KEN_BASE_URL=server.url, KEN_CONTEXT_WINDOW="9000")
    assert server.seen == server.posts


@pytest.mark.parametrize(
    "refusal",
    [
        "prompt is too long: 9001 tokens > 8192 maximum",
        "input length and `max_tokens` exceed context limit: 7000 + 4096 > 8192",
        "This model's maximum context length is 8192 tokens. However, you requested 9001 tokens",
        "request (9001 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "The input token count (9001) exceeds the maximum number of tokens allowed (8192).",
        "Your request exceeded model token limit: 8192",
        "Range of input length should be [1, 8192]",
        "Prompt contains 9001 tokens, too large for model with 8192 maximum context length",
        "The model is loaded with context length of only 8,192 tokens",
    ],
)
async def test_an_overflow_gives_the_window_away(ken, model, refusal):
    model.script(Reply(refusal, status=400))
    opened = open_model(ken)
    with pytest.raises(ModelError) as raised:
        await opened.complete(request(), print)
    await opened.close()
    assert (raised.value.fault, opened.window) == ("overflow", 8192)


async def test_a_hosted_window_is_looked_up_and_outlasts_its_prices(ken, model):
    model.script(Reply("Hi."))
    reply, _ = await complete(ken, **model.env("messages"))
    assert reply.usage.cost > 0
    for cached in (ken.home / ".cache/kenning/prices").iterdir():
        os.utime(cached, (0, 0))
    assert open_model(ken).window == 1_000_000


def test_an_overflow_may_name_no_window():
    assert window_named_in("HTTP 400: the input length exceeds the context length") is None


@pytest.mark.parametrize("window", [None, "9000"])
async def test_a_template_without_tools_never_drops_them_silently(ken, stub, window):
    def answer(seen):
        if seen.method == "POST":
            text = "I cannot." if "tools" in seen.body else '{"answer": "Yes."}'
            return Answer(chat_reply(text), headers={"server": "llama.cpp"})
        if seen.path.startswith("/props"):
            return {"chat_template_caps": {"supports_tools": False}}
        return {"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]}

    server = stub(answer)
    _, events = await complete(ken, KEN_BASE_URL=f"{server.url}/v1", KEN_CONTEXT_WINDOW=window)
    assert shown(events) == "Yes." and "response_format" in server.posts[-1].body


@pytest.mark.parametrize("provider", ["ollama", "compatible"])
async def test_ollama_gets_its_window_set_whatever_it_is_called(ken, stub, provider):
    server = stub(ollama())
    env = {"KEN_MODEL": f"{provider}/qwen:4b", "KEN_BASE_URL": f"{server.url}/v1"}
    reply, _ = await complete(ken, **env)
    assert (reply.reasoning, len(reply.calls), reply.usage.input_tokens) == ("Hm.", 2, 50)
    result = Message("tool", [ToolResult("", "read_files", "text")])
    await complete(ken, request(user("go"), reply, result, effort="low"))
    sent = server.posts[-1].body
    assert (sent["options"]["num_ctx"], sent["truncate"], sent["think"]) == (4096, False, False)
    assert sent["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"paths": ["a"]}
    assert sent["messages"][3] == {"role": "tool", "content": "text", "tool_name": "read_files"}


async def test_a_prompt_that_ollama_cut_is_an_overflow(ken, stub):
    server = stub(ollama(counted=4096))
    with pytest.raises(ModelError, match="dropped part") as raised:
        await complete(ken, KEN_MODEL="ollama/x", KEN_BASE_URL=server.url)
    assert raised.value.fault == "overflow"


async def test_so_is_one_that_another_server_cut(ken, stub):
    server = stub(lambda _: chat_reply(usage=(2048, 2)))
    with pytest.raises(ModelError, match="dropped part"):
        await complete(ken, request(user("word " * 8000)), KEN_BASE_URL=server.url)


async def test_a_low_count_that_proves_nothing_draws_a_warning(ken, stub):
    server = stub(lambda _: chat_reply(usage=(1500, 2)))
    _, events = await complete(ken, request(user("word " * 8000)), KEN_BASE_URL=server.url)
    assert shown(events) == "Hello." and "read only 1,500 tokens" in events[-1].text


async def test_offline_refuses_a_model_that_ollama_relays(ken, stub):
    server = stub(ollama(SHOWN | {"remote_host": "https://cloud.invalid"}))
    with pytest.raises(UsageError, match="cloud"):
        await complete(ken, KEN_MODEL="ollama/x", KEN_BASE_URL=server.url, KEN_OFFLINE="1")
    assert [seen.path for seen in server.seen] == ["/api/show"]


async def test_lm_studio_tells_its_window_once_it_has_loaded_the_model(ken, stub):
    def answer(seen):
        loaded = {"loaded_context_length": 4096} if server.posts else {}
        return chat_reply() if seen.method == "POST" else {"data": [{"id": "x", **loaded}]}

    server = stub(answer)
    model = open_model(ken, KEN_MODEL="lmstudio/x", KEN_BASE_URL=f"{server.url}/v1")
    for _ in range(3):
        await model.complete(request(), print)
    await model.close()
    assert model.window == 4096 and len(server.seen) == 5


def test_what_is_at_hand_is_listed_and_can_be_chosen(ken, stub):
    server = stub(ollama())
    ken.env |= {
        "OLLAMA_HOST": server.url,
        "LMSTUDIO_BASE_URL": f"{server.url}/v1",
        "OPENAI_API_KEY": "made-up",
    }
    ken.write_home(
        {".agents/config.json": {"models": {"box": {"provider": "ollama", "model": "x"}}}}
    )
    listed = {option["name"]: option for option in ken.json("model", "list")}
    assert {"box", "openai/gpt-6.2-sol", "ollama/qwen:4b", "lmstudio/qwen:4b"} < set(listed)
    assert listed["local/tiny"]["fits"] and "ollama/nomic-embed-text" not in listed
    assert "still wins" in ken("model", "use", "tiny").stdout
    ken.env["KEN_MODEL"] = None
    assert "In use: local/tiny" in ken("model", "list").stdout
    assert "Did you mean ollama" in ken("model", "use", "olama", status=2).stderr
    assert "Unknown model" in ken("model", "use", "antropic/opus", status=2).stderr
    assert "KEN_SESSION" in ken("model", "use", "box", env={"KEN_SESSION": "1"}, status=2).stderr


async def test_a_template_that_forgets_earlier_calls_is_not_given_tools(ken, stub):
    caps = {"chat_template_caps": {"supports_tools": True, "supports_tool_calls": False}}
    routes = {"/v1/models": {"data": [{"id": "a", "owned_by": "llamacpp"}]}, "/props": caps}
    server = stub(lambda seen: routes.get(seen.path.split("?")[0]) or chat_reply('{"answer": "A"}'))
    await complete(ken, KEN_BASE_URL=f"{server.url}/v1")
    assert "tools" not in server.posts[0].body and "response_format" in server.posts[0].body


@pytest.mark.parametrize(
    ("parameters", "effort", "think"), [(3, None, False), (3, "high", True), (8, None, None)]
)
async def test_a_small_model_thinks_only_when_asked_to(ken, stub, parameters, effort, think):
    info = INFO | {"general.parameter_count": parameters * 10**9}
    server = stub(ollama(SHOWN | {"model_info": info}))
    await complete(ken, request(effort=effort), KEN_MODEL="ollama/x", KEN_BASE_URL=server.url)
    assert server.posts[-1].body.get("think") is think


def test_thinking_on_this_machine_is_bounded_by_time(monkeypatch):
    clock = iter([100, 100, 129, 131])
    monkeypatch.setattr(runaway, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    receive = runaway.bounded(request(), print, on_this_machine=True)
    receive(ReasoningDelta("Hm."))
    receive(ReasoningDelta("Hm."))
    with pytest.raises(ModelError, match="reasoned for 31 s"):
        receive(ReasoningDelta("Hm."))
