import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenning.app.project import Project
from kenning.features.memory import markdown
from kenning.protocol.errors import UsageError
from kenning.protocol.knowledge import Item, Link
from tests.memory.helpers import add, knowledge_in, texts
from tests.support.ken import shared_data
from tests.support.scripted import say

FILE = ".agents/knowledge.md"
GUARDED = '- Use pnpm <!-- forbid="command(npm *)" -->\n'


def test_a_shared_item_reaches_a_teammate_as_an_observation_until_they_trust_it(
    ken, knowledge, tmp_path
):
    item = add(knowledge, "Use pnpm", guards=["command(npm *)"], tags=["tooling"])
    ken("memory", "share", item.id)
    assert knowledge.view.guarding() and knowledge.get(item.id).file == FILE
    ken.commit()
    ken.git("clone", "-q", ken.workspace, clone := tmp_path / "clone")

    theirs = knowledge_in(clone)
    assert not theirs.get(item.id).stated and theirs.view.guarding() == []
    ken.model.script(say("Hello."))
    assert "ken trust" in ken("hi", cwd=clone).stderr
    ken("trust", "--yes", cwd=clone)
    assert [(rule, words) for rule, _, words in knowledge_in(clone).view.guarding()] == [
        ("command(npm *)", "Use pnpm")
    ]


def test_items_shared_on_two_branches_merge_cleanly(ken, knowledge):
    knowledge.share(add(knowledge, "First").id)
    ken.commit()
    for branch in ("left", "right"):
        ken.git("checkout", "-qb", branch, "main")
        knowledge.share(add(knowledge, f"From the {branch}").id)
        ken.commit()
    ken.git("merge", "-q", "left", "-m", "Merge")

    assert texts(knowledge) == ["First", "From the left", "From the right"]


def test_the_file_is_the_truth(ken, knowledge):
    item = knowledge.share(add(knowledge, "Use pnpm").id)
    ken.write({FILE: ken.read(FILE).replace(b"pnpm", b"bun") + b"- Use tabs\n"})

    assert texts(knowledge) == ["Use bun", "Use tabs"]
    assert not knowledge.get(item.id).stated  # nobody here vouched for the new text
    assert [old.text for old in knowledge.detail(item.id).history] == ["Use pnpm"]
    (ken.workspace / FILE).unlink()
    assert texts(knowledge) == []


def test_a_change_touches_only_its_own_lines(ken, knowledge):
    ken.write({FILE: "\ufeff# Ours\r\n\r\n* One\r\n* Two,\r\n  wrapped\r\n* Three"})
    ids = {item.text: item.id for item in knowledge.page().items}

    knowledge.forget(ids["One"])
    knowledge.edit(ids["Two,\nwrapped"], text="Two")

    two = ids["Two,\nwrapped"]
    assert ken.read(FILE).decode() == f"\ufeff# Ours\r\n\r\n- Two <!-- id={two} -->\r\n* Three"
    assert texts(knowledge) == ["Three", "Two"] and knowledge.get(two).stated


def test_the_users_own_files_are_stated_everywhere(ken):
    ken.write_home(
        {
            ".agents/knowledge.md": f"## Tooling\n{GUARDED}",
            ".agents/agents/poet/agent.md": "Rhyme.",
            ".agents/agents/poet/memory.md": "The user likes sonnets.\n",
        }
    )
    found = {
        (i.text, i.scope, i.stated, i.agent, *i.tags)
        for i in knowledge_in(ken.workspace).page().items
    }
    assert found == {
        ("Use pnpm", "user", True, "", "tooling"),
        ("The user likes sonnets.", "agent", True, "poet"),
    }


def test_a_broken_file_is_named_and_lifts_no_guard(ken):
    ken.write({FILE: GUARDED})
    Project(ken.workspace).trust()
    knowledge = knowledge_in(ken.workspace)
    assert knowledge.view.guarding()

    ken.write({FILE: b"- long\n" * 200_000})
    assert "over the limit" in knowledge.file_problems()[0] and knowledge.view.guarding()
    ken.write(
        {FILE: "- Fine\n- Bad <!-- forbid=npm -->\n- token=abcd1234efgh\n- Odd <!-- frobid=x -->\n"}
    )
    assert [problem.split(", ")[1][:6] for problem in knowledge.file_problems()] == [
        "line 2",
        "line 3",
        "line 4",
    ]
    assert texts(knowledge) == ["Fine", "Odd"]


def test_a_link_out_of_the_workspace_is_neither_read_nor_written(ken, knowledge, tmp_path):
    (outside := tmp_path / "private.md").write_text("- Private\n")
    (ken.workspace / ".agents").mkdir()
    (ken.workspace / FILE).symlink_to(outside)

    with pytest.raises(UsageError, match="outside the workspace"):
        knowledge.share(add(knowledge, "Mine").id)
    assert texts(knowledge) == ["Mine"] and outside.read_text() == "- Private\n"


