import os
import signal
import subprocess
import sys

import pexpect
import pytest

from kenning.workspace.creation_time import folder_mark
from tests.support.ken import KEN, needs, needs_program, wait_for
from tests.support.scripted import call, say
from tests.undo.helpers import edit, picture, put, sh

FREE = ("--mode", "unrestricted")


def turn(ken, *steps, text="go", flags=()):
    ken.model.script(*steps, say("Done."))
    return ken(text, *FREE, *flags)


@pytest.mark.parametrize("place", ["repository", "no repository", "empty .git above"])
def test_what_a_command_changed_comes_back(ken, place):
    ken.write({"f": "a\n", "g": "kept\n"})
    if place == "repository":
        ken.commit()
    elif place == "empty .git above":
        (ken.workspace.parent / ".git").mkdir()
    before = picture(ken.workspace)
    turn(ken, sh("sed -i s/a/b/ f; rm g"))
    after = picture(ken.workspace)

    shown = ken("undo", "--yes").stdout
    assert picture(ken.workspace) == before != after
    assert "while a command ran" in shown and "create  g" in shown
    ken("redo", "--yes")
    assert picture(ken.workspace) == after


def test_a_sandboxed_command_that_breaks_a_stated_guard_is_reported_and_undone(ken, model):
    needs_program("bwrap")
    ken.write({"f": "a\n", "change.sh": "mkdir db; echo x > db/1.sql; rm f"})
    ken.commit()
    ken("memory", "add", "Leave SQL files to me", "--forbid", "edit(**/*.sql)")
    before = picture(ken.workspace)
    model.script(sh("sh change.sh"), say("Done."))
    events = ken.events("go", "--mode", "auto")
    (changed,) = [event for event in events if event["type"] == "files_changed"]
    assert (changed["paths"], changed["not_covered"]) == (["db/1.sql", "f"], [])
    assert "Leave SQL files to me" in model.requests[-1].results[-1]
    ken("undo", "--yes")
    assert picture(ken.workspace) == before


def test_later_work_stays_and_the_model_is_told_once(ken, model):
    ken.write({"f": "one\ntwo\nthree\n"})
    turn(ken, edit("f", "one", "ONE"), text="shout")
    ken.write({"f": "ONE\nmine\nthree\n", "notes": "mine too\n"})
    assert "later edits stay" in ken("undo", "--yes").stdout
    assert (ken.read("f"), ken.read("notes")) == (b"one\nmine\nthree\n", b"mine too\n")

    turn(ken, flags=["--continue"])
    turn(ken, flags=["--continue"])
    assert 'undid the file changes of the turn "shout": f.' in model.requests[-2].text
    assert model.requests[-1].text.count("<undo>") == 1
    assert model.requests[-1].extends(model.requests[0])


def test_a_conflict_overwrites_nothing(ken):
    ken.write({"f.txt": "one\n"})
    turn(ken, edit("f.txt", "one", "ONE"), put("new", "x"))
    ken.write({"f.txt": "ONE, and mine\n"})
    before = picture(ken.workspace)
    done = ken("undo", "--yes", status=1)
    assert "conflict in f.txt" in done.stdout and "--keep-conflicts" in done.stderr
    assert picture(ken.workspace) == before

    assert "not among the changes" in ken("undo", "--yes", "--keep", "f.tx", status=2).stderr
    ken("undo", "--yes", "--keep-conflicts")
    assert picture(ken.workspace) == {"f.txt": before["f.txt"]}


def test_it_shows_the_plan_and_asks_first(ken):
    assert "Nothing to undo" in ken("undo", status=1).stderr
    turn(ken, put("new", "text\n"), text="add it")
    refused = ken("undo", status=2)
    assert "-text" in refused.stdout and "--yes" in refused.stderr
    assert ken.json("undo", "--dry-run")["files"] == [
        {"path": "new", "action": "delete", "certain": True}
    ]
    assert "may not undo" in ken("undo", "--yes", env={"KEN_SESSION": "1"}, status=2).stderr
    for answer, stays in (("n", True), ("y", False)):
        child = pexpect.spawn(KEN, ["undo"], cwd=ken.workspace, env=ken.env, timeout=120)
        child.expect_exact('Undo "add it"? [y/N]')
        child.sendline(answer)
        child.expect(pexpect.EOF)
        assert (ken.workspace / "new").exists() == stays


def test_a_huge_file_is_never_read_and_its_loss_is_named(ken):
    ken.write({"f": "a\n"})
    with (ken.workspace / "huge.bin").open("wb") as file:
        file.truncate(20 * 10**9)
    assert "Undo does not cover: huge.bin" in turn(ken, sh("rm huge.bin f")).stderr
    assert "but not huge.bin" in ken("undo", "--yes", status=1).stdout
    assert ken.read("f") == b"a\n"


