"""`ken connect` and `ken hook`, with events as Claude Code and Codex send them."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.memory.helpers import extracts
from tests.support.ken import wait_for

PNPM, NO_PRINT = "We use pnpm here", "No print, use the logger"
FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


@pytest.fixture
def hook(ken):
    def send(name, env=None, **fields):
        event = {"session_id": "s", "cwd": str(ken.workspace), "hook_event_name": name, **fields}
        output = ken("hook", input=json.dumps(event), env=env).stdout
        answer = json.loads(output or "{}")
        return answer.get("hookSpecificOutput", answer)

    return send


def shell(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def edit(path, old, new):
    return {
        "tool_name": "Edit",
        "tool_input": {"file_path": str(path), "old_string": old, "new_string": new},
    }


def patch(*lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return {"tool_name": "apply_patch", "tool_input": {"command": text}, "turn_id": "t"}


def add(ken, text, *flags):
    return ken.json("memory", "add", text, *flags)


@pytest.mark.parametrize("assistant", FILES)
def test_connect_shows_the_change_keeps_the_rest_and_can_be_undone(ken, assistant):
    theirs = {
        "model": "é",
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    }
    original = (
        (json.dumps(theirs, indent=4, ensure_ascii=False) + "\n").replace("\n", "\r\n").encode()
    )
    ken.write_home({FILES[assistant]: original})
    path = ken.home / FILES[assistant]
    assert (
        "ken hook" in ken("connect", assistant, status=2).stdout and path.read_bytes() == original
    )
    ken("connect", assistant, "--yes", env={"KEN_SESSION": "x"}, status=2)
    ken("connect", assistant, "--yes")
    assert "already" in ken("connect", assistant).stdout
    first, ours = json.loads(path.read_bytes())["hooks"]["Stop"]
    assert first == theirs["hooks"]["Stop"][0]
    add(ken, PNPM)
    event = json.dumps(
        {"hook_event_name": "UserPromptSubmit", "prompt": "go", "cwd": str(ken.workspace)}
    )
    line = ["/bin/sh", "-c", ours["hooks"][0]["command"]]
    assert (
        PNPM
        in subprocess.run(
            line, input=event, env={"HOME": str(ken.home)}, capture_output=True, text=True
        ).stdout
    )
    ken("connect", assistant, "--remove", "--yes")
    assert path.read_bytes() == original


def test_connect_leaves_a_broken_file_alone(ken):
    ken.write_home({FILES["claude"]: "{broken"})
    assert "not valid JSON" in ken("connect", "claude", "--yes", status=2).stderr
    assert (ken.home / FILES["claude"]).read_text() == "{broken"


def test_a_rule_is_sent_once_a_context_and_withdrawn_when_forgotten(ken, hook):
    add(ken, PNPM)
    assert PNPM in hook("UserPromptSubmit", prompt="go")["additionalContext"]
    assert hook("UserPromptSubmit", prompt="go on") == {}
    assert PNPM in hook("SubagentStart", agent_id="a")["additionalContext"]
    assert PNPM in hook("SessionStart", source="compact")["additionalContext"]
    ken("memory", "forget", ken.json("memory", "list")[0]["id"])
    assert "Retracted" in hook("UserPromptSubmit", prompt="go")["additionalContext"]


def test_an_edit_recalls_the_rules_that_bear_on_it(ken, hook):
    rules = [f"Keep module{n} free of side effects, and name its parts clearly" for n in range(300)]
    lines = (json.dumps({"text": text}) for text in ["Always pass a timeout to requests", *rules])
    ken.write_home({"rules.jsonl": "\n".join(lines)})
    ken("memory", "import", ken.home / "rules.jsonl")
    assert "timeout" not in hook("UserPromptSubmit", prompt="fix module7")["additionalContext"]
    answer = hook("PreToolUse", **patch("*** Add File: a.py", "+requests.get(url)"))
    assert "pass a timeout" in answer["additionalContext"] and "permissionDecision" not in answer


def test_guards_refuse_with_the_users_words(ken, hook):
    add(ken, PNPM, "--forbid", "command(npm *)", "--forbid", "edit(db/migrations/**)")
    add(ken, "Subjects are short", "--forbid", "commit(^.{20,})")
    ken.write({"db/migrations/1.sql": "old"})
    inside = {"cwd": str(ken.workspace / "db"), "env": {"CLAUDE_PROJECT_DIR": str(ken.workspace)}}
    for call in (
        shell("cd db && /usr/bin/npm i"),
        shell("cat > migrations/1.sql <<E\nx\nE") | inside,
        edit(ken.workspace / "db/migrations/1.sql", "old", "new"),
        patch("*** Update File: a", "*** Move to: db/migrations/2.sql"),
    ):
        answer = hook("PreToolUse", **call)
        assert answer["permissionDecision"] == "deny" and PNPM in answer["permissionDecisionReason"]
    assert (
        "short"
        in hook("PreToolUse", **shell("git commit -m 'a subject that runs on'"))[
            "permissionDecisionReason"
        ]
    )
    assert hook("PreToolUse", **shell("pnpm i && echo npm")) == {}


def test_an_edit_is_refused_for_new_lines_only(ken, hook):
    add(ken, NO_PRINT, "--forbid", r"code(*.py, \bprint\()")
    ken.write({"a.py": "print('old')\r\nx = 1\r\n"})
    path = ken.workspace / "a.py"
    assert (
        "a.py:2"
        in hook("PreToolUse", **edit(path, "x = 1", "print(1)"))["permissionDecisionReason"]
    )
    change = patch("*** Update File: a.py", "@@", " print('old')", "-x = 1", "+print(1)")
    assert "a.py:2" in hook("PreToolUse", **change)["permissionDecisionReason"]
    assert "permissionDecision" not in hook(
        "PreToolUse", **edit(path, "print('old')", "if x:\n    print('old')")
    )


def test_a_line_that_an_edit_cut_may_be_put_elsewhere_once(ken, hook):
    add(ken, NO_PRINT, "--forbid", r"code(*.py, \bprint\()")
    ken.write({"a.py": "print('old')\n", "b.py": "x = 1\n"})
    move = edit(ken.workspace / "b.py", "x = 1", "if x:\n    print('old')")
    assert "permissionDecision" in hook("PreToolUse", **move)
    hook("PreToolUse", **edit(ken.workspace / "a.py", "print('old')", "pass"))
    assert "permissionDecision" not in hook("PreToolUse", **move)
    assert "permissionDecision" in hook("PreToolUse", **move)


@pytest.mark.parametrize("pattern", [r"x[a[:digit:]]", r"\p{Lu}", "(?<=x|yz)1", "(?:x2B){e<=1}"])
def test_an_edit_is_refused_in_the_whole_syntax_of_checks_and_beside_a_slow_one(ken, hook, pattern):
    add(ken, "Not this", "--forbid", f"code(*.py, {pattern})")
    ken.write({"a.py": "old\n"})
    change = edit(ken.workspace / "a.py", "old", "x1B " + "a" * 60 + "!")
    assert "Not this" in hook("PreToolUse", **change)["permissionDecisionReason"]
    add(ken, "Slow", "--forbid", "code(*.py, (a|aa)+$)")
    add(ken, "Nor this", "--forbid", "code(*.py, !)")
    assert "Nor this" in hook("PreToolUse", **change)["permissionDecisionReason"]


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_stop_is_held_to_what_this_turn_changed(ken, hook, is_committed):
    add(ken, NO_PRINT, "--forbid", r"code(*.py, \bprint\()")
    ken.write({"a.py": "x = 1\n"})
    ken.commit()
    ken.write({"a.py": "print('mine')\n"})
    hook("UserPromptSubmit", prompt="go")
    assert hook("Stop") == {}
    ken.write({"a.py": "print('mine')\nprint('new')\n"})
    if is_committed:
        ken.commit()
    *returns, last = (hook("Stop") for _ in range(4))
    assert all(
        a["decision"] == "block" and "a.py:2" in a["reason"] and "a.py:1" not in a["reason"]
        for a in returns
    )
    assert "decision" not in last and NO_PRINT in last["systemMessage"]


def test_a_line_that_was_committed_must_be_mended_in_git_too(ken, hook):
    add(ken, NO_PRINT, "--forbid", r"code(*.py, \bprint\()")
    ken.commit()
    hook("UserPromptSubmit", prompt="go")
    ken.write({"a.py": "print(1)\n"})
    ken.commit()
    assert "a.py:1" in hook("Stop")["reason"]
    ken.write({"a.py": "log(1)\n"})
    assert "still in HEAD" in hook("Stop")["reason"]
    ken.commit()
    assert hook("Stop") == {}


@pytest.mark.parametrize("in_git", [False, True])
def test_a_required_command_must_follow_the_last_change(ken, hook, in_git):
    add(ken, "Run the tests", "--require", "command(pytest *)", "--when", "*.py")
    ken.write({"a.py": "x = 1\n"})
    if in_git:
        ken.commit()
    hook("UserPromptSubmit", prompt="go")
    hook("PostToolUse", **shell("pytest"))
    hook("PreToolUse", **edit(ken.workspace / "a.py", "1", "2"))
    ken.write({"a.py": "x = 2\n"})
    hook("PostToolUse", **shell("pytest | tail"))
    assert "run `pytest`" in hook("Stop")["reason"]
    hook("PostToolUse", **shell("pytest -q"))
    assert hook("Stop") == {}


@pytest.mark.parametrize(
    "given",
    [
        "",
        "[]",
        "{",
        '{"hook_event_name": "Unknown"}',
        '{"cwd": "/no/such/folder"}',
        '{"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "a", "edits": 3}}',
    ],
)
def test_it_never_crashes_and_never_allows(ken, given):
    assert set(json.loads(ken("hook", input=given).stdout or "{}")) <= {"systemMessage"}


def test_a_broken_workspace_lifts_no_guard(ken, hook):
    add(ken, PNPM, "--forbid", "command(npm *)")
    ken.write({".agents/config.json": "{broken"})
    assert hook("PreToolUse", **shell("npm i"))["permissionDecision"] == "deny"


def test_corrections_go_only_to_a_chosen_model_and_only_become_proposals(ken, hook):
    ken.env["KEN_LEARNING"] = "on"
    extracts(ken.model, {"quote": "stop using npm", "text": "Use pnpm", "forbid": "command(npm *)"})
    ken.write({".agents/config.json": {"memory": {"guest_model": "compatible/scripted"}}})
    ken("trust", "--yes")
    ken("connect", "claude", "--yes")
    hook("UserPromptSubmit", prompt="UNCHOSEN stop using npm")
    ken("connect", "claude", "--model", "compatible/scripted")
    hook("UserPromptSubmit", prompt="<task-notification>NOT TYPED</task-notification>")
    hook("Stop", last_assistant_message="I ran npm install.")
    hook("UserPromptSubmit", prompt="No, stop using npm. <pasted_content>PASTED</pasted_content>")
    [item] = wait_for(lambda: ken.json("memory", "review"))
    [request] = ken.model.side_requests
    assert "I ran npm install." in request.text and "PASTED" not in request.text
    assert (item["text"], item["stated"]) == ("No, stop using npm.", False)
    assert hook("UserPromptSubmit", prompt="/go") == hook("PreToolUse", **shell("npm i")) == {}
    ken("memory", "review", item["id"], "--confirm")
    assert hook("PreToolUse", **shell("npm i"))["permissionDecision"] == "deny"


def test_hooks_do_not_let_the_databases_log_grow(ken, hook):
    ken("memory", "add", "Indent a.py with tabs", "--about", "a.py")
    with closing(sqlite3.connect(ken.data / "kenning.db")) as db:
        db.execute("CREATE TABLE filler AS SELECT zeroblob(1000000)")
        log = (ken.data / "kenning.db-wal").read_bytes()
    (ken.data / "kenning.db-wal").write_bytes(log)  # as a process that did not close leaves it
    hook("PreToolUse", **edit(ken.workspace / "a.py", "x", "y"))
    assert not (ken.data / "kenning.db-wal").exists()
