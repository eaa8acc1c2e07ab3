import pytest

from kenning.protocol.errors import KenError
from kenning.workspace import git_history
from kenning.workspace.git_history import UncommittedFile


def test_changes_diffs_and_log_of_a_workspace_inside_a_repository(ken):
    odd = 'app/-a "b" 中*.txt'
    ken.write({odd: "one\n", "app/gone.txt": "x\n", "other.txt": "x\n", ".gitignore": "*.log\n"})
    ken.commit("First")
    ken.write({odd: "one\n-- two\n", "app/picture.bin": b"\0\1", "other.txt": "y\n"})
    ken.commit("Second\n\nWith a body.")
    ken.write({"other.txt": "z\n"})
    ken.commit("Elsewhere")
    ken.write({odd: "1\n-- two\n", "app/new/file.txt": "new\n", "app/中.log": "", "other.txt": ""})
    ken.git("rm", "-q", "app/gone.txt")
    root, name = ken.workspace / "app", odd.removeprefix("app/")

    assert set(git_history.changes(root).files) == {
        UncommittedFile(name, "modified", False),
        UncommittedFile("gone.txt", "deleted", True),
        UncommittedFile("new/file.txt", "untracked", False),
    }
    assert git_history.ignored(root, [name, "中.log", "new"]) & {name, "中.log", "new"} == {
        "中.log"
    }
    paths = (name, "gone.txt", "new/file.txt", "中.log")
    diffs = [git_history.uncommitted_diff(root, path) for path in paths]
    assert [(diff.added, diff.removed) for diff in diffs] == [(1, 1), (0, 1), (1, 0), (0, 0)]

    second, first = git_history.log(root)
    detail = git_history.commit_detail(root, second.id)
    assert (first.subject, detail.body) == ("First", "With a body.")
    assert [(diff.path, diff.added) for diff in detail.diffs] == [(name, 1), ("picture.bin", 0)]
    assert len(git_history.commit_detail(root, first.id).diffs) == 2
    assert git_history.commit_detail(root, "abcdef") is None


def test_no_repository_and_no_commit(ken):
    assert not git_history.changes(ken.workspace).is_repository
    ken.git("init", "-q")
    ken.write({"a.txt": "a\n"})
    assert git_history.log(ken.workspace) == []
    assert git_history.uncommitted_diff(ken.workspace, "a.txt").added == 1
    ken.write({".git/index": "damaged"})
    with pytest.raises(KenError, match="git status"):
        git_history.changes(ken.workspace)


def test_a_repositorys_config_runs_no_program(ken):
    ken.write({"a.txt": "one\n", ".gitattributes": "*.txt diff=own filter=own\n"})
    ken.commit()
    ran = ken.home / "ran"
    for key in (
        *("diff.external", "diff.own.command", "diff.own.textconv"),
        *("filter.own.clean", "filter.own.process", "core.fsmonitor", "core.pager"),
    ):
        ken.git("config", key, f"touch {ran}; cat")
    ken.git("config", "filter.own.required", "true")
    ken.write({"a.txt": "two\n"})
    assert git_history.changes(ken.workspace).files == [UncommittedFile("a.txt", "modified", False)]
    assert "+two" in git_history.uncommitted_diff(ken.workspace, "a.txt").diff
    assert git_history.commit_detail(ken.workspace, git_history.log(ken.workspace)[0].id).diffs
    assert not ran.exists()
