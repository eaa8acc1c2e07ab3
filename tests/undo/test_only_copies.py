"""Undo never removes the only copy of anything, and brings back what git ignores or is large."""

import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.ken import wait_for
from tests.support.scripted import call, say
from tests.undo.helpers import picture, put, sh

LARGE = random.Random(0).randbytes(1_200_000)


@pytest.fixture
def project(ken):
    ken.write_home({".agents/config.json": {"checkpoints": {"max_file_mb": 1}}})
    ken.write({".gitignore": "uploads/\n*.db\n.env\nnode_modules/\n", "api/code.py": "1"})
    ken.commit()
    ken.write(
        {"uploads/a/photo": "photo", "uploads/film": LARGE, "dev.db": "rows", "big.db": LARGE[::-1]}
    )
    ken.write({"api/.env": "A=1", "api/big.db": LARGE[1:], "api/node_modules/m/i.js": "m"})
    ken.git("init", cwd=ken.workspace / "api")


def turn(ken, *steps, flags=()):
    """Returns the event that started it."""
    ken.model.script(*steps, say("Done."))
    events = ken.events("go", "--mode", "unrestricted", *flags)
    return next(event for event in events if event["type"] == "turn_started")


def undo(ken, status=0):
    return ken.json("undo", "--yes", status=status)


def paths(files):
    return [file["path"] for file in files]


def store(ken):
    [file] = ken.data.glob("checkpoints/*.db")
    return closing(sqlite3.connect(file, isolation_level=None))


@pytest.mark.parametrize(
    "step",
    [
        sh("mkdir media && mv uploads/* media/"),
        sh("gzip dev.db"),
        sh("rm -rf uploads big.db"),
        sh("git clean -fdx -e api"),
        sh("mv api server"),
        sh("mv api a; mv a b; mv big.db b/c"),
        sh("tac big.db > t && mv t big.db"),
        call("delete_files", paths=["uploads", "big.db"]),
    ],
)
def test_everything_comes_back(ken, project, step):
    before = picture(ken.workspace)
    turn(ken, step)
    after = picture(ken.workspace)
    for action, expected in (("undo", before), ("redo", after), ("undo", before)):
        ken(action, "--yes")
        assert picture(ken.workspace) == expected
    assert (ken.workspace / "api/.git/HEAD").exists()


def test_a_large_file_that_was_compressed_comes_back(ken, project):
    turn(ken, sh("gzip big.db"))
    undo(ken, status=None)
    assert ken.read("big.db") == LARGE[::-1]


@pytest.mark.parametrize("source", ["~/only", "node_modules/m/i.js"])
def test_a_file_that_was_moved_in_stays(ken, project, source):
    ken.write_home({"only": "m"})
    ken.write({"node_modules/m/i.js": "only here"})
    turn(ken, sh(f"mv {source} came; echo x > made"))
    assert "came" in paths(undo(ken, status=1)["not_covered"])
    assert ken.read("came") == (b"m" if source == "~/only" else b"only here")
    assert not (ken.workspace / "made").exists()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("echo > uploads/film", "uploads/film"),
        ("rm -rf api/.git", "api/.git"),
        ("rm -rf uploads/many", "uploads/"),
        ("rm -rf uploads", "uploads"),
    ],
)
def test_a_loss_is_named_as_one(ken, project, command, name):
    if "rm -rf uploads" in command:
        ken.write({f"uploads/many/{number}": "" for number in range(20_001)})
    turn(ken, sh(command))
    left = undo(ken, status=1)["not_covered"]
    assert [file["path"] for file in left if "LOST" in file["reason"]] == [name]


def test_an_ignored_file_that_has_moved_on_does_not_hold_up_the_rest(ken, project):
    turn(ken, sh("echo 2 | tee dev.db api/code.py"))
    ken.write({"dev.db": "newer rows"})
    assert undo(ken)["applied"]
    assert (ken.read("dev.db"), ken.read("api/code.py")) == (b"newer rows", b"1")


@pytest.mark.parametrize("seed", range(4))
def test_no_byte_is_lost_to_any_mix_of_moves_and_deletions(ken, project, seed):
    choose = random.Random(seed).choice
    contents = {content for _, content in picture(ken.workspace).values()}
    for number in range(5):
        names = sorted(
            name for name in picture(ken.workspace) if "/" not in name and name[0] != "."
        )
        names = [name for name in names if name != "api"] + ["uploads/film", "api/big.db"]
        forms = ["mv {} n{n}", "gzip -r {}", "rm -r {}", "mkdir d{n}; mv {} d{n}", "mv api s{n}"]
        steps = [sh(choose(forms).format(choose(names), n=f"{number}{n}")) for n in "abc"]
        turn(ken, *steps, put(f"f{number}", ""))
        undo(ken, status=None)
        assert contents <= {content for _, content in picture(ken.workspace).values()}


def test_undo_takes_the_later_turn_after_the_clock_went_back(ken):
    turn(ken, put("first", "1"))
    with store(ken) as db:  # as a clock that was an hour ahead would have dated it
        db.execute("UPDATE turns SET changed_at = ?", (time.time() + 3600,))
    turn(ken, put("second", "2"))
    assert paths(undo(ken)["files"]) == ["second"]


def test_a_fork_can_be_rewound_after_its_original_is_deleted(ken):
    started = turn(ken, put("f", "1"))
    fork = ken.json("session", "fork", started["session_id"])["id"]
    ken("session", "delete", started["session_id"], "--yes")
    ken("session", "rewind", fork, started["turn"], "--yes")
    assert not (ken.workspace / "f").exists()


def test_a_kill_during_undo_leaves_whole_files_and_the_next_undo_finishes(ken):
    ken.write({f"f{number:04}": "old" * 3000 for number in range(1500)})
    before = picture(ken.workspace)
    turn(ken, sh("for f in f*; do echo new > $f; done"))
    undoing = ken.start("undo", "--yes")
    wait_for(lambda: ken.read("f0000") != b"new\n")
    undoing.send_signal(signal.SIGKILL)
    undoing.communicate()
    left = picture(ken.workspace)
    assert left.keys() == before.keys()
    assert {content for _, content in left.values()} <= {b"old" * 3000, b"new\n"}
    ken("undo", "--yes", status=None)  # on a fast machine, the first may have finished
    assert picture(ken.workspace) == before


def test_deleting_a_session_keeps_the_picture_of_the_workspace(ken):
    ken.write({"src/a": "1"})
    ken("session", "delete", turn(ken, sh("echo 2 > b"))["session_id"], "--yes")
    with store(ken) as db:
        known = [path for (path,) in db.execute("SELECT path FROM folders")]
    assert bytes(ken.workspace / "src") in known
