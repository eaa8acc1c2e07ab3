import re
import sqlite3
import stat

import pexpect
import pytest

from kenning import Session
from kenning.app.project import Project
from kenning.features.chatlogs import service as chatlogs
from kenning.protocol.messages import Upload
from tests.support.ken import KEN, wait_for
from tests.support.scripted import call, say
from tests.support.turns import send


def test_list_search_show_fork_export_import(ken, model, tmp_path):
    model.script(
        say("The walrus is migrating."), say("Unrelated."), say("Forked."), say("Imported.")
    )
    ken("tell me about 数据库迁移\nand more")
    ken("second")
    second, first = ken.json("session", "list")
    assert (first["title"], second["title"]) == ("tell me about 数据库迁移 and more", "second")
    for query in ("walrus migrate", "迁移", 'walrus"', "WALRUS*"):
        assert [found["id"] for found in ken.json("session", "search", query)] == [first["id"]]
    assert "The walrus" in ken("session", "show", first["id"][:8]).stdout

    fork = ken("session", "fork", first["id"]).stdout.strip()
    ken("--resume", fork, "in the fork")
    assert model.requests[-1].extends(model.requests[0])
    assert "in the fork" not in ken("session", "show", first["id"]).stdout

    exported = ken("session", "export", first["id"]).stdout
    (tmp_path / "copy.jsonl").write_text("\ufeff" + exported, newline="\r\n")
    elsewhere = {"XDG_DATA_HOME": str(tmp_path / "other")}
    for _ in range(2):
        ken("session", "import", tmp_path / "copy.jsonl", env=elsewhere)
    assert ken("session", "export", first["id"], env=elsewhere).stdout == exported
    ken("--continue", "go on", env=elsewhere)
    assert model.requests[-1].extends(model.requests[0])


def test_a_chatlog_is_read_only_when_it_has_changed(ken, model, monkeypatch):
    ken.write({".agents/agents/team/agent.yaml": "chatlogs: true\n"})
    model.otherwise = lambda _: say("Hi.")
    read, real = [], chatlogs.read_export
    monkeypatch.setattr(chatlogs, "read_export", lambda path: read.append(path) or real(path))
    for turns, flags in enumerate([(), ("-c",)], 1):
        ken("agent", "team", "--trust", *flags, "go")
        for _ in range(2):
            assert Project(ken.workspace).conversations.recent()[0].messages == 2 * turns
        assert len(read) == turns


def test_what_a_command_showed_stays_out_of_chatlogs_and_requests(ken, model):
    ken.write({".agents/agents/team/agent.yaml": "chatlogs: true\n"})
    model.otherwise = lambda _: say("Hi.")
    ken("agent", "team", "--trust", "go")
    assert "/undo" in ken("agent", "team", "--trust", "-c", "/help").stdout
    ken("agent", "team", "--trust", "-c", "go on")
    [chatlog] = ken.workspace.glob(".agents/agents/team/chatlogs/*")
    assert "go on" in chatlog.read_text() and "/rewind" not in chatlog.read_text()
    assert "/rewind" in ken("session", "export", chatlog.stem).stdout
    assert "/rewind" not in model.requests[-1].text


def test_deleting_erases_every_trace(ken, model):
    model.script(
        call("command", command="seq 20000 | sed s/^/zanzibar/"),
        say("About zanzibar."),
        say("Kept."),
    )
    ken("tell me about zanzibar", "--mode", "unrestricted")
    ken("another")
    (doomed,) = ken.json("session", "search", "zanzibar")
    ken("session", "delete", doomed["id"], "--yes")
    assert [
        path for path in ken.home.rglob("*") if path.is_file() and b"zanzibar" in path.read_bytes()
    ] == []
    assert len(ken.json("session", "list")) == 1


def test_stored_data_is_private_and_the_workspace_stays_clean(ken, model):
    model.script(say("Hi."))
    ken("hi")
    assert stat.S_IMODE(ken.data.stat().st_mode) == 0o700
    assert stat.S_IMODE((ken.data / "kenning.db").stat().st_mode) == 0o600
    assert list(ken.workspace.iterdir()) == []


def test_a_second_process_on_one_session_is_offered_a_fork(ken, model):
    model.script(say("Slow answer.", pause_after=1), say("Other."))
    first = ken.start("one")
    wait_for(lambda: model.requests)
    assert "ken session fork" in ken("two", "--continue", status=1).stderr
    assert ken("three").stdout == "Other.\n"
    model.resume.set()
    assert first.communicate()[0] == "Slow answer.\n"


def test_another_programs_database_is_refused_untouched(ken):
    path = ken.home / "theirs.db"
    with sqlite3.connect(path) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE sessions (id); INSERT INTO sessions VALUES (1)"
        )
    db.close()
    before = path.read_bytes()
    ken.write_home({".agents/config.json": {"db_path": "~/theirs.db"}})
    assert "not a Kenning database" in ken("hi", status=2).stderr
    assert path.read_bytes() == before and list(ken.home.glob("theirs*")) == [path]


def test_wrong_usage(ken):
    for arguments in (
        ["--continue", "hi"],
        ["--resume", "nope", "hi"],
        ["--mode", "x", "hi"],
        ["run"],
        ["sesion", "list"],
        ["--allow", "x", "hi"],
        ["--model", "nope", "hi"],
    ):
        assert ken(*arguments, status=2).stderr
    assert not ken.model.requests


def test_a_question_on_a_terminal(ken, model):
    write = call("write_files", files=[{"path": "a", "content": "new \x1b[2J text"}])
    model.script(write, write, say("Written."))
    child = pexpect.spawn(KEN, ["go"], cwd=ken.workspace, env=ken.env, encoding="utf-8", timeout=60)
    child.expect_exact("+new \\x1b[2J text")
    child.expect_exact("> ")
    child.sendline("n use another name")
    child.expect_exact("> ")
    child.sendline("y")
    child.expect(pexpect.EOF)
    assert child.wait() == 0 and "Written." in child.before
    assert "use another name" in model.requests[-1].results[0] and ken.read("a")


def test_a_chatlog_does_not_quote_a_rule_that_refused_a_call(ken):
    ken.write({".agents/agents/team/agent.yaml": "chatlogs: true\n"})
    ken("memory", "add", "npm gives me a rash", "--scope", "user", "--forbid", "command(npm *)")
    [told] = ken.calls(("command", {"command": "npm i"}), flags=("agent", "team", "--trust"))
    [chatlog] = ken.workspace.glob(".agents/agents/team/chatlogs/*")
    assert "rash" in told and "rash" not in chatlog.read_text()


def test_a_fork_can_read_the_long_output_that_was_saved_before_it(ken):
    [told] = ken.calls(("command", {"command": "seq 100000"}))
    saved = re.search(r"/\S+/outputs/\S+\.txt", told)[0]
    fork = ken("session", "fork", ken.json("session", "list")[0]["id"]).stdout.strip()
    reading = ("read_files", {"paths": [f"{saved}:500-500"]})
    [read] = ken.calls(reading, flags=("--resume", fork, "--mode", "plan"))
    assert read.endswith("500")


@pytest.mark.anyio
async def test_an_upload_is_sent_again_unless_the_message_names_that_very_file(ken):
    ken.write({"config.json": "{}", "docs/a.md": "a"})
    ken.model.script(say("Seen."))
    async with Session.open(ken.workspace) as session:
        await send(session, "See @config.json and @./docs/", [], [Upload("config.js", b"x")])
    conversations = Project(ken.workspace).conversations
    again = conversations.uploads(session.id, min(conversations.turn_titles(session.id)))
    assert [upload.name for upload in again] == ["config.js"]
