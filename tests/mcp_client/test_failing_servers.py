"""A slow, noisy or dead server never hangs a turn, and none outlives Kenning."""

import asyncio
import gzip
import json
import signal
from contextlib import closing

import pytest

from kenning.features.mcp import access, catalogue, connection, remote, server
from kenning.features.mcp.log import MAX_LOG_BYTES
from tests.mcp_client.support import Plain, enter, mcp_tools, open_session, set_up, turn
from tests.models.helpers import Answer, Stub
from tests.support.ken import wait_for
from tests.support.scripted import call, say

ECHO = ("mcp__plain__echo", {"text": "hi"})
ECHOED = 'echo {"text": "hi"}'
pytestmark = pytest.mark.anyio


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


async def test_a_server_that_exits_during_a_call(ken, model):
    plain = Plain(ken, stubborn=True)  # its child holds the pipes open
    set_up(ken, plain=plain.config)
    async with open_session(ken) as session:
        failed, worked = (await turn(session, model, ("mcp__plain__exit", {}), ECHO)).results
    assert failed.is_error and "the disk is on fire | [exited with status 1]" in failed.text
    assert worked.text == ECHOED
    assert [m["params"]["name"] for m in plain.heard("tools/call")] == ["exit", "echo"]
    assert len(plain.heard("start")) == 2
    wait_for(plain.is_gone)


async def test_a_call_past_its_timeout_is_cancelled(ken, model):
    plain = Plain(ken)
    set_up(ken, plain={**plain.config, "timeout": 0.2})
    async with open_session(ken) as session:
        assert (
            "no answer in 0.2 s" in (await turn(session, model, ("mcp__plain__wait", {}))).texts[0]
        )
        await until(lambda: plain.heard("notifications/cancelled"))


async def test_an_interrupt_cancels_a_call_and_a_stuck_server_is_replaced(ken, model, monkeypatch):
    plain = Plain(ken)
    set_up(ken, plain=plain.config)

    async def interrupt(tool):
        before = len(plain.heard("tools/call"))
        model.script(call(f"mcp__plain__{tool}"))
        running = asyncio.create_task(enter(session, "go"))
        await until(lambda: len(plain.heard("tools/call")) > before)
        session.interrupt()
        assert (await running).ended.outcome == "interrupted"

    async with open_session(ken) as session:
        await interrupt("wait")
        assert (await turn(session, model, ECHO)).texts == [ECHOED]
        [cancelled] = plain.heard("notifications/cancelled")
        assert cancelled["params"]["requestId"] == plain.heard("tools/call")[0]["id"]
        assert len(plain.heard("start")) == 1

        await interrupt("freeze")
        monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
        assert (await turn(session, model, ECHO)).texts == [ECHOED]
        assert len(plain.heard("start")) == 2


async def test_servers_that_cannot_start_are_named_and_the_rest_work(ken, model):
    set_up(
        ken,
        plain=Plain(ken).config,
        mute={**Plain(ken, "mute", mute=True).config, "startup_timeout": 0.3},
        absent={"command": "no-such-program"},
        joined={"command": "python -m server"},
        crashing={"command": "python", "args": ["-c", "import no_such_module"]},
        unset={"command": "python", "env": {"KEY": "${NOT_SET_ANYWHERE}"}},
        mistyped={"type": "htp", "url": "http://127.0.0.1/"},
        off={"command": "no-such-program", "disabled": True},
    )
    async with open_session(ken) as session:
        done = await turn(session, model, ECHO)
        assert not (await turn(session, model)).notices
    assert done.texts == [ECHOED]
    for said in (
        "mute is left out. It gave no answer in 0.3 s",
        "There is no program 'no-such-program'",
        "Put its arguments in `args`",
        "No module named 'no_such_module'",
        "NOT_SET_ANYWHERE is not set",
        "Did you mean http?",
    ):
        assert said in done.notices
    assert "off" not in done.notices


async def test_a_server_that_refuses_the_handshake_is_asked_the_newer_way(ken, model):
    set_up(ken, plain=Plain(ken, no_handshake=True).config)
    async with open_session(ken) as session:
        assert (await turn(session, model, ECHO)).texts == [ECHOED]


async def test_a_turn_stops_waiting_for_a_first_start(ken, model, monkeypatch):
    monkeypatch.setattr(access, "FIRST_START_SECONDS", 0.1)
    mute = Plain(ken, mute=True)
    set_up(ken, mute=mute.config)
    async with open_session(ken) as session:
        assert "mute is left out. It is still starting" in (await turn(session, model)).notices
        await until(lambda: mute.heard("initialize"))
    assert not mcp_tools(model.requests[-1])
    wait_for(mute.is_gone)