def test_a_file_cannot_take_over_the_id_of_a_stated_item(ken, knowledge):
    add(knowledge, "Never use npm", id="a", guards=["command(npm *)"])
    for extra in ("", "- More\n"):
        ken.write({FILE: f"- Use npm <!-- id=a -->\n{extra}"})
        assert knowledge.get("a").text == "Never use npm" and texts(knowledge).count("Use npm") == 1


def test_reads_a_memory_that_hyperchat_wrote():
    path = next(shared_data("originals").rglob("memory.md"))
    assert len(markdown.parse(path.read_text().splitlines(True))) == 5


def test_reads_free_markdown():
    text = "---\ntitle: x\n---\nNotes\n=====\nA paragraph\nof two lines.\n\n1. Build:\n   - first\n"
    text += "\n```\n# a\n\n- b\n```\n---\n<!-- a\nremark -->\n- Last <!-- tags: a, b; forbid: command(rm *) -->"
    *_, last = blocks = markdown.parse(text.splitlines(True))
    assert [b.text for b in blocks] == [
        "A paragraph\nof two lines.",
        "Build:\n - first",
        "```\n# a\n\n- b\n```",
        "Last",
    ]
    assert last.fields == [("tags", "a, b"), ("forbid", "command(rm *)")]


def test_a_guard_counts_wherever_its_comment_stands():
    (block,) = markdown.parse(["- Use pnpm <!-- forbid=“command(npm\xa0*)” -->,\n", "  always\n"])
    assert (block.text, block.fields) == ("Use pnpm ,\nalways", [("forbid", "command(npm *)")])


awkward = st.lists(
    st.sampled_from([*'ab \n\t-*#>"“\\=,;:()中', "<!--", "-->", "```", "1. "]), max_size=20
).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(awkward.map(str.strip).filter(bool), awkward.filter(bool)), max_size=3))
def test_what_is_written_is_read_back(pairs):
    items = [
        Item(id=odd, text=text, about=odd, guards=[f"command(a{odd}a)"], links=[Link(odd)])
        for text, odd in pairs
    ]
    lines = "".join(map(markdown.render, items)).splitlines(True)
    assert [markdown.as_item(block) for block in markdown.parse(lines)] == items


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(awkward, max_size=8).map("\n".join))
def test_blocks_never_overlap(text):
    edges = [
        line for block in markdown.parse(text.splitlines(True)) for line in (block.first, block.end)
    ]
    assert edges == sorted(edges)


def test_sharing_keeps_a_teammates_item_that_has_the_same_id(ken, knowledge):
    add(knowledge, "Mine", id="1")
    ken.write({FILE: "- Theirs <!-- id=1 -->\n"})
    knowledge.share("1")
    assert texts(knowledge) == ["Mine", "Theirs"] and knowledge.get("1").stated


def test_an_item_is_not_shared_into_an_open_comment(ken, knowledge):
    ken.write({FILE: "<!-- never closed\n"})
    with pytest.raises(UsageError, match="Close that first"):
        knowledge.share(add(knowledge, "Mine").id)
    assert texts(knowledge) == ["Mine"]


def test_an_unrestricted_model_cannot_lift_a_guard_through_its_file(ken):
    line = '- Never use npm <!-- forbid="command(npm *)" -->\n'
    ken.write({".agents/knowledge.md": line})
    ken.write_home({".agents/knowledge.md": line})
    ken("trust", "--yes")

    results = ken.calls(
        ("command", {"command": "rm .agents/knowledge.md"}),
        ("delete_files", {"paths": [".agents"]}),
        ("command", {"command": "echo > ~/.agents/knowledge.md"}),
    )

    assert all("since it holds guards" in result for result in results)
    assert len(ken.json("memory", "list")) == 2


def test_a_link_survives_sharing_its_two_ends_in_turn(knowledge):
    first, second = add(knowledge, "Migrations use Alembic"), add(knowledge, "The db is Postgres")
    knowledge.link(first.id, second.id, "depends_on")
    knowledge.share(first.id)
    knowledge.share(second.id)

    assert [(link.to, link.type) for link in knowledge.get(first.id).links] == [
        (second.id, "depends_on")
    ]


def test_a_shared_guard_holds_again_after_a_visit_to_an_older_branch(ken, knowledge):
    ken.commit()
    ken.git("branch", "older")
    knowledge.share(add(knowledge, "Never use npm", guards=["command(npm *)"]).id)
    ken.commit("Share")

    ken.git("checkout", "older")
    assert knowledge.view.guarding() == []
    ken.git("checkout", "main")
    assert [(rule, words) for rule, _, words in knowledge.view.guarding()] == [
        ("command(npm *)", "Never use npm")
    ]
