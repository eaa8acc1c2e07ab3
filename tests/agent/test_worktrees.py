"""Work in git worktrees, through the real `ken`."""

from pathlib import Path

import pytest

from tests.support.ken import needs_program, wait_for
from tests.support.scripted import call, say

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def _repository(ken):
    ken.write({"a.txt": LINES, ".gitignore": ".env\n*.log\n"})
    ken.commit()


def edit(old, new):
    return call(
        "edit_files", files=[{"path": "a.txt", "old_string": f"{old}\n", "new_string": f"{new}\n"}]
    )


def write(path, content):
    return call("write_files", files=[{"path": path, "content": content}])


def work(ken, name, *steps, title="Do it"):
    ken.model.script(*steps, say("Done."))
    return ken("--mode", "auto", "--worktree", name, title)


def folder(ken, name):
    return next(Path(one["path"]) for one in ken.json("worktree", "list") if one["name"] == name)


def test_two_tasks_change_one_file_at_once_and_both_are_merged(ken):
    def answer(request):
        word = "first" if "Task one" in request.text else "second"
        if request.results:
            return say("Done.", pause_after=1)
        return edit("line 1", word)

    ken.model.otherwise = answer
    runs = [ken.start("--mode", "auto", "-w", name, f"Task {name}") for name in ("one", "two")]
    wait_for(lambda: len(ken.model.requests) == 4)
    assert "open in another process" in ken("worktree", "merge", "one", status=1).stderr
    ken.model.resume.set()
    assert all("ken worktree diff|merge" in run.communicate()[1] for run in runs)
    assert ken.read("a.txt").decode() == LINES and not ken.git("status", "--porcelain")

    assert "+first" in ken("worktree", "diff", "one").stdout
    ken("worktree", "merge", "one")
    for _ in range(2):  # the markers are never merged
        assert "conflicts in a.txt" in ken("worktree", "merge", "two", status=1).stdout
    assert b"second" not in ken.read("a.txt") and not ken.git("status", "--porcelain")

    ken.model.script(
        call("read_files", paths=["a.txt"]),
        write("a.txt", LINES.replace("line 1\n", "both\n")),
        say("Done."),
    )
    ken("--mode", "auto", "-w", "two", "--continue", "Resolve it")
    assert "<<<<<<<" in ken.model.requests[-1].text
    ken("worktree", "merge", "two")
    assert b"both" in ken.read("a.txt") and ken.json("worktree", "list") == []
    assert ken.git("log", "--first-parent", "--format=%s").splitlines()[:2] == [
        "Merge branch 'kenning/two'",
        "Task one",
    ]
    assert "kenning/" not in ken.git("branch")


def test_settings_and_knowledge_are_the_projects_and_the_sandbox_and_undo_the_worktrees(ken):
    needs_program("bwrap")
    ken.write({".agents/.env": "OTHER_KEY=hush-1234567\n", "CLAUDE.local.md": "MARK_LOCAL"})
    ken("memory", "add", "No curl", "--forbid", "command(curl *)")
    ken("permissions", "add", "deny", "edit(locked.txt)")
    theirs = ken.workspace
    ken.model.script(
        call("command", command="curl x"),
        write("locked.txt", "x"),
        write(str(theirs / "b.txt"), "x"),
        call(
            "command",
            command=f"python3 -c \"import os; os.system('touch {theirs}/c; wc {theirs}/.agents/.env')\"",
        ),
        call(
            "command",
            command="echo x > new.txt && git add . && git commit -qm Mine && git log -1 --format=%s",
        ),
        say("Done."),
    )
    ken("--mode", "auto", "-w", "w", "Do it", status=3)
    guarded, denied, outside, escaping, committed = ken.model.requests[-1].results
    assert "MARK_LOCAL" in ken.model.requests[0].system
    assert "No curl" in guarded and "denies it" in denied and "needs approval" in outside
    assert " 23 " not in escaping and "Mine" in committed
    assert not (theirs / "b.txt").exists() and not (theirs / "c").exists()

    assert "Nothing to undo" in ken("undo", "--yes", status=1).stderr
    ken("undo", "--yes", "--worktree", "w")
    assert not (folder(ken, "w") / "new.txt").exists() and "Mine" not in ken.git("log", "--all")


