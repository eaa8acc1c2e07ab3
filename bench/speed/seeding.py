"""Fills a scratch Kenning with knowledge, sessions and servers."""

import itertools
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from bench.speed.contenders import Contender
from kenning.protocol.entries import Logged
from kenning.protocol.messages import Message, Text, ToolCall, ToolResult
from kenning.store.database import connect, transaction
from kenning.store.sessions import SessionStore, new_session_id
from tests.support.ken import write

_AREAS = [
    "billing",
    "search",
    "login",
    "export",
    "import",
    "reports",
    "uploads",
    "email",
    "queue",
    "cache",
]
_PARTS = [
    "handlers",
    "tests",
    "migrations",
    "fixtures",
    "logs",
    "settings",
    "errors",
    "models",
    "views",
    "jobs",
]
_HABITS = (
    "use snake_case names",
    "need a review before merging",
    "run on every push",
    "are owned by the core team",
    "must not call the network",
    "are written in English",
    "live in their own folder",
    "keep a changelog entry",
    "avoid global state",
    "are checked by the linter",
)
_SERVER = """\
from mcp.server.mcpserver import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    "Add two numbers."
    return a + b


server.run()
"""


def add_knowledge(ken: Contender, count: int) -> None:
    # Each part of a sentence cycles at its own pace, so that the first few are all different.
    triples = sorted(
        itertools.product(range(10), repeat=3),
        key=lambda t: ((t[1] - t[0]) % 10, (t[2] + t[0]) % 10),
    )
    texts = [f"The {_AREAS[a]} {_PARTS[p]} {_HABITS[h]}." for a, p, h in triples[:count]]
    path = ken.workspace.parent / "knowledge.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    for arguments in (["import", path], ["search", "tests"]):  # the search builds the index
        subprocess.run(
            [*ken.argv, "memory", *arguments],
            cwd=ken.workspace,
            env=ken.env,
            check=True,
            capture_output=True,
        )


def add_sessions(ken: Contender, count: int, messages: int) -> str:
    """Returns the id of the last one."""
    with (
        closing(connect(Path(ken.env["HOME"], ".local/share/kenning/kenning.db"))) as db,
        transaction(db),
    ):
        store = SessionStore(db)
        for _ in range(count):
            store.create(session_id := new_session_id(), ken.workspace, "coder", "An earlier task")
            store.extend(
                session_id, (Logged(n + 1, 0, _message(n, session_id)) for n in range(messages))
            )
        store.index()
    return session_id


def _message(number: int, session_id: str) -> Message:
    call_id, path = f"{session_id}_{number // 4}", f"f{number}.txt"
    return (
        Message("user", [Text(f"Have a look at {path} and tell me what it does.", "typed")]),
        Message("assistant", [ToolCall(call_id, "read_files", json.dumps({"paths": [path]}))]),
        Message("tool", [ToolResult(call_id, "read_files", f"line of file {number}\n" * 20)]),
        Message("assistant", [Text("It holds twenty lines, and they are all the same.")]),
    )[number % 4]


def add_servers(ken: Contender, count: int) -> None:
    home = Path(ken.env["HOME"])
    servers = {
        f"sums{n}": {"command": sys.executable, "args": [str(home / "server.py")]}
        for n in range(count)
    }
    write(home, {"server.py": _SERVER, ".agents/mcp.json": {"mcpServers": servers}})