async def test_a_silent_server_is_waited_for_once(ken, model, monkeypatch):
    monkeypatch.setattr(access, "FIRST_START_SECONDS", 0.1)
    monkeypatch.setattr(server, "SILENT_SECONDS", 0)
    ken("trust", "--yes")
    mute = Plain(ken, mute=True)
    set_up(ken, mute=mute.config)
    async with open_session(ken) as session:
        await turn(session, model)
        await until(lambda: mute.heard("initialize"))
    model.script(say("Done."), say("Done."))
    assert "To try it again: ken mcp get mute" in ken("go").stderr
    assert len(mute.heard("start")) == 1

    with monkeypatch.context() as later:
        later.setattr(catalogue, "SILENT_MINUTES", 0)
        async with open_session(ken) as session:
            assert "Asking MCP servers" in (await enter(session, "go")).notices

    Plain(ken, mute=False)  # it has been mended
    ken("mcp", "get", "mute")
    async with open_session(ken) as session:
        assert not (await turn(session, model)).notices
    assert "mcp__mute__echo" in mcp_tools(model.requests[-1])


@pytest.mark.parametrize(("count", "said"), [(100, ""), (101, "has over 100 pages")])
async def test_a_list_of_tools_is_never_cut_short_in_silence(ken, model, count, said):
    set_up(ken, plain=Plain(ken, page=1, tools=[{"name": f"t{n}"} for n in range(count)]).config)
    async with open_session(ken) as session:
        assert said in (await turn(session, model)).notices
    assert len(mcp_tools(model.requests[-1])) == (0 if said else count)


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
async def test_a_json_reply_over_http_is_bounded(ken, model, monkeypatch, encoding):
    def answer(seen):
        if seen.method != "POST" or "id" not in seen.body:
            return Answer(status=202 if seen.method == "POST" else 405)
        size = (seen.body.get("params") or {}).get("arguments", {}).get("size", 0)
        result = {  # one answer for every method
            "protocolVersion": "2025-03-26",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "big", "version": "1"},
            "tools": [{"name": "fill"}],
            "content": [{"type": "text", "text": "x" * size}],
        }
        body = json.dumps({"jsonrpc": "2.0", "id": seen.body["id"], "result": result}).encode()
        headers = {"content-type": "application/json", "content-encoding": encoding}
        return Answer(gzip.compress(body) if encoding == "gzip" else body, headers=headers)

    monkeypatch.setattr(remote, "MAX_MESSAGE_BYTES", 5000)
    with closing(Stub(answer)) as big:
        set_up(ken, big={"url": big.url})
        async with open_session(ken) as session:
            calls = [("mcp__big__fill", {"size": size}) for size in (6000, 3)]
            refused, small = (await turn(session, model, *calls)).texts
    assert "over the limit of 5,000 bytes" in refused and small == "xxx"


async def test_noise_goes_to_a_bounded_log_without_secrets(ken, model, capfd):
    set_up(ken, plain={**Plain(ken, noisy=True).config, "env": {"API_TOKEN": "sesame-1234"}})
    async with open_session(ken) as session:
        assert (await turn(session, model, ECHO)).texts == [ECHOED]
        log = (await enter(session, "/mcp log plain")).events[-2].text
    assert "chatter [secret]" in log and "sesame" not in log and len(log) <= MAX_LOG_BYTES
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("text", "timeout", "said"),
    [("x", 60, "a line of over 32,000,000 bytes"), ("{\n", 0.3, "no answer in 0.3 s")],
)
async def test_endless_output_ends_the_call(ken, model, text, timeout, said):
    set_up(ken, plain={**Plain(ken).config, "timeout": timeout})
    async with open_session(ken) as session:
        assert said in (await turn(session, model, ("mcp__plain__flood", {"text": text}))).texts[0]


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({"content": [], "structuredContent": {"n": 1}}, '{"n":1}'),
        ({"content": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]}, "audio/wav"),
        ({"content": [{"type": "image", "data": "x", "mimeType": "image/png"}]}, "cannot be read"),
        ({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "c"}}]}, "[a:b]\nc"),
        ({"content": [{"type": "text", "text": "half \ud83d"}]}, "half"),
        ({"content": "words"}, "not valid MCP"),
    ],
)
async def test_odd_results(ken, model, result, text):
    set_up(ken, plain=Plain(ken, reply=result).config)
    async with open_session(ken) as session:
        odd, echoed = (await turn(session, model, ("mcp__plain__reply", {}), ECHO)).texts
    assert text in odd and echoed == ECHOED


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_server_outlives_ken(ken, model, number):
    plain = Plain(ken, stubborn=True)
    set_up(ken, plain=plain.config)
    model.script(call("mcp__plain__freeze"))
    process = ken.start("go", "--allow", "mcp(plain/freeze)")
    wait_for(lambda: plain.heard("tools/call"))
    process.send_signal(number)
    process.communicate(timeout=60)
    wait_for(plain.is_gone)


async def test_an_edited_or_removed_server_is_stopped(ken, model):
    old, new = Plain(ken, "old"), Plain(ken, "new")
    set_up(ken, plain=old.config)
    async with open_session(ken) as session:
        await turn(session, model, ECHO)
        set_up(ken, plain=new.config)
        await turn(session, model, ECHO)
        assert new.heard("tools/call")
        await until(old.is_gone)
        set_up(ken)
        await turn(session, model)
        await until(new.is_gone)
        assert session.project.mcp.statuses() == []
