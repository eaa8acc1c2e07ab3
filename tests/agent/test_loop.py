import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.ken import is_running, needs, wait_for
from tests.support.scripted import Reply, call, say

DIALECTS = ["messages", "responses", "chat"]
FREE = ("--mode", "unrestricted")
every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


@every_dialect
def test_reads_fixes_tests_and_answers(ken, model, dialect):
    ken.write(
        {
            "calc.py": "def add(a, b):\n    return a - b\n",
            "check.py": "from calc import add\nassert add(2, 3) == 5\nprint('passed')\n",
        }
    )
    edit = {"path": "calc.py", "old_string": "a - b", "new_string": "a + b"}
    model.script(
        Reply("Let me look.", [("read_files", {"paths": ["calc.py"]})], reasoning="Read first."),
        Reply(calls=[("edit_files", {"files": [edit]})], reasoning="The sign is wrong."),
        call("command", command="python check.py"),
        say("Fixed the sign."),
    )
    done = ken("fix the failing test", *FREE, env=model.env(dialect))

    assert done.stdout == "Fixed the sign.\n"
    assert "Let me look." in done.stderr and "python check.py" in done.stderr
    read, _, tested = model.requests[-1].results
    assert "return a - b" in read and tested == "passed\n"
    assert all(
        later.extends(earlier)
        for earlier, later in zip(model.requests, model.requests[1:], strict=False)
    )


@every_dialect
def test_reasoning_survives_resume_and_is_dropped_on_a_switch_of_model(ken, model, dialect):
    env = model.env(dialect)
    model.script(
        Reply(calls=[("list_files", {})], reasoning="private thought"),
        say("One."),
        say("Two."),
        say("Three."),
    )
    ken("first", env=env)
    ken("second", "--continue", env=env)
    assert model.requests[2].extends(model.requests[1])
    assert "private thought" in model.requests[2].text

    ken("third", "--continue", "--model", env["KEN_MODEL"].partition("/")[0] + "/other", env=env)
    assert "private thought" not in model.requests[3].text and "Two." in model.requests[3].text


def test_a_conversation_moves_between_dialects(ken, model):
    for dialect in DIALECTS:
        model.script(Reply(calls=[("list_files", {})], reasoning="hm"), say(f"From {dialect}."))
        ken("go", *(["--continue"] if model.requests else []), env=model.env(dialect))
    assert len(model.requests[-1].results) == 3


def test_the_fixed_prompt_is_small(ken, model):
    for dialect in DIALECTS:
        model.script(say("Hi."))
        ken("hi", env=model.env(dialect))
        tools = model.requests[-1].body["tools"]

        def size(tools):
            return len(model.requests[-1].system.encode()) + len(
                json.dumps(tools, separators=(",", ":"))
            )

        assert size(tools) <= 7500
        of_features = ("plan", "knowledge", "delegate")
        assert (
            size([tool for tool in tools if tool.get("function", tool)["name"] not in of_features])
            <= 5500
        )


def test_a_one_shot_run_imports_only_what_it_needs(ken, model):
    model.script(call("list_files"), say("Hi."))
    stderr = ken("hi", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in stderr.splitlines()}
    heavy = "rich prompt_toolkit litestar uvicorn mcp acp numpy onnxruntime tokenizers xllamacpp huggingface_hub"
    heavy += " genai_prices pydantic PIL ruamel botocore"
    assert "h11" in imported and not imported & {*heavy.split(), "httpx2"}


def test_mistakes_get_errors_that_the_model_can_act_on(ken):
    unknown, missing, garbled, extra = ken.calls(
        ("read_filez", {"paths": ["a"]}),
        ("edit_files", {"files": [{"path": "a"}]}),
        ("command", "not even close"),
        ("command", {"command": "touch x", "folder": "sub"}),
    )
    assert "Did you mean read_files?" in unknown
    assert "old_string" in missing and "schema" in missing
    assert "JSON" in garbled
    assert "folder" in extra and not (ken.workspace / "x").exists()


def test_calls_in_one_reply_keep_their_order(ken, model):
    def write(text):
        return "write_files", {"files": [{"path": "a", "content": text}]}

    read = "read_files", {"paths": ["a"]}
    model.script(
        Reply(calls=[write("one"), ("search_files", {"pattern": "one"}), read, write("two"), read]),
        say("Done."),
    )
    events = ken.events("go", *FREE)
    _, found, first, _, second = model.requests[-1].results
    assert (found, first[-3:], second[-3:]) == ("a:1:one", "one", "two")
    kinds = [event["type"] for event in events if event["type"].startswith("tool_")]
    assert kinds[2:4] == ["tool_started", "tool_started"], "the two reads overlap"


