import pytest

from kenning.features.memory.contradictions import contradicts
from tests.memory.helpers import add, extracts, run_and_extract, session_in, texts
from tests.support.scripted import Reply, call, say
from tests.support.turns import send


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Tests use nose", "tests use pytest"),
        ("Tests use nose", "Actually, the tests use pytest now."),
        ("Tests use nose", "No, we use pytest here, not nose"),
        ("Always use yarn", "Use pnpm, never npm"),
        ("Use pnpm, never npm", "From now on use npm"),
        ("I prefer tabs", "I prefer spaces for indentation"),
        ("Use semicolons", "No semicolons"),
        ("Never squash commits", "Always squash commits"),
        ("The database is MySQL", "The database is PostgreSQL"),
        ("The staging port is 8080", "The staging port is now 9090"),
        ("测试用 nose", "测试使用 pytest"),
    ],
)
def test_a_plain_contradiction_replaces(knowledge, old, new):
    add(knowledge, old)
    add(knowledge, new)
    assert texts(knowledge) == [new]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Tests use pytest", "Tests use fixtures"),
        ("Tests use pytest", "Tests use jest"),
        ("Tests use pytest", "Tests also use unittest"),
        ("The API tests use pytest", "The legacy tests use nose"),
        ("Use tabs in Go", "Use spaces in Python"),
        ("Use pnpm", "Never use npm"),
        ("Never use yarn", "Never use npm"),
        ("Use npm", "Never use npm in CI"),
        ("Use Postgres", "Use PostgreSQL"),
        ("The API is slow", "The API is versioned"),
        ("The staging port is 8080", "The admin port is 9090"),
        ("Note 1", "Note 2"),
        ("We support MySQL", "We support SQLite"),
    ],
)
def test_what_can_both_hold_is_kept(old, new):
    assert not contradicts(new, old)


def test_adding_twice_replaces_and_says_so(ken):
    ken("memory", "add", "Tests use nose")
    assert "It replaces: Tests use nose" in ken("memory", "add", "tests use pytest").stderr

    (item,) = ken.json("memory", "list")
    history = ken.json("memory", "show", item["id"])["history"]
    assert [item["text"], history[0]["text"]] == ["tests use pytest", "Tests use nose"]


def test_a_guard_another_scope_and_a_stated_item_do_not_give_way_unasked(knowledge):
    kept = [
        add(knowledge, "Never use npm", guards=["command(npm *)"]),
        add(knowledge, "Use tabs", scope="user"),
        add(knowledge, "Tests use nose"),
    ]
    new = [
        add(knowledge, "Use npm"),
        add(knowledge, "Use spaces"),
        add(knowledge, "Tests use pytest", stated=False),
    ]

    assert len(texts(knowledge)) == 6
    assert [item.would_replace for item in new] == [kept[0].id, "", kept[2].id]


@pytest.mark.anyio
@pytest.mark.parametrize("typed", ["tests use pytest", "No, we use pytest here, not nose"])
async def test_the_tool_need_not_name_what_it_replaces(ken, model, knowledge, typed):
    old = add(knowledge, "Tests use nose")
    model.script(call("knowledge", action="add", text="Tests use pytest", quote=typed))
    async with session_in(ken) as session:
        await send(session, typed)

    assert texts(knowledge) == ["Tests use pytest"]
    assert f"It replaces [{old.id}]" in model.requests[-1].results[-1]
    assert not model.side_requests  # nothing is left to extract


def test_nor_need_extraction(ken, model, knowledge):
    add(knowledge, "Tests use nose")
    extracts(model, {"text": "Tests use pytest", "quote": "tests use pytest"})
    run_and_extract(ken, "No, tests use pytest")

    assert texts(knowledge) == ["Tests use pytest"]


def test_nor_is_a_model_needed_at_all(ken, model, knowledge):
    add(knowledge, "Tests use nose")
    model.side = say("- [ ] Sure, I will do that.")
    for typed in ("tests use pytest", "one", "two", "three"):
        run_and_extract(ken, typed)

    assert [(item.text, item.stated) for item in knowledge.page().items] == [
        ("tests use pytest", True)
    ]


def test_of_two_waiting_corrections_only_the_later_is_sent(ken, model):
    model.side = Reply("Overloaded", status=500)
    run_and_extract(ken, "Tests use nose")
    run_and_extract(ken, "tests use pytest")

    sent = run_and_extract(ken, "add a test")
    assert "pytest" in sent and "nose" not in sent
