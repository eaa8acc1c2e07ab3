"""Fills a scratch Kenning with knowledge, sessions and servers."""

import json
import random
import ssl
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bench.speed.contenders import Contender
from kenning.protocol.entries import Logged
from kenning.protocol.messages import Message, Text, ToolCall, ToolResult
from kenning.store.database import connect, transaction
from kenning.store.sessions import SessionStore, new_session_id
from tests.support.ken import SHARED, write

_SERVER = """\
from mcp.server.mcpserver import MCPServer

server = MCPServer("sums")


@server.tool()
def add(a: int, b: int) -> int:
    "Add two numbers."
    return a + b


server.run()
"""


def add_knowledge(ken: Contender, count: int, guards: Sequence[str] = ()) -> None:
    """Real rules, of which the first few get one of the guards each."""
    lines = (SHARED / "data/rules/rules.jsonl").read_text().splitlines()
    items = [{"text": json.loads(line)["text"]} for line in random.Random(0).sample(lines, count)]
    for item, guard in zip(items, guards, strict=False):
        item["guards"] = [guard]
    path = ken.workspace.parent / "knowledge.jsonl"
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    for arguments in (["import", path], ["index"]):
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


def new_certificate(folder: Path) -> ssl.SSLContext:
    """For a server on loopback, signed by `authority.pem` in that folder."""
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    for rest in (
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        "-subj /CN=model -keyout model.key -out model.pem -CA authority.pem -CAkey authority.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {rest}".split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "model.pem", folder / "model.key")
    return context