def test_only_a_worktree_that_holds_nothing_is_removed_unasked(ken):
    ken.model.script(say("Nothing to do."))
    ken("--worktree", "Look at it")
    assert ken.json("worktree", "list") == [] and "kenning/" not in ken.git("branch")

    ken.model.script(write("notes.log", "mine"), say("Done."))
    ken("--mode", "auto", "--worktree", "Take notes")
    [kept] = ken.json("worktree", "list")
    assert "still holds notes.log" in ken("worktree", "merge", kept["name"]).stdout

    work(ken, "w", edit("line 1", "changed"))
    there = "-C", folder(ken, "w")
    ken.git(*there, "commit", "--allow-empty", "-m", "Only on the branch")
    ken.git(*there, "checkout", "--detach", "HEAD~")
    ken("worktree", "discard", "w", status=2)
    said = ken("worktree", "discard", "w", "--yes").stdout
    ken.git(*said.split("`")[1].split()[1:])
    assert "changed" in ken.git("show", "kenning/w:a.txt")
    assert "Only on the branch" in ken.git("log", "kenning/w")


def test_a_merge_spares_the_users_own_changes_and_runs_no_hook(ken):
    ken.write(
        {
            ".git/hooks/pre-commit": "#!/bin/sh\ntouch ~/ran\n",
            ".env": "A=1\n",
            ".worktreeinclude": ".env\r\n",
        }
    )
    (ken.workspace / ".git/hooks/pre-commit").chmod(0o755)
    work(ken, "w", edit("line 1", "theirs"), write("pkg/__pycache__/x.pyc", "x"))
    assert (folder(ken, "w") / ".env").exists()
    ken.write({"a.txt": LINES + "mine\n"})
    assert "uncommitted changes in a.txt" in ken("worktree", "merge", "w", status=1).stderr
    assert ken.read("a.txt").decode() == LINES + "mine\n"
    ken.git("commit", "-qnam", "Mine")
    ken("worktree", "merge", "w")
    assert ken.read("a.txt").decode() == LINES.replace("line 1\n", "theirs\n") + "mine\n"
    assert not (ken.home / "ran").exists() and not (ken.workspace / "pkg").exists()

    ken.model.script(edit("line 2", "later"), say("Done."))
    ken("--mode", "auto", "-c", "Go on")  # still apart, though its worktree was removed
    assert b"later" not in ken.read("a.txt") and "mine" in (folder(ken, "w") / "a.txt").read_text()


def test_work_that_was_undone_can_be_redone_later(ken):
    ken.model.script(edit("line 1", "one"), say("Done."), say("Nothing."))
    ken("--mode", "auto", "--worktree", "Change it")
    [name] = [one["name"] for one in ken.json("worktree", "list")]
    ken("undo", "--yes", "--worktree", name)
    ken("--continue", "What is left?")
    ken("redo", "--yes", "--worktree", name)
    assert "one" in (folder(ken, name) / "a.txt").read_text()


def test_copies_of_large_files_go_with_their_worktree(ken):
    ken.write_home({".agents/config.json": {"checkpoints": {"max_file_mb": 1}}})
    ken.write({"film": bytes(2_000_000)})
    ken.commit()
    work(ken, "one", call("delete_files", paths=["film"]))
    assert list(ken.home.rglob("*.large/*"))
    ken("worktree", "merge", "one")
    assert not list(ken.home.rglob("*.large/*"))


