"""Each rule that the front ends share, put through every one of them."""

import os
from contextlib import asynccontextmanager
from unittest import mock

import msgspec
import pexpect
import pytest
from acp import RequestError
from mcp import Client, StdioServerParameters

from kenning import Options, Session
from tests.acp_agent.conftest import Editor
from tests.support.ken import KEN
from tests.support.scripted import call, say
from tests.web.served import Served

pytestmark = pytest.mark.anyio

SECRET = "made-up-4f9a1c"


# Each yields a function that sends one input, declines any question, and returns all that is shown.


@asynccontextmanager
async def command_line(ken):
    async def send(text):
        done = ken(text, status=None)
        return done.stdout + done.stderr

    yield send


@asynccontextmanager
async def terminal(ken):
    env = ken.env | {"TERM": "dumb"}
    with pexpect.spawn(KEN, cwd=ken.workspace, env=env, encoding="utf-8", timeout=120) as chat:
        chat.expect("\n> ")

        async def send(text):
            chat.sendline(text)
            shown = ""
            while chat.expect("\n> ") == 0 and "[n] " in chat.before:
                shown += chat.before
                chat.sendline("n")
            return shown + chat.before

        yield send


@asynccontextmanager
async def workbench(ken):
    served = Served(ken)

    async def send(text):
        session = served.start_turn(text)
        while served.get("/api/workspaces")[0]["running"]:
            for question in served.events(session, "question_asked"):
                served.http.post(f"{session}/answers/{question['id']}", json={"choice": "no"})
        return str(served.events(session))

    try:
        yield send
    finally:
        served.stop()


@asynccontextmanager
async def editor(ken):
    async with Editor(ken).running() as running:
        await running.open()
        running.answers = ["no"] * 5

        async def send(text):
            try:
                await running.say(text)
            except RequestError as error:
                return str(error)
            return str(running.wire)

        yield send


@asynccontextmanager
async def python(ken):
    with mock.patch.dict(os.environ, ken.env):
        async with Session.open(ken.workspace, Options()) as session:

            async def send(text):
                return msgspec.json.encode([event async for event in session.send(text)]).decode()

            yield send


@pytest.fixture(params=[command_line, terminal, workbench, editor, python])
def front_end(request):
    return request.param


async def test_no_session_widens_itself_to_unrestricted(ken, front_end):
    async with front_end(ken) as send:
        assert "Only --mode or your own settings" in await send("/mode unrestricted")
        assert "Mode: plan" in await send("/mode plan")


async def test_a_workspaces_settings_wait_for_trust(ken, model, front_end):
    ken.write({".agents/config.json": {"hooks": {"turn_end": ["touch ran"]}}})
    model.otherwise = lambda _: say("Hi.")
    async with front_end(ken) as send:
        assert "is not trusted" in await send("hi") and not (ken.workspace / "ran").exists()
        ken("trust", "--yes")
        await send("hi")
        assert (ken.workspace / "ran").exists()


async def test_a_secret_reaches_neither_the_model_nor_knowledge(ken, model, front_end):
    ken.env["STRIPE_SECRET_KEY"] = SECRET
    ken.write({"a.txt": f"key {SECRET}"})
    model.script(call("read_files", paths=["a.txt"]), say("Read."))
    async with front_end(ken) as send:
        await send("read it")
        assert "looks like a key" in await send(f"/remember Pay with {SECRET}")
    assert "key [secret]" in model.requests[-1].results[0] and not ken.json("memory", "list")


async def test_a_models_command_cannot_act_as_the_user(ken, front_end):
    item = ken.json("memory", "add", "Use pnpm")["id"]
    ken.env["KEN_SESSION"] = "outer"
    if front_end is workbench:
        assert "may not start the workbench" in ken("serve", "--no-open", status=2).stderr
        return
    async with front_end(ken) as send:
        for text in (
            "/remember Use npm",
            f"/memory forget {item}",
            "/mode auto",
            "/permissions add allow command(*)",
        ):
            assert "run by the assistant may not" in await send(text)
    assert [found["text"] for found in ken.json("memory", "list")] == ["Use pnpm"]


async def test_another_assistant_is_held_to_the_same_rules(ken):
    item = ken.json("memory", "add", "Use pnpm")["id"]
    ken.write({".agents/knowledge.md": "- Deploy on Fridays\n"})
    env = ken.env | {"STRIPE_SECRET_KEY": SECRET}
    server = StdioServerParameters(command=KEN, args=["mcp", "serve"], env=env, cwd=ken.workspace)
    async with Client(server) as client:
        assert (await client.call_tool("forget_knowledge", {"id": item})).is_error
        assert (await client.call_tool("add_knowledge", {"text": f"Pay with {SECRET}"})).is_error
        stated = await client.call_tool("list_knowledge", {"stated_only": True})
    assert "pnpm" in stated.content[0].text and "Fridays" not in stated.content[0].text
