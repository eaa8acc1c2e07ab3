"""A few of the kills of `python -m bench.faults`, and some at fixed points."""

import pytest

from tests.faults import killing_git, killing_learning, killing_undo
from tests.faults.aiming import check_git, kill_at
from tests.memory.helpers import extracts, run_and_extract
from tests.support.ken import needs_program
from tests.support.scripted import call, say


@pytest.fixture(autouse=True)
def _sandbox():
    needs_program("bwrap")


@pytest.mark.parametrize("kind", [killing_undo, killing_git, killing_learning])
def test_kill_9_at_random_points(ken, model, kind):
    kind.prepare(ken)
    assert any([kind.kill_once(ken, model, seed) for seed in range(3)])  # noqa: C419 - every seed runs


@pytest.mark.parametrize("at", [("_put", 3), ("_switch", 1), ("mark_undone", 1)], ids=str)
def test_an_undo_that_was_killed_is_finished_by_the_next(ken, model, at):
    killing_undo.prepare(ken)
    killing_undo.kill_once(ken, model, 0, at)


def test_what_the_user_does_after_a_killed_undo_stays(ken):
    ken.write({"a": "1\n2\n3\n4\n5\n"})
    ken.commit()
    ken.calls(("command", {"command": "sed -i s/1/one/ a && git commit -qam Theirs"}))
    kill_at(ken, "_put", 1, "undo", "--yes")
    ken.write({"a": "one\n2\n3\n4\nfive\n"})
    ken.git("commit", "-qam", "Mine")
    assert "have changed since" in ken("undo", "--yes", status=1).stdout
    assert ken.read("a") == b"1\n2\n3\n4\nfive\n" and "Mine" in ken.git("log", "-1")
    ken("redo", "--yes", status=None)
    assert ken.read("a") == b"one\n2\n3\n4\nfive\n"


def test_a_kill_under_gits_locks_frees_them(ken, model):
    killing_git.prepare(ken)
    model.script(call("command", command="git switch -qc new && git commit -qm x --allow-empty"))
    kill_at(ken, "_is_as_before", 1, "go", "--mode", "auto")
    check_git(ken)
    assert ken.git("branch") == "* main\n"


def test_no_rule_is_learned_without_a_word(ken, model):
    killing_learning.prepare(ken)
    extracts(model, {"quote": "Always use tabs."})
    model.script(say("Noted."))
    kill_at(ken, "keep_unannounced", 1, "Always use tabs.")
    run_and_extract(ken, "go on")
    model.script(say("Done."))
    events = ken.events("go on", env={"KEN_LEARNING": "off"})
    assert [event["text"] for event in events if event["type"] == "learned"] == ["Always use tabs."]