@every_dialect
def test_a_call_cut_by_the_output_limit_never_runs(ken, model, dialect):
    cut = '{"files": [{"path": "a.txt", "content": "half'
    model.script(Reply(calls=[("write_files", cut)], out_of_tokens=True), say("Sorry."))
    ken("go", *FREE, env=model.env(dialect))
    assert not (ken.workspace / "a.txt").exists()
    assert "output limit" in model.requests[-1].results[0]


@every_dialect
def test_a_reply_without_usage_is_fine(ken, model, dialect):
    model.script(Reply(calls=[("list_files", {})], usage=False), say("Done.", usage=False))
    assert ken("go", env=model.env(dialect)).stdout == "Done.\n"


def test_step_limit(ken, model):
    model.otherwise = lambda request: call("list_files", depth=len(request.results) + 1)
    assert "3 steps" in ken("go", "--max-steps", "3", status=3).stderr
    assert len(model.requests) == 3


def test_cost_is_saved_and_limited(ken, model):
    model.otherwise = lambda request: call("list_files", depth=len(request.results) + 1)
    ended = ken.events("go", "--max-cost", "0.004", status=3, env=model.env("messages"))[-1]
    tokens = sum(request.size // 4 for request in model.requests)
    assert len(model.requests) == 2 and ended["outcome"] == "limit"
    assert ended["usage"]["cost"] == pytest.approx(tokens * 2e-6 + 40 * 10e-6)
    (saved,) = ken.json("session", "list")
    assert (saved["input_tokens"], saved["cost"]) == (tokens, pytest.approx(ended["usage"]["cost"]))


@every_dialect
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_between_a_call_and_its_result(ken, model, dialect, how):
    slow = "echo ran >> log; echo partial; sleep 60 | (echo $BASHPID > pid; exec cat)"
    model.script(
        Reply(calls=[("command", {"command": slow}), ("command", {"command": "touch never"})]),
        say("Back."),
    )
    process = ken.start("go", *FREE, env=model.env(dialect))
    pid = int(wait_for(lambda: (ken.workspace / "pid").exists() and ken.read("pid")))
    process.send_signal(how)
    process.communicate(timeout=30)
    assert process.returncode == (130 if how == signal.SIGINT else -9)
    wait_for(lambda: not is_running(pid))

    ken("again", "--continue", *FREE, env=model.env(dialect))
    first, _ = model.requests[-1].results
    assert ("partial" if how == signal.SIGINT else "stopped before") in first
    assert ken.read("log") == b"ran\n" and not (ken.workspace / "never").exists()


def test_an_interrupted_reply_is_kept(ken, model):
    model.script(say("The first part. And never this.", pause_after=2), say("Back."))
    process = ken.start("go", "--json")
    while json.loads(process.stdout.readline())["type"] != "text_delta":
        pass
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate()[0].splitlines()[-1])["outcome"] == "interrupted"
    ken("again", "--continue")
    assert "The first pa" in model.requests[-1].text


def test_an_open_pipe_does_not_hang(ken, model):
    model.script(say("Hi."))
    reader, writer = os.pipe()
    process = ken.start("hi", stdin=reader)
    assert process.communicate(timeout=60)[0] == "Hi.\n"
    os.close(reader)
    os.close(writer)


def test_piped_input_is_attached(ken, model):
    model.script(say("Seen."))
    ken("review this", input="diff --git a b\n")
    assert "diff --git a b" in model.requests[0].text


def test_a_call_with_nobody_to_ask_is_refused(ken, model):
    model.script(call("write_files", files=[{"path": "a", "content": "x"}]), say("I could not."))
    done = ken("go", status=3)
    assert "--allow" in done.stderr and not (ken.workspace / "a").exists()


def test_the_python_api(ken, model):
    model.script(call("write_files", files=[{"path": "a", "content": "x"}]), say("Written."))
    program = """
import asyncio
from kenning import Options, Session, events

async def main():
    async with Session.open(options=Options(can_ask=True)) as session:
        async for event in session.send("write a"):
            if isinstance(event, events.ApprovalRequested):
                session.answer(event.id, "yes")
        print(event.outcome, event.answer)

asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ken.workspace, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr, ken.read("a")) == ("done Written.\n", "", b"x")


def test_a_slow_command_in_a_pipeline_is_waited_for(ken, model):
    needs(os.path.exists("/proc/self/fd"), "/proc, to tell who writes to a pipe")
    model.script(say("Seen."))
    script = "(sleep 5; echo 1 test failed) | tail -3 | ken 'fix it'"
    subprocess.run(
        ["sh", "-c", script], cwd=ken.workspace, env=ken.env, check=True, capture_output=True
    )
    assert "1 test failed" in model.requests[0].text
