import json

import pexpect
import pytest

from kenning.protocol.knowledge import Origin
from tests.memory.helpers import add, texts
from tests.support.ken import KEN


def test_the_newer_replaces_the_older_which_stays_in_the_history(ken):
    old = ken.json("memory", "add", "Tests use nose", "--tag", "tooling")
    assert (old["scope"], old["tags"]) == ("project", ["tooling"])
    new = ken.json("memory", "add", "Tests use pytest", "--replaces", old["id"])
    ken("memory", "edit", new["id"], "Tests use pytest -q")

    assert [item["text"] for item in ken.json("memory", "list")] == ["Tests use pytest -q"]
    history = ken.json("memory", "show", new["id"])["history"]
    assert [item["text"] for item in history] == ["Tests use pytest", "Tests use nose"]
    ken("memory", "forget", new["id"])
    assert ken.json("memory", "list", "--all") == []


def test_search_answers_each_line_of_stdin_with_one_line(ken, knowledge):
    for text in ("Always use pnpm", "The database is PostgreSQL", "Releases go out on Tuesdays"):
        add(knowledge, text)

    done = ken(
        "memory",
        "search",
        "-",
        "--limit",
        "1",
        "--json",
        input='pnpm always\n\nwhich SQL server?\n"(\n',
    )

    found = [[item["text"] for item in json.loads(line)] for line in done.stdout.splitlines()]
    assert (
        found[:3] == [["Always use pnpm"], [], ["The database is PostgreSQL"]] and len(found) == 4
    )


def test_without_the_model_words_are_searched_and_it_says_so(ken, knowledge, tmp_path):
    add(knowledge, "Always use pnpm")
    env = {"KEN_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}

    done = ken("memory", "search", "pnpm", env=env)

    assert "Always use pnpm" in done.stdout and "by words only" in done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "add x",
        "edit a x",
        "forget a",
        "link b a supersedes",
        "share a",
        "review b --confirm",
        "tags delete team",
        "import -",
    ],
)
def test_a_models_command_cannot_change_what_is_stated(ken, knowledge, words):
    add(knowledge, "Use pnpm", id="a", guards=["command(npm *)"])
    add(knowledge, "Use npm", id="b", stated=False)
    before = knowledge.page()

    done = ken("memory", *words.split(), env={"KEN_SESSION": "1"}, status=2)

    assert "KEN_SESSION" in done.stderr and knowledge.page() == before


def test_review_takes_one_key_an_item(ken, knowledge):
    for text in ("Skipped", "Wrong", "Right"):
        add(knowledge, text, stated=False, origin=Origin("model"))

    child = pexpect.spawn(KEN, ["memory", "review"], cwd=ken.workspace, env=ken.env, timeout=60)
    for key in "yns":
        child.expect(r"\[q\] quit")
        assert child.waitnoecho(60)
        child.send(key)
    child.expect(pexpect.EOF)

    assert texts(knowledge) == ["Right", "Skipped"]
    assert [item.text for item in knowledge.review_queue().items] == ["Skipped"]


def test_the_embedding_runtime_starts_no_telemetry(ken, knowledge):
    add(knowledge, "The database is PostgreSQL")

    assert ken.json("memory", "search", "which SQL server?")  # found by meaning alone
    assert not list(ken.home.rglob(".onnxruntime"))


def test_an_observation_that_is_given_a_guard_or_a_wider_scope_becomes_the_users_word(
    ken, knowledge
):
    guarded, widened = (add(knowledge, text, stated=False).id for text in ("No npm", "Be brief"))
    ken("memory", "edit", guarded, "--forbid", "command(npm *)")
    ken("memory", "edit", widened, "--scope", "user")
    assert knowledge.get(guarded).guards == ["command(npm *)"] and knowledge.get(guarded).stated
    assert knowledge.get(widened).scope == "user" and knowledge.get(widened).stated
