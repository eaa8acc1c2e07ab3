import shutil

import pytest
from msgspec.structs import replace

from kenning.app.project import Project
from kenning.features.memory.transfer import parse_lines
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Filter, Item, Link, Origin
from tests.memory.helpers import add, knowledge_in, notes, texts


def repository(ken, folder):
    folder.mkdir(exist_ok=True)
    (folder / "name").write_text(folder.name)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "First"]):
        ken.git(*words, cwd=folder)
    return folder


def test_two_repositories_share_nothing_and_a_moved_one_keeps_its_knowledge(ken, tmp_path):
    first, second = (repository(ken, tmp_path / name) for name in ("first", "second"))
    add(knowledge_in(first), "Of the first")
    add(knowledge_in(first), "Of the user", scope="user")
    Project(first).store.create("chat", first, "coder", "A chat")

    moved = first.rename(tmp_path / "moved")
    newcomer = repository(ken, (tmp_path / "newcomer")).rename(first)

    assert texts(knowledge_in(second)) == texts(knowledge_in(newcomer)) == ["Of the user"]
    Project(newcomer).store.create("later", newcomer, "coder", "Another")
    assert texts(knowledge_in(moved)) == ["Of the first", "Of the user"]
    assert [info.id for info in Project(moved).store.recent(moved)] == ["chat"]


def test_knowledge_follows_into_a_worktree_and_onto_another_disk(ken, tmp_path):
    main = repository(ken, tmp_path / "main")
    add(knowledge_in(main), "Kept")
    ken.git("worktree", "add", "-q", tmp_path / "branch", cwd=main)
    assert texts(knowledge_in(tmp_path / "branch")) == ["Kept"]

    copy = shutil.copytree(main, tmp_path / "copy")
    shutil.rmtree(main)
    assert texts(knowledge_in(copy)) == ["Kept"]
    assert sorted(path.name for path in copy.iterdir()) == [".git", "name"]


def test_a_plain_folder_is_known_after_a_move_and_a_new_one_is_not_taken_for_it(ken, tmp_path):
    add(knowledge_in(ken.workspace), "Kept")
    moved = ken.workspace.rename(tmp_path / "moved")
    assert texts(knowledge_in(moved)) == ["Kept"]

    moved.rmdir()
    (tmp_path / "new").mkdir()  # which may well get the same inode
    assert texts(knowledge_in(tmp_path / "new")) == []


def test_duplicates_merge_and_a_statement_confirms_an_observation(knowledge):
    seen = add(knowledge, "use  PNPM.", stated=False, tags=["tooling"])
    added = knowledge.add(Item(text="Use pnpm", guards=["command(npm *)"]))

    assert added.merged and added.item.id == seen.id
    assert (added.item.stated, added.item.tags, added.item.guards) == (
        True,
        ["tooling"],
        ["command(npm *)"],
    )


def test_an_observation_replaces_a_stated_item_only_once_confirmed(knowledge):
    old = add(knowledge, "Use pnpm", guards=["command(npm *)"])
    new = add(knowledge, "Use npm", old.id, stated=False, scope="user", guards=["command(pnpm *)"])
    assert new.scope == "project"
    assert [(rule, words) for rule, _, words in knowledge.view.guarding()] == [
        ("command(npm *)", "Use pnpm")
    ]

    knowledge.confirm(new.id)
    assert [(rule, words) for rule, _, words in knowledge.view.guarding()] == [
        ("command(pnpm *)", "Use npm")
    ]
    assert texts(knowledge) == ["Use npm"]


def test_nine_tags_exist_and_a_deleted_one_stays_deleted(ken, knowledge):
    assert len(knowledge.tags()) == 9
    item = add(knowledge, "Ask Ops first", tags=["team"])
    knowledge.delete_tag("team")

    again = knowledge_in(ken.workspace)
    again.import_items([Item(text="Imported", tags=["team"])])
    add(again, "Observed", tags=["team"], stated=False)
    assert "team" not in [tag.name for tag in again.tags()] and again.get(item.id).tags == []


def test_unused_observations_are_pruned_and_stated_items_never(ken):
    ken.write_home({".agents/config.json": {"memory": {"max_observations": 2}}})
    knowledge = knowledge_in(ken.workspace)
    knowledge.import_items([*notes(3), Item(text="Used", stated=False, uses=1, created_at=1)])
    for text in ("Unused", "Newest"):
        add(knowledge, text, stated=False)

    assert {item.text for item in knowledge.review_queue().items} == {"Used", "Newest"}
    assert knowledge.page(Filter(stated=True)).total == 3


