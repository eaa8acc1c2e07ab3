"""`ken mcp serve`, driven by the SDK's own client."""

import re

import pytest
from mcp import Client, StdioServerParameters

from kenning.app.project import Project
from kenning.protocol.knowledge import Item
from tests.support.ken import KEN

pytestmark = pytest.mark.anyio


def connect(ken, mode):
    arguments = ["mcp", "serve", "--workspace", str(ken.workspace)]
    env = {**ken.env, "KEN_OFFLINE": "1"}
    return Client(StdioServerParameters(command=KEN, args=arguments, env=env), mode=mode)


async def ask(client, tool, fails=False, **arguments):
    result = await client.call_tool(f"{tool}_knowledge", arguments)
    assert result.is_error == fails, result
    return result.content[0].text


def id_in(text):
    return re.search(r"\[(.+?)\]", text)[1]


async def test_a_client_reads_this_project_and_no_other(ken):
    (ken.home / "other").mkdir()
    ours, other = (Project(path).knowledge for path in (ken.workspace, ken.home / "other"))
    ours.add(Item(text="Use pnpm here", guards=["command(npm *)"]))
    other.add(Item(text="Answer briefly", scope="user"))
    hidden = [
        other.add(Item(text="Use pnpm elsewhere")).item.id,
        ours.add(Item(text="Review pnpm locks", scope="agent", agent="reviewer")).item.id,
    ]
    ken.write({".agents/knowledge.md": "- Deploy on Fridays\n"})
    async with connect(ken, "auto") as client:
        found = await ask(client, "search", query="pnpm")
        assert "(stated, project, forbids command(npm *)) Use pnpm here" in found
        assert "elsewhere" not in found and "locks" not in found
        for item_id in hidden:
            assert "no item" in await ask(client, "get", id=item_id, fails=True)
        stated = await ask(client, "list", stated_only=True)
        assert "Answer briefly" in stated and "Fridays" not in stated
        assert "2 more: continue with offset 1" in await ask(client, "list", limit=1)
        ken("trust", "--yes")
        assert "Fridays" in await ask(client, "list", stated_only=True)


async def test_what_a_client_adds_is_an_observation(ken):
    knowledge = Project(ken.workspace).knowledge
    rule = knowledge.add(Item(text="Tests use pytest")).item.id
    async with connect(ken, "legacy") as client:
        saved = await ask(client, "add", text="CI takes\nan hour", relates_to=[rule], scope="user")
        item = knowledge.get(id_in(saved))
        assert (item.stated, item.scope, item.origin.source) == (False, "project", "mcp")
        linked = await ask(client, "get", id=rule)
        assert "(observation, project) CI takes an hour" in linked
        assert f"{item.id} relates_to {rule}" in linked

        assert "stands until" in await ask(client, "add", text="Tests use nose", replaces=rule)
        assert "Only the user" in await ask(client, "forget", id=rule, fails=True)
        assert knowledge.get(rule).active
        assert "needs some text" in await ask(client, "add", text=" ", fails=True)
        await ask(client, "forget", id=item.id)
    assert [item.text for item in knowledge.review_queue().items] == ["Tests use nose"]
