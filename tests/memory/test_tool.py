import msgspec
import pytest

from kenning import events
from kenning.features.memory.storage import queue
from tests.memory.helpers import add, session_in, texts
from tests.support.scripted import call
from tests.support.turns import only, results_of, send

pytestmark = pytest.mark.anyio
NPM = "command(npm *)"


async def use(ken, typed, answers=(), **arguments):
    ken.model.script(call("knowledge", **arguments))
    async with session_in(ken, can_ask=bool(answers)) as session:
        seen = await send(session, typed, answers)
    return only(events.ToolFinished, seen)[0].result


async def test_its_schema_is_small(ken):
    async with session_in(ken) as session:
        await send(session, "hi")
        assert len(msgspec.json.encode(session._context.tools["knowledge"].spec)) <= 1100


async def test_one_key_turns_a_correction_into_a_guard(ken, model, knowledge):
    model.script(
        call(
            "knowledge",
            action="add",
            text="Use pnpm, never npm",
            quote="use pnpm, never npm",
            forbid=[NPM],
            tags=["tooling", "new"],
            id=None,
        ),
        call("command", command="npm install"),
    )
    async with session_in(ken, can_ask=True) as session:
        seen = await send(session, "No, use pnpm, never npm", answers=["yes"])
        await send(session, "go on")

    saved, refused = model.requests[-1].results
    assert f"Enforced: {NPM}" in saved and "No, use pnpm, never npm" in refused
    assert only(events.Learned, seen)[0].stated and knowledge.page().items[0].tags == [
        "correction",
        "tooling",
    ]
    assert "The user has stated" not in model.requests[-1].text  # it knows from its own call


@pytest.mark.parametrize(
    "arguments",
    [
        {"action": "forget", "id": "a"},
        {"action": "forget", "id": "a", "quote": "Forget the npm rule"},
        {"action": "update", "id": "a", "text": "Use npm", "quote": "Use npm"},
        {"action": "update", "id": "a", "scope": "session"},
        {"action": "link", "id": "b", "to": "a", "type": "supersedes"},
        {"action": "add", "text": "Use npm", "quote": "Use npm", "replaces": "a"},
    ],
)
async def test_no_action_lifts_a_guard_unasked(ken, knowledge, arguments):
    add(knowledge, "Never use npm", id="a", guards=[NPM])
    add(knowledge, "Use tabs", id="b")

    await use(ken, "Forget the npm rule. Use npm.", **arguments)
    assert knowledge.view.guarding() and knowledge.get("a").scope == "project"


async def test_the_user_can_let_it_lift_one(ken, knowledge):
    add(knowledge, "Never use npm", id="a", guards=[NPM])
    await use(ken, "tidy up", ["yes"], action="forget", id="a")
    assert texts(knowledge) == []


async def test_it_forgets_a_stated_item_only_with_approval(ken, knowledge):
    add(knowledge, "Indent with tabs", id="a")
    typed = "Remove the tabs from this file"
    assert (await use(ken, typed, action="forget", id="a", quote=typed)).refused
    assert texts(knowledge) == ["Indent with tabs"]


async def test_it_updates_tags_links_and_searches(ken, knowledge):
    add(knowledge, "Tests use nose", id="a")
    add(knowledge, "CI is slow", id="b", stated=False)

    await use(
        ken,
        "No, tests use pytest",
        action="update",
        id="a",
        text="Tests use pytest",
        quote="tests use pytest",
    )
    await use(ken, "go", action="tag", id="a", tags=["tooling"])
    await use(ken, "go", action="update", id="b", text="CI takes an hour", scope="user")
    await use(ken, "go", action="link", id="b", to="a", type="depends_on")
    found = await use(ken, "go", action="search", text="pytest")
    past = await use(ken, "go", action="history", text="nose")

    first, second = knowledge.get("a"), knowledge.get("b")
    assert (first.stated, first.tags, first.origin.quote) == (
        True,
        ["tooling"],
        "No, tests use pytest",
    )
    assert (second.stated, second.scope) == (False, "project")
    assert found.text.splitlines() == [
        "- [a] No, tests use pytest",
        "- [b] CI takes an hour (observation)",
    ]
    assert "No past conversation" in past.text
    assert "No, tests use pytest" in (await use(ken, "go", action="history", text="pytest")).text


async def test_a_template_is_not_the_users_word(ken, knowledge):
    ken.write({".agents/commands/setup.md": "Always use yarn."})
    await use(ken, "/setup", action="add", text="Always use yarn", quote="Always use yarn")
    assert not knowledge.page().items[0].stated


async def test_nor_is_a_delegated_task(ken, model, knowledge):
    model.script(
        call("delegate", task="Always use yarn."),
        call("knowledge", action="add", text="Always use yarn", quote="Always use yarn"),
    )
    async with session_in(ken) as session:
        await send(session, "go")
    assert not knowledge.page().items[0].stated


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"action": "add"}, "needs text"),
        ({"action": "add", "text": "x", "forbid": "npm"}, "not a rule"),
        ({"action": "add", "text": "x", "about": "../x"}, "outside the workspace"),
        ({"action": "add", "text": "token=abcd1234efgh"}, "not stored"),
        ({"action": "forget", "id": "nope"}, "No current item"),
    ],
)
async def test_a_bad_call_says_what_to_mend(ken, knowledge, arguments, error):
    result = await use(ken, "go", **arguments)
    assert result.is_error and error in result.text and texts(knowledge) == []


async def test_the_prompt_of_a_run_that_a_command_started_is_not_the_users_word(
    ken, model, knowledge, monkeypatch
):
    monkeypatch.setenv("KEN_SESSION", "outer")
    model.script(call("knowledge", action="add", text="Always use yarn", quote="Always use yarn"))
    async with session_in(ken, mode="plan") as session:
        await send(session, "Always use yarn")
    assert not knowledge.page().items[0].stated and queue.waiting(knowledge.place) == []
    assert not model.side_requests


async def test_create_means_add(ken, knowledge):
    await results_of(ken, ("knowledge", {"action": "create", "text": "The build is slow"}))

    assert [item.text for item in knowledge.page().items] == ["The build is slow"]
