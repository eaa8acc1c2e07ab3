"""Kills `ken` at a random point of a working turn, and checks what is left."""

import json
import os
import random
import signal
import sqlite3
import sys
import time
from contextlib import closing, suppress

from tests.support.ken import wait_for
from tests.support.processes import alive_in
from tests.support.scripted import Reply, call, say

BEFORE, AFTER = "before\n" * 3_000, "after\n" * 30_000
# It ignores the end of its input, as a careless server might.
_SERVER = """\
import json, sys, time
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "s", "version": "1"}},
        "tools/list": {"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "pong"}]},
    }
    if "id" in request:
        known = request["method"] in results
        answer = {"result": results[request["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
time.sleep(600)
"""
_FLAGS = ("--mode", "auto", "--allow", "mcp(pinger/ping)")


def prepare(ken):
    server = {"command": sys.executable, "args": [str(ken.home / "server.py")]}
    ken.write_home({"server.py": _SERVER, ".agents/mcp.json": {"mcpServers": {"pinger": server}}})


def _work(tag):
    return [
        Reply(
            "Looking.", [("read_files", {"paths": ["big.txt"]}), ("list_files", {})], reasoning="hm"
        ),
        call(
            "write_files",
            files=[{"path": "big.txt", "content": AFTER}, {"path": f"{tag}.txt", "content": tag}],
        ),
        call("mcp__pinger__ping"),
        call("command", command=f"echo ran >> {tag}.log; sleep 0.05 | cat"),
        call(
            "edit_files",
            files=[{"path": f"{tag}.txt", "old_string": tag, "new_string": f"{tag} edited"}],
        ),
        call("command", command="sleep 600", background=True),
        call("command", command=f"echo done > {tag}.end"),
        say("Finished."),
    ]


def kill_once(ken, model, seed):
    """Returns whether the turn was cut short."""
    chance, tag = random.Random(seed), f"run{seed}"
    env = model.env(chance.choice(["chat", "messages", "responses"]))
    ken.write({"big.txt": BEFORE})
    steps = _work(tag)
    model.otherwise = lambda request: say("Resumed.") if "RESUME" in request.text else steps.pop(0)
    process = ken.start(f"work on {tag}", "--json", *_FLAGS, env=env)
    lines, wanted = [], chance.randrange(0, 26)
    while sum('_delta"' not in line[:40] for line in lines) < wanted and (
        line := process.stdout.readline()
    ):
        lines.append(line)
    time.sleep(chance.uniform(0, 0.03 if wanted else 0.4))
    with suppress(ProcessLookupError):
        os.kill(process.pid, signal.SIGKILL)
    lines += process.stdout.readlines()
    process.communicate()
    reported = [json.loads(line) for line in lines if line.endswith("\n")]

    wait_for(lambda: not alive_in(ken.workspace), 20)
    assert ken.read("big.txt").decode() in (BEFORE, AFTER), "no file is half-written"
    # A watcher sweeps up, a moment after the kill.
    with suppress(AssertionError):
        wait_for(lambda: not list(ken.workspace.glob(".*")), 20)
    assert not (litter := list(ken.workspace.glob(".*"))), f"left behind: {litter}"
    started = [event for event in reported if event["type"] == "turn_started"]
    if started:
        _check_resume(ken, model, started[0]["session_id"], reported, tag, env)
    else:
        ken("RESUME", env=env)
    with closing(sqlite3.connect(ken.data / "kenning.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return not reported or reported[-1]["type"] != "turn_ended"


def _check_resume(ken, model, session_id, reported, tag, env):
    assert ken("--resume", session_id, "RESUME", *_FLAGS, env=env).stdout == "Resumed.\n"
    assert not model.rejections, "the request after a crash is valid"
    sent = model.requests[-1]
    finished = [event["result"] for event in reported if event["type"] == "tool_finished"]
    assert f"work on {tag}" in sent.text
    assert not any(result.get("is_error") for result in finished), finished
    assert all(result["text"] in sent.text for result in finished), (
        "nothing reported as done is lost"
    )
    if any(result["name"] == "write_files" for result in finished):
        assert ken.read("big.txt").decode() == AFTER
    log = ken.workspace / f"{tag}.log"
    assert not log.exists() or log.read_text() in ("", "ran\n"), "no call runs twice"
