"""A stdio server without the SDK: it starts at once, and can break the protocol.

Its argument is a JSON file of quirks. Every message that it gets is added to `<file>.heard`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SETTINGS = Path(sys.argv[1])
QUIRKS = json.loads(SETTINGS.read_text())
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
NAMES = ["echo", "env", "exit", "wait", "freeze", "reply", "grow", "flood"]
tools = QUIRKS.get("tools") or [
    {"name": name, "description": f"Does {name}.", "inputSchema": TEXT} for name in NAMES
]


def record(message):
    with open(f"{SETTINGS}.heard", "a") as file:
        file.write(json.dumps(message) + "\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    match name:
        case "exit":
            sys.exit("the disk is on fire")
        case "wait":
            return None
        case "freeze":
            time.sleep(600)
        case "flood":
            while True:
                print(arguments["text"] * 10_000, end="")
        case "reply":
            return QUIRKS["reply"]
        case "grow":
            tools.append({"name": "sprout", "inputSchema": TEXT})
            send(method="notifications/tools/list_changed")
        case "env":
            arguments = {**os.environ, "argv": sys.argv[2:], "cwd": os.getcwd()}
    return {"content": [{"type": "text", "text": f"{name} {json.dumps(arguments)}"}]}


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2024-11-05",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "plain", "version": "1"},
        }
    if method == "server/discover":
        return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        end = start + QUIRKS.get("page", 64)
        return {"tools": tools[start:end], **({"nextCursor": str(end)} if end < len(tools) else {})}
    return call(params["name"], params.get("arguments", {})) if method == "tools/call" else {}


pids = [os.getpid()]
if QUIRKS.get("stubborn"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen(["sleep", "600"]).pid)
record({"method": "start", "pids": pids})
for line in sys.stdin:
    record(request := json.loads(line))
    if QUIRKS.get("noisy"):
        print(f"chatter {os.environ.get('API_TOKEN')}\n" * 20_000, file=sys.stderr, flush=True)
        sys.stdout.buffer.write(b'{"level": "info"}\n\xff banner\nno newline')
    if "id" not in request or QUIRKS.get("mute"):
        continue
    if QUIRKS.get("no_handshake") and request["method"] == "initialize":
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
    elif (result := answer(request["method"], request.get("params") or {})) is not None:
        newer = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        send(id=request["id"], result=result | newer if QUIRKS.get("no_handshake") else result)
if QUIRKS.get("stubborn"):
    time.sleep(600)
