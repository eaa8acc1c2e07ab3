"""No known secret reaches a model, a stored conversation or a tracked file."""

import pytest

from kenning.config.secrets import secret_in
from tests.support.ken import needs_program
from tests.support.scripted import call, say
from tests.web.served import Served

ENV = {
    "STRIPE_SECRET_KEY": "made-up-4f9a1c",
    "DB_PASSWORD": 'c0rrect"horse',
    "DATABASE_URL": "postgres://app:s3cond-one@db/app",
}
PARTS = ("4f9a1c", "c0rrect", "s3cond")


@pytest.mark.parametrize("mode", ["auto", "unrestricted"])
def test_the_environment_is_sent_and_stored_without_its_secrets(ken, mode):
    needs_program("bwrap")
    [shown] = ken.calls(("command", {"command": "env"}), flags=("--mode", mode), env=ENV)
    stored = b"".join(file.read_bytes() for file in ken.data.glob("kenning.db*")).decode("latin-1")
    assert "postgres://app:" in shown and not any(part in shown + stored for part in PARTS)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SSH_AUTH_SOCK", "/run/agent/1"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("PWD", "/a"),
        ("GIT_AUTHOR_NAME", "A"),
    ],
)
def test_ordinary_variables_are_left_alone(name, value):
    assert not secret_in(name, value)


@pytest.mark.parametrize("value", ["tool_result", "call_id", "unrestricted"])
def test_a_secret_that_is_also_a_word_of_the_log_is_masked_and_harms_nothing(ken, value):
    [shown] = ken.calls(("command", {"command": "echo $DB_PASSWORD"}), env={"DB_PASSWORD": value})
    assert "[secret]" in shown
    session = ken.json("session", "list")[0]["id"]
    ken("session", "export", session, "-o", "saved", env={"DB_PASSWORD": value})
    assert ken("session", "import", "saved").stdout.strip() == session


def test_a_mask_is_never_written_over_its_secret(ken):
    ken.write({"a.py": "key = 'made-up-4f9a1c'\nn = 1\n"})
    again = {"path": "a.py", "content": "key = '[secret]'\nn = 2\n"}
    steps = ("read_files", {"paths": ["a.py"]}), ("write_files", {"files": [again]})
    read, written = ken.calls(*steps, env=ENV)
    assert "[secret]" in read and "No file was changed" in written and b"4f9a1c" in ken.read("a.py")


def test_an_export_hides_what_has_become_a_secret(ken, model):
    model.script(say("Noted."))
    session = ken.events("it is made-up-4f9a1c")[-1]["session_id"]
    assert "4f9a1c" not in ken("session", "export", session, env=ENV).stdout


def test_editing_a_server_in_the_workbench_keeps_its_key_out_of_git(ken):
    served = Served(ken)
    try:
        served("POST", f"{served.workspace}/mcp", {"name": "s", "target": "serve"})
        served(
            "PATCH", f"{served.workspace}/mcp", {"target": "serve --api-key abc123xyz"}, name="s"
        )
    finally:
        served.stop()
    assert b"abc123xyz" not in ken.read(".agents/mcp.json") and b"abc123xyz" in ken.read(
        ".agents/.env"
    )


def test_a_chatlog_gets_nothing_from_a_search_of_knowledge(ken, model):
    ken("memory", "add", "My doctor is in Zermatt", "--scope", "user")
    ken.write({".agents/agents/team/agent.yaml": "chatlogs: true\n"})
    model.script(call("knowledge", action="search", text="doctor"), say("Done."))
    ken("agent", "team", "--trust", "go")
    [chatlog] = ken.workspace.rglob("chatlogs/*.jsonl")
    assert "Zermatt" in model.requests[1].results[0] and "Zermatt" not in chatlog.read_text()


def test_what_is_forgotten_is_gone_from_the_database(ken):
    served = Served(ken)  # its connection keeps the write-ahead log from being removed
    try:
        served.get(f"{served.workspace}/knowledge")
        item = ken.json("memory", "add", "The villa is in zermatt")
        ken("memory", "forget", item["id"], "--yes")
        assert not any(b"zermatt" in file.read_bytes() for file in ken.data.glob("kenning.db*"))
    finally:
        served.stop()