@pytest.mark.parametrize(
    "text",
    [
        "The key is sk-ant-" + "a1" * 12,
        "Use ghp_" + "A1" * 18,
        "Connect to postgres://app:hunter22@db/main",
        "The staging password is hunter2024",
        "API_KEY=abcd1234efgh",
        "It is scripted-model-key",
        "My password is swordfish",
        "Log in with password Tr0ub4dor&3",
        "STRIPE_KEY=abc123def456ghi789",
        "Use sk_live_" + "abcdef" * 4,
        "Use ghp_" + "a" * 36,
        "The deploy key is " + "9f8e" * 8,
        "Send Authorization: Basic " + "dXNl" * 5,
    ],
)
def test_secrets_are_not_stored(knowledge, text):
    with pytest.raises(UsageError, match="not stored"):
        add(knowledge, text)
    assert knowledge.import_items([Item(text=text)]).problems and texts(knowledge) == []


@pytest.mark.parametrize(
    "text",
    [
        "The token is in $GITHUB_TOKEN",
        "Passwords are hashed with argon2id",
        "Set API_KEY=<yours>",
        "Use sk-learn-style estimators",
        "The password is required.",
        "The password is hashed",
        "The password is DB_PASSWORD",
        "Encode the token Base64URL first",
        "The sort_key is created_at2",
    ],
)
def test_talk_of_secrets_is_stored(knowledge, text):
    assert add(knowledge, text).text == text


def test_deleting_a_session_erases_its_items_and_its_words(ken, knowledge):
    project = Project(ken.workspace)
    project.store.create("chat", ken.workspace, "coder", "A chat")
    add(knowledge, "Only for xylophones", scope="session", session="chat")
    kept = add(knowledge, "Use pnpm", origin=Origin("model", "chat", 2, "Use pnpm, you walrus"))

    project.conversations.delete("chat")

    assert texts(knowledge) == ["Use pnpm"] and knowledge.get(kept.id).origin == Origin("model")
    stored = b"".join(path.read_bytes() for path in ken.data.glob("kenning.db*"))
    assert b"xylophon" not in stored and b"walrus" not in stored


def test_export_and_import_lose_nothing(ken, knowledge, tmp_path):
    ken.write({"api.py": "x"})
    old = add(knowledge, "Tests use nose", tags=["mine"])
    new = add(
        knowledge,
        "Tests use pytest",
        old.id,
        guards=["command(nose *)"],
        origin=Origin("model", "s", 3, "words"),
    )
    add(knowledge, "两行\n第二行", stated=False, about="api.py", links=[Link(new.id, "refines")])
    exported = b"".join(knowledge.export_lines())

    (tmp_path / "other").mkdir()
    other = knowledge_in(tmp_path / "other")
    assert other.import_items(parse_lines(exported, "x")).added == 3
    assert other.import_items(parse_lines(exported, "x")).merged == 3
    assert b"".join(other.export_lines()) == exported


def test_import_merges_only_exact_duplicates_and_links_follow_changed_ids(knowledge):
    add(knowledge, "Use pnpm", id="a")
    first = Item(id="a", text="use pnpm", links=[Link("b")])
    report = knowledge.import_items(
        [first, replace(first, id="b", text="Use pnpm", links=[Link("a")])]
    )

    assert (report.added, report.merged, report.ids["b"]) == (1, 1, "a")
    assert knowledge.get("a").links == [Link(report.ids["a"])]
    assert knowledge.get(report.ids["a"]).links == [Link("a")]


@pytest.mark.parametrize(
    "line",
    [
        b"{",
        b"[]",
        b'{"text": 1}',
        b'{"text": "x", "scope": "team"}',
        b'{"text": "x", "tag": []}',
        b'{"text": "\xe9"}',
    ],
)
def test_a_bad_line_is_named(line):
    with pytest.raises(UsageError, match="notes, line 3"):
        parse_lines(b'\xef\xbb\xbf{"text": "ok", "id": 1}\r\n\r\n' + line, "notes")


def test_a_neighbourhood_is_bounded(knowledge):
    spokes = [replace(item, links=[Link("hub")], tags=["team"]) for item in notes(30)]
    knowledge.import_items([Item(id="hub", text="Hub"), *spokes])

    near = knowledge.around_item("hub", limit=10)
    assert (len(near.items), len(near.edges), near.truncated) == (10, 9, True)
    assert len(knowledge.around_tag("team").items) == 31
    assert len(knowledge.page(Filter(tag="team"), 20, 20).items) == 10


def test_an_imported_item_of_scope_agent_need_not_name_one(ken):
    ken("memory", "import", "-", input='{"text": "Be terse", "scope": "agent"}')

    assert [(i["scope"], i["agent"]) for i in ken.json("memory", "list")] == [("agent", "coder")]