def test_a_large_file_that_was_only_moved_counts_as_covered(ken):
    ken.write_home({".agents/config.json": {"checkpoints": {"max_file_mb": 1}}})
    ken.write({"film": bytes(2_000_000)})
    assert "does not cover" not in turn(ken, sh("mkdir media && mv film media")).stderr
    ken("undo", "--yes")
    assert ken.read("film") == bytes(2_000_000) and not (ken.workspace / "media").exists()


@pytest.mark.parametrize(
    "step", [sh("rm -rf api"), sh("git clean -ffdx"), call("delete_files", paths=["api"])]
)
def test_auto_mode_deletes_no_nested_repository_unasked(ken, model, step):
    needs_program("bwrap")
    ken.write({".gitignore": "api/\n"})
    ken.commit()
    ken.write({"api/code.py": "1"})
    ken.git("init", cwd=ken.workspace / "api")
    model.script(step, say("Done."))
    ken.start("go", "--mode", "auto").communicate()
    assert model.requests and (ken.workspace / "api/.git/HEAD").exists()


def test_a_killed_command_can_be_undone_and_later_edits_are_not_claimed(ken, model):
    ken.write({"f": "a\n", "g": "g\n", "h": "h\n"})
    model.script(sh("rm g; sed -i s/a/b/ f; sleep 600"))
    process = ken.start("go", *FREE)
    try:
        wait_for(lambda: ken.read("f") == b"b\n")
        assert "still running" in ken("undo", "--yes", status=1).stderr
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    (witness,) = (ken.data / "checkpoints/processes").iterdir()
    died = wait_for(lambda: witness.stat().st_size and witness.stat().st_mtime_ns)
    wait_for(lambda: ken.write({"h": "mine\n"}) or (ken.workspace / "h").stat().st_ctime_ns > died)

    assert "h: changed after Kenning was killed" in ken("undo", "--yes").stdout
    assert [ken.read(name) for name in "fgh"] == [b"a\n", b"g\n", b"mine\n"]


def test_a_session_is_rewound_from_the_command_line(ken, model):
    turn(ken, put("a", "1"), text="first")
    turn(ken, put("b", "2"), text="second", flags=["--continue"])
    session_id = ken.json("session", "list")[0]["id"]
    second = ken.json("session", "rewind", session_id)[1]
    ken("session", "rewind", session_id, second["turn"], "--yes")
    assert list(picture(ken.workspace)) == ["a"]
    turn(ken, text="third", flags=["--continue"])
    assert "first" in model.requests[-1].text and "second" not in model.requests[-1].text


def test_a_turn_that_only_reads_loads_and_stores_no_checkpoint(ken, model):
    ken.write({"f": "a\n"})
    model.script(call("read_files", paths=["f"]), sh("ls | wc -l"), say("Done."))
    command = [sys.executable, "-X", "importtime", "-m", "kenning", "look"]
    done = subprocess.run(
        command, cwd=ken.workspace, env=ken.env, input="", capture_output=True, text=True
    )
    assert done.stdout == "Done.\n" and "kenning.features.undo.feature" in done.stderr
    assert "undo.checkpoints" not in done.stderr
    assert not list(ken.data.glob("checkpoints/*.db"))


def test_checkpoints_follow_a_workspace_that_is_moved(ken):
    needs(folder_mark(ken.workspace), "a file system that records times of birth")
    ken.write({"src/a": "old", "b": "b"})
    before = picture(ken.workspace)
    ken.calls(("command", {"command": "echo new > src/a; rm b; touch c"}))
    after = picture(ken.workspace)
    moved = ken.workspace.rename(ken.workspace.with_name("moved"))
    ken.workspace.mkdir()
    ken("undo", "--yes", cwd=moved)
    assert (picture(moved), picture(ken.workspace)) == (before, {})
    assert "Nothing to undo" in ken("undo", "--yes", status=1).stderr
    moved.rename(ken.workspace)
    ken("redo", "--yes")
    assert picture(ken.workspace) == after


def test_the_copy_of_a_large_file_follows_a_workspace_that_is_moved(ken):
    needs(folder_mark(ken.workspace), "a file system that records times of birth")
    ken.write_home({".agents/config.json": {"checkpoints": {"max_file_mb": 1}}})
    ken.write({"film": bytes(2_000_000)})
    turn(ken, sh("rm film"))
    moved = ken.workspace.rename(ken.workspace.with_name("moved"))
    ken("undo", "--yes", cwd=moved)
    assert (moved / "film").read_bytes() == bytes(2_000_000)


def test_undo_works_inside_a_read_only_folder(ken):
    ken.write({"locked/a": "old"})
    (ken.workspace / "locked").chmod(0o555)
    before = picture(ken.workspace)
    command = "chmod u+w locked; echo new > locked/a; touch locked/b; chmod u-w locked"
    ken.calls(("command", {"command": command}))
    # Root is held to a folder's mode only without its capabilities.
    as_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-all"]
    subprocess.run([*as_user, KEN, "undo", "--yes"], cwd=ken.workspace, env=ken.env, check=True)
    assert picture(ken.workspace) == before
