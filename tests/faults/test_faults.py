import os
import shlex
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from kenning.store import database
from tests.faults import killing
from tests.support.ken import KEN, needs_program
from tests.support.scripted import call, say


@pytest.mark.parametrize("seeds", [range(4), range(4, 8)])
def test_kill_9_at_random_points(ken, model, seeds):
    needs_program("bwrap")
    killing.prepare(ken)
    assert any([killing.kill_once(ken, model, seed) for seed in seeds])  # noqa: C419 - every seed runs


def test_eight_processes_share_one_new_database(ken, model):
    def step(request):
        done = len(request.results)
        return call("list_files", depth=done + 1) if done < 10 else say("Done.")

    model.otherwise = step
    processes = [ken.start(f"task {number}") for number in range(8)]
    assert [process.communicate()[0] for process in processes] == ["Done.\n"] * 8
    assert [session["messages"] for session in ken.json("session", "list")] == [12] * 8


def confined(ken, mounts, script):
    """Runs a shell script with some folders remounted, as even root cannot write past that."""
    needs_program("bwrap")
    argv = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        *map(str, mounts),
        "sh",
        "-c",
        f'ken() {{ {shlex.quote(KEN)} "$@"; }}; {script}',
    ]
    done = subprocess.run(
        argv,
        cwd=ken.workspace,
        env=ken.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr and "bug in Kenning" not in done.stderr, done.stderr
    return done


def test_a_full_disk_is_explained_and_loses_nothing(ken, model):
    model.otherwise = say("Saved.")
    script = f"ken first; cat /dev/zero > {ken.data}/filler; ken -c second; echo $?; rm {ken.data}/filler; ken -c third"
    done = confined(ken, ["--size", 8_000_000, "--tmpfs", ken.data], script)
    assert done.stdout == "Saved.\n1\nSaved.\n" and "space" in done.stderr.partition("ken: ")[2]
    assert "first" in model.requests[-1].text


def test_a_write_to_a_full_disk_leaves_the_file_as_it_was(ken, model):
    model.script(
        call("read_files", paths=["a"]),
        call("write_files", files=[{"path": "a", "content": "x" * 90_000}]),
        say("Full."),
    )
    mounts = ["--size", 40_000, "--tmpfs", ken.workspace, "--chdir", ken.workspace]
    done = confined(ken, mounts, "echo precious > a; ken --mode unrestricted go; cat a; ls -A")
    assert (
        done.stdout == "Full.\nprecious\na\n" and "No space left" in model.requests[-1].results[1]
    )


@pytest.mark.parametrize("used_before", [False, True])
def test_a_read_only_data_folder(ken, model, used_before):
    model.otherwise = say("Hi.")
    if used_before:
        ken("hi")
    done = confined(ken, ["--ro-bind", ken.home, ken.home], "ken hi")
    assert done.returncode == 1 and "writable" in done.stderr and str(ken.data) in done.stderr


@pytest.mark.parametrize("start", [0, 100, 4096])
def test_a_damaged_database_is_named_and_left_alone(ken, model, start):
    model.otherwise = say("Hi.")
    ken("hi")
    path = ken.data / "kenning.db"
    damaged = path.read_bytes()[:start].ljust(path.stat().st_size, b"\xff")
    path.write_bytes(damaged)
    for arguments in (["hi"], ["session", "list"]):
        done = ken(*arguments, status=None)
        assert done.returncode and "damaged" in done.stderr and str(path) in done.stderr
    assert path.read_bytes() == damaged


def test_a_database_from_a_newer_release(ken):
    ken("session", "list")
    path = ken.data / "kenning.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    assert "Upgrade" in ken("hi", status=1).stderr and path.read_bytes() == before


def test_a_migration_backs_up_first_and_a_failed_one_changes_nothing(
    ken, model, tmp_path, monkeypatch
):
    model.script(say("Hi."))
    ken("keep me")
    scripts, path = (
        shutil.copytree(database.MIGRATIONS, tmp_path / "migrations"),
        ken.data / "kenning.db",
    )
    version = len(os.listdir(scripts))
    monkeypatch.setattr(database, "MIGRATIONS", scripts)

    def titles(db):
        with closing(db):
            return db.execute("SELECT title FROM sessions").fetchall()

    (scripts / "999_next.sql").write_text("UPDATE sessions SET title = 'new'; SELECT nonsense;")
    with pytest.raises(Exception, match="nonsense"):
        database.connect(path)
    assert titles(sqlite3.connect(path)) == [("keep me",)]
    (scripts / "999_next.sql").write_text("UPDATE sessions SET title = 'new';")
    assert titles(database.connect(path)) == [("new",)]
    assert titles(sqlite3.connect(f"{path}.v{version}.bak")) == [("keep me",)]


def test_a_workspace_deleted_mid_turn_is_not_made_again(ken, model):
    def delete_then_write(_):
        shutil.rmtree(ken.workspace)
        return call("write_files", files=[{"path": "a", "content": "a"}])

    model.script(delete_then_write, say("Never asked."))
    assert "no longer exists" in ken("go", "--mode", "auto", status=1).stderr
    assert not ken.workspace.exists()


def test_input_past_a_limit_is_refused_under_a_memory_cap(ken, model):
    def refusal(script):
        done = subprocess.run(
            ["sh", "-c", f"ulimit -v 1000000; {script}"],
            cwd=ken.workspace,
            env=ken.env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        return done.stderr

    assert "limit" in refusal("yes | ken summarise")
    assert "limit" in refusal("truncate -s 50G huge.png; ken look --attach huge.png </dev/null")
    assert "limit" in refusal("truncate -s 50G huge.jsonl; ken session import huge.jsonl")
    assert "limit" in refusal("truncate -s 50G AGENTS.md; ken hi </dev/null")
    assert "limit" in refusal(
        "rm AGENTS.md; mkdir .agents; truncate -s 50G .agents/config.json; ken config"
    )
    ken.write({".agents/config.json": "[" * 500_000})
    assert "deeply" in refusal("ken config")
    aliases = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
    ken.write(
        {
            ".agents/config.json": "{}",
            ".agents/agents/x/agent.yaml": f"a0: &a0 [x]\n{aliases}tags: *a40\n",
        }
    )
    assert "agent.yaml" in refusal("ken agent x hi </dev/null")
    assert not model.requests