def test_work_outlives_a_checkout_that_is_on_no_branch(ken):
    ken.model.script(call("delegate", task="Change it", worktree=True), edit("line 1", "one"))
    ken.model.otherwise = say("Done.")
    ken("--mode", "auto", "Have it done")
    [name] = [one["name"] for one in ken.json("worktree", "list")]
    ken.git("switch", "-q", "--detach", f"kenning/{name}")  # to try it out
    ken("--worktree", name, "Is that all?")
    assert "on no branch" in ken("worktree", "merge", name, status=1).stderr
    ken.git("switch", "-q", "main")
    ken.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
    assert "middle of a rebase" in ken("worktree", "merge", name, status=1).stderr
    ken.git("rebase", "--abort")
    ken("worktree", "merge", name)
    assert b"one" in ken.read("a.txt")


def test_a_fixture_in_a_folder_named_node_modules_is_merged(ken):
    work(ken, "w", write(fixture := "test/node_modules/a/index.js", "1"))
    ken("worktree", "merge", "w")
    assert ken.read(fixture) == b"1"


def test_markers_are_not_merged_into_another_branch_but_can_be_removed(ken):
    ken.write({"old.txt": "x\n>>>>>>> main\n"})
    ken.commit("A slip")
    work(ken, "w", edit("line 1", "theirs"), call("delete_files", paths=["old.txt"]))
    ken.write({"a.txt": LINES.replace("line 1\n", "mine\n")})
    ken.commit("Mine")
    assert "conflicts in a.txt." in ken("worktree", "merge", "w", status=1).stdout
    ken.git("switch", "-qc", "other")
    assert "conflicts in a.txt." in ken("worktree", "merge", "w", status=1).stdout


def test_only_ignored_files_are_copied_in_and_never_kennings_keys(ken):
    ken.write({".env": "A=1", ".agents/.env": "B=2", "local.cfg": "C=3", "certs/a/b": "D"})
    ken.write({".worktreeinclude": ".env\nlocal.cfg\ncerts/\n", ".git/info/exclude": "certs\n"})
    assert "would commit them: local.cfg" in work(ken, "w", edit("line 1", "one")).stderr
    there = [(folder(ken, "w") / name).exists() for name in (".env", "certs/a/b", ".agents/.env")]
    assert there == [True, True, False]
    assert ken("worktree", "merge", "w").stdout.endswith("1 file.\n")


def test_ken_in_a_worktrees_folder_has_the_projects_settings(ken):
    work(ken, "w", edit("line 1", "one"))
    ken("permissions", "add", "allow", "edit(a.txt)")
    ken.model.script(edit("line 2", "two"), say("Done."))
    ken("Go on", cwd=folder(ken, "w"))
    assert "two" in (folder(ken, "w") / "a.txt").read_text()


def test_a_delegate_works_on_a_branch_that_its_parent_can_merge(ken):
    needs_program("bwrap")

    def merge(request):
        assert ken.read("a.txt").decode() == LINES
        return call(
            "command", command=f"git merge {request.results[-1].split('branch ')[1].split('.')[0]}"
        )

    delegate = call("delegate", task="Change it", worktree=True)
    ken.model.script(
        delegate,
        edit("line 1", "one"),
        say("Changed."),
        merge,
        delegate,
        edit("line 2", "two"),
        say("Changed."),
        say("Done."),
    )
    ken("--mode", "auto", "Have it done")
    assert b"one" in ken.read("a.txt") and b"two" not in ken.read("a.txt")
    [left] = ken.json("worktree", "list")
    assert (left["files"], left["title"]) == (1, "Have it done")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("-w", "../x", "Hi there"), "cannot name"), (("worktree", "merge", "no"), "no worktree")],
)
def test_a_bad_name_is_explained(ken, arguments, cause):
    assert cause in ken(*arguments, status=2).stderr


def test_undo_in_a_worktree_never_points_at_the_users_checkout(ken):
    work(ken, "one", edit("line 1", "one"))
    ken.model.script(edit("line 2", "two"), say("Done."))
    ken("--mode", "auto", "Change it here")
    ken("--worktree", "one", "/undo --yes")
    assert b"two" in ken.read("a.txt") and (folder(ken, "one") / "a.txt").read_text() == LINES
    ken("redo", "--yes", "--worktree", "one")
    assert "`ken redo --worktree one`" in ken("undo", "--yes", "--worktree", "one").stderr
