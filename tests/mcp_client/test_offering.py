"""Which tools the model is offered, and under what names."""

import asyncio
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.app.session import Session
from kenning.features.mcp.offer import model_names
from kenning.protocol.mcp import McpServer
from kenning.protocol.messages import estimate_tokens
from kenning.protocol.options import Options
from tests.mcp_client.support import Plain, enter, mcp_tools, open_session, set_up, turn
from tests.support.ken import wait_for
from tests.support.scripted import call, say

ECHO = ("mcp__plain__echo", {"text": "hi"})
pytestmark = pytest.mark.anyio


def many_tools(count):
    schema = {
        "type": "object",
        "properties": {"record": {"type": "string", "description": "Which record. " * 10}},
        "required": ["record"],
    }
    return [
        {"name": f"update_record_{n}", "description": f"Updates table {n}.", "inputSchema": schema}
        for n in range(count)
    ]


def test_with_a_cached_list_neither_the_sdk_nor_a_server_starts(ken, model):
    plain = Plain(ken)
    set_up(ken, plain=plain.config)
    model.otherwise = say("Hello.")
    ken("hi")
    imports = ken("hi", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "mcp__plain__echo" in model.requests[-1].tools
    assert len(plain.heard("start")) == 1
    assert "kenning.features.mcp.offer" in imports
    assert not re.search(r"\| +(mcp|mcp_types|jsonschema)$", imports, re.MULTILINE)


async def test_a_call_asks_unless_a_rule_allows_it(ken, model):
    plain = Plain(ken)
    set_up(ken, plain=plain.config)
    async with open_session(ken, mode="auto", allow=["mcp(plain/echo)"]) as session:
        done = await turn(session, model, ECHO, ("mcp__plain__env", {}))
    assert [result.refused for result in done.results] == [False, True]
    assert "mcp(plain/env)" in done.notices and len(plain.heard("tools/call")) == 1


@pytest.mark.parametrize("count", [200, 1000])
async def test_many_tools_in_a_16k_window_load_on_demand(ken, model, monkeypatch, count):
    monkeypatch.setenv("KEN_CONTEXT_WINDOW", "16384")
    set_up(ken, big=Plain(ken, "big", tools=many_tools(count)).config, plain=Plain(ken).config)
    name = "mcp__big__update_record_199"
    async with open_session(ken, allow=["mcp(big/update_record_199)"]) as session:
        done = await turn(
            session,
            model,
            ("load", {"name": name}),
            ("mcp_call", {"tool": name, "arguments": {"record": "a"}}),
            ("mcp_call", {"tool": "update_record_199", "arguments": '{"record": "b"}'}),
            ("mcp_call", {"tool": name}),
            ("mcp_call", {"tool": "mcp__big__update_record_1", "arguments": {"record": "a"}}),
            ("load", {"name": "mcp__big"}),
        )
    schema, called, as_text, incomplete, _, described = done.texts
    assert "Updates table 199." in schema and '"required":["record"]' in schema
    assert (called, as_text) == tuple(f'update_record_199 {{"record": "{x}"}}' for x in "ab")
    assert "Missing from `arguments`: record" in incomplete and schema in incomplete
    assert done.results[4].refused
    assert "mcp__big__update_record_0: Updates table 0." in described
    first = model.requests[0]
    assert (
        "mcp_call" in first.tools and "mcp__plain__echo" in first.tools and name not in first.tools
    )
    assert ("update_record_199" if count == 200 else "mcp__big: 1,000 tools") in first.system
    assert estimate_tokens(json.dumps(first.body)) < 16384 / 3
    assert model.requests[-1].extends(first)


async def test_a_tool_from_the_index_is_the_same_tool_however_it_is_called(ken, model):
    big = Plain(ken, tools=many_tools(101))
    set_up(ken, big=big.config)
    hook = {"command": "cat; exit 1", "tools": ["mcp__big__update_record_1"]}
    ken.write({".agents/config.json": {"hooks": {"before_tool": [hook]}}})
    async with open_session(ken) as session:
        done = await turn(
            session,
            model,
            ("mcp_call", {"tool": "update_record_1", "arguments": {"record": "a"}}),
            ("mcp__big__update_record_2", {"record": "b"}),
        )
    assert done.results[0].refused and '"arguments":{"record":"a"}' in done.texts[0]
    assert done.texts[1] == 'update_record_2 {"record": "b"}'


async def test_a_server_added_to_the_index_is_announced_once(ken, model):
    big = Plain(ken, "big", tools=many_tools(101)).config
    set_up(ken, big=big)
    async with open_session(ken) as session:
        await turn(session, model)
        set_up(ken, big=big, second=big)
        await turn(session, model)
        await turn(session, model)
    assert model.requests[-1].extends(model.requests[0])
    assert model.requests[-1].text.count("<mcp-index>") == 1
    assert "mcp__second" in model.requests[-1].text


@pytest.mark.parametrize("provider", ["gemini/gemini-4-hydrogen", "compatible/scripted"])
async def test_a_bad_tool_is_left_out_by_name(ken, model, monkeypatch, provider):
    monkeypatch.setenv("KEN_MODEL", provider)
    schemas = {
        "dangling": {"properties": {"a": {"$ref": "#/$defs/gone"}}},
        "mistyped": {"properties": {"a": {"type": "text"}}},
        "scalar": {"type": "string"},
        "bare": None,
        "tree": {"properties": {"child": {"$ref": "#"}, "tags": {"type": "array"}}},
        "a.b/c é": {},
        "either": {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        "odata": {"properties": {"$filter": {"type": "string"}}},
    }
    tools = [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]
    set_up(ken, s=Plain(ken, tools=tools).config)
    async with open_session(ken) as session:
        done = await turn(
            session, model, ("mcp__s__a_b_c__", {}), ("mcp_call", {"tool": "mcp__s__odata"})
        )
    assert re.findall(r"s/(\w+) is left out", done.notices) == ["dangling", "mistyped", "scalar"]
    offered = ["mcp__s__bare", "mcp__s__tree", "mcp__s__a_b_c__", "mcp_call"]
    assert mcp_tools(model.requests[0]) == offered
    assert done.texts == ["a.b/c é {}", "odata {}"]


async def test_tools_stay_the_same_until_the_user_restarts_the_server(ken, model):
    set_up(ken, plain=Plain(ken).config)
    async with open_session(ken) as session:
        await turn(session, model, ("mcp__plain__grow", {}))
        server = session.project.mcp.find("plain")
        await asyncio.to_thread(wait_for, lambda: server.status().tools[-1].name == "sprout")
        assert "/mcp restart plain" in (await turn(session, model)).notices
        assert model.requests[-1].extends(model.requests[0])
        Plain(ken, tools=many_tools(1))
        assert (await enter(session, "/mcp restart")).events[-2].text.endswith("with 1 tool.")
        await turn(session, model)
    assert mcp_tools(model.requests[-1]) == ["mcp__plain__update_record_0"]


@pytest.mark.parametrize(
    ("fields", "offered"),
    [
        ("prompt: Hi", "a__x a__y b__x b__y"),
        ("allowMCPs: []", ""),
        ("allowMCPs: [b, hyper_system]", "b__x b__y"),
        ("blockMCPTools: ['a > x', b/y]", "a__y b__x"),
        ("blockMCPTools: [mcp__a__y, 'b/*']", "a__x"),
        ("tools: [read_files]", ""),
        ("tools: [mcp__a, 'mcp__*__y']", "a__x a__y b__y"),
    ],
)
async def test_an_agent_narrows_the_tools(ken, model, fields, offered):
    config = Plain(ken, tools=[{"name": "x"}, {"name": "y"}]).config
    set_up(ken, a=config, b=config)
    ken.write({".agents/agents/narrow/agent.yaml": fields})
    async with open_session(ken, agent="narrow") as session:
        done = await turn(session, model)
    sent = (model.requests + model.side_requests)[0]
    assert mcp_tools(sent) == [f"mcp__{name}" for name in offered.split()]
    assert "no such" not in done.notices


async def test_a_blocked_tool_is_out_of_reach_on_demand_too(ken, model):
    big = Plain(ken, tools=many_tools(150))
    set_up(ken, big=big.config)
    fields = (
        "tools: ['mcp__big__*']\nallowMCPs: [big, bigg]\nblockMCPTools: [big > update_record_7]"
    )
    ken.write({".agents/agents/narrow/agent.yaml": fields})
    async with open_session(ken, agent="narrow") as session:
        blocked = {"tool": "mcp__big__update_record_7", "arguments": {"record": "a"}}
        done = await turn(session, model, ("mcp_call", blocked))
    assert model.requests[0].tools == ["mcp_call", "load"]
    assert done.results[0].is_error and not big.heard("tools/call")
    assert "allowMCPs names 'bigg'" in done.notices


async def test_a_delegate_gets_nothing_that_its_parent_lacks(ken, model):
    shared, own = Plain(ken, tools=[{"name": name} for name in "xyz"]), Plain(ken, "own")
    set_up(ken, a=shared.config, b=shared.config)
    ken.write(
        {
            ".agents/agents/boss/agent.yaml": "allowMCPs: [a]\nblockMCPTools: [a/x]",
            ".agents/agents/worker/agent.yaml": "blockMCPTools: [a/y]",
            ".agents/agents/worker/mcp.json": {"mcpServers": {"a": own.config, "c": own.config}},
        }
    )
    model.script(call("delegate", task="Work", agent="worker"), call("mcp__a__z"), say("Did it."))
    async with open_session(ken, agent="boss") as session:
        await turn(session, model)
    assert mcp_tools(model.requests[1]) == ["mcp__a__z"]
    assert len(shared.heard("start")) == len(shared.heard("tools/call")) == 1
    assert not own.heard("start")


async def test_sessions_share_the_pool_but_not_their_own_servers(ken, model):
    pooled, extra = Plain(ken), Plain(ken, "extra")
    set_up(ken, plain=pooled.config)
    own = Options(mode="unrestricted", mcp_servers={"extra": McpServer(**extra.config)})
    async with open_session(ken) as first:
        async with Session(first.project, own) as second:
            await turn(second, model, ECHO, ("mcp__extra__echo", {}))
            await turn(first, model, ECHO)
        assert extra.heard("tools/call") and "mcp__extra__echo" not in model.requests[-1].tools
        wait_for(extra.is_gone)
        assert len(pooled.heard("start")) == 1 and not pooled.is_gone()


NAME = st.one_of(st.text("a_.é", min_size=1, max_size=4), st.text(min_size=1, max_size=90))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(NAME, NAME), unique=True, max_size=30))
def test_names_are_valid_and_distinct(tools):
    names = model_names(tools)
    assert len(set(names)) == len(tools)
    assert all(re.fullmatch(r"mcp__[a-zA-Z0-9_-]{1,59}", name) for name in names)
    assert names == model_names(tools[::-1])[::-1]
