"""With the real embedding model."""

import pytest

from kenning.features.memory import search
from kenning.features.memory.storage.view import View
from kenning.protocol.knowledge import Filter, Item, Link
from tests.memory.helpers import add, knowledge_in, notes

FACTS = [
    "Always use pnpm",
    "Money is kept as whole cents, never as floats",
    "Call getUserById only from the service layer",
    "MAX_RETRY_COUNT lives in settings",
    "提交信息必须用中文",
    "数据库迁移要先备份",
    "The cafe's menu is in Ångström units",
]


def best(knowledge, query, **more):
    return [hit.item.text for hit in knowledge.search(query, **more).hits]


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("pnpm always", 0),
        ("how do we represent currency amounts?", 1),
        ("get_user_by_id", 2),
        ("maxRetryCount", 3),
        ("retry", 3),
        ("怎么写提交信息", 4),
        ("备份", 5),
        ("angstrom", 6),
    ],
)
def test_finds_by_words_and_by_meaning(knowledge, query, fact):
    knowledge.import_items([*(Item(text=text) for text in FACTS), *notes(10)])
    assert best(knowledge, query, patience=60)[0] == FACTS[fact]


@pytest.mark.parametrize(
    "query", ['"', "a AND (b", "NEAR(x y)", "col:*", "\0", "\ud800", "x " * 500_000]
)
def test_any_text_is_a_query(knowledge, query):
    add(knowledge, "Always use pnpm")
    assert not knowledge.search(query).notice
    assert knowledge.view.sharing_words(query, 5) == []


def test_a_link_brings_what_the_query_does_not_name(knowledge):
    knowledge.import_items(
        [
            Item(id="a", text="Deploys go through Nomad"),
            Item(text="Priya holds that pager", links=[Link("a")]),
            Item(text="Lunch is at noon"),
        ]
    )
    hits = knowledge.search("nomad").hits
    assert [(hit.item.text, hit.why) for hit in hits][:2] == [
        ("Deploys go through Nomad", "words and meaning"),
        ("Priya holds that pager", "linked"),
    ]


def test_the_index_follows_changes_by_other_processes(ken, knowledge):
    item = add(knowledge, "The database is PostgreSQL")
    assert best(knowledge, "sql server") == [item.text]

    other = knowledge_in(ken.workspace)
    other.edit(item.id, text="Lunch is at noon")
    add(other, "Dinner is at eight", stated=False)
    assert best(knowledge, "sql server") == []
    assert best(knowledge, "meals", only=Filter(stated=True)) == ["Lunch is at noon"]
    other.forget(item.id)
    assert best(knowledge, "meals") == ["Dinner is at eight"]


def test_an_agents_items_are_found_only_by_that_agent(knowledge):
    add(knowledge, "Reviews are terse", scope="agent", agent="reviewer")
    assert best(knowledge, "reviews", view=View(knowledge.place, "coder", ())) == []
    assert best(knowledge, "reviews", view=View(knowledge.place, "reviewer", ()))


def test_a_large_backlog_is_searched_by_words_without_being_embedded(knowledge, monkeypatch):
    monkeypatch.setattr(search, "SMALL_BACKLOG", 20)
    knowledge.import_items([Item(text="Always use pnpm"), *notes(40)])

    found = knowledge.search("pnpm")
    assert found.hits[0].item.text == "Always use pnpm" and "41 items" in found.notice

    assert 20 < knowledge.embed_backlog(0) < 41
    assert best(knowledge, "pnpm")[0] == "Always use pnpm"
