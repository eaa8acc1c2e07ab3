"""Times each feature through each interface, in a small project and in a large one.

    python -m bench.interfaces

The model is scripted and answers at once. Each figure is the better of two runs.
"""

import asyncio
import json
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bench.recall import read_lines
from bench.scratch import scratch_ken
from bench.web import turn
from kenning.protocol.entries import Logged
from kenning.store.database import connect
from kenning.store.sessions import SessionStore
from tests.acp_agent.conftest import Editor
from tests.support.ken import KEN, SHARED, Ken
from tests.support.scripted import call, say
from tests.terminal.window import Window
from tests.web.served import Served


class Size(NamedTuple):
    files: int
    changed: int
    items: int
    sessions: int
    messages: int  # in the conversation that is opened


SMALL, LARGE = Size(50, 2, 10, 5, 8), Size(20_000, 200, 3000, 2000, 2000)
COMMANDS = (
    *("--help", "config", "doctor", "check", "agent list", "model list", "mcp list"),
    *("permissions list", "worktree list", "memory list", "memory export", "memory tags"),
    *("memory search logging", "memory add Round", "memory show i3", "session list"),
    *("session search totals", "session show long", "session export long", "session fork long"),
    *("session rewind long", "import --dry-run", "run Hello", "run --resume long Hello"),
    "run --worktree apart Hello",
)
SLASH_COMMANDS = (
    *("/help", "/status", "/cost", "/context", "/tools", "/config", "/permissions", "/agents"),
    *("/memory", "/memory search logging", "/session list", "/diff", "/worktree", "/jobs"),
)
SESSION_ROUTES = ("", "/status", "/context", "/changes", "/diffs", "/export")
WORKSPACE_ROUTES = (
    *("/files", "/paths?search=file_1", "/file?path=d0/file_0.py", "/git/changes", "/git/log"),
    *("/git/diff?path=d0/file_0.py", "/knowledge", "/knowledge?search=logging", "/knowledge/tags"),
    *("/knowledge/graph?id=i3", "/agents", "/commands", "/prompts", "/mcp", "/models"),
    *("/overview", "/usage", "/permissions", "/worktrees/apart"),
)
Timings = Iterator[tuple[str, float]]


def seed(ken: Ken, size: Size) -> None:
    names = [f"d{number % 200}/file_{number}.py" for number in range(size.files)]
    ken.write({name: f"def value_{n}():\n    return {n}\n" for n, name in enumerate(names)})
    ken.commit()
    ken.write(dict.fromkeys(names[: size.changed], "def value():\n    return 0\n"))
    rules = [rule["text"] for rule in read_lines(SHARED / "data/rules/rules.jsonl")]
    texts = random.Random(2).choices(rules, k=size.items)
    items = [{"id": f"i{n}", "text": f"In part {n}: {text}"} for n, text in enumerate(texts)]
    for number, item in enumerate(items[:30]):
        item["guards"] = [rf"code(*.py, \bcall{number}\()"]
    ken("memory", "import", "-", input="\n".join(map(json.dumps, items)))
    ken("memory", "index")
    store = SessionStore(connect(ken.data / "kenning.db"))
    for name, count in {
        **{f"s{n}": 8 for n in range(size.sessions)},
        "long": size.messages,
    }.items():
        messages = [message for number in range(count // 4) for message in turn(number)]
        store.create(name, ken.workspace, "coder", name)
        store.extend(name, [Logged(seq, time.time(), m) for seq, m in enumerate(messages, 1)])
    ken.model.otherwise = say("Done.")


def seconds_of(act: Callable[[], object], runs: int = 2) -> float:
    def once() -> float:
        began = time.perf_counter()
        act()
        return time.perf_counter() - began

    return min(once() for _ in range(runs))


def command_line(ken: Ken) -> Timings:
    def run_tool(name: str, /, **arguments: object) -> None:
        ken.model.script(call(name, **arguments), say("Done."))
        ken("--mode", "auto", "Go")

    for command in COMMANDS:
        yield f"ken {command}", seconds_of(partial(ken, *command.split()))
    for name, arguments in {
        "search_files": {"pattern": "value_7"},
        "symbols": {"action": "definition", "name": "value_7"},
        "command": {"command": "date +%N >> d0/file_0.py"},
    }.items():
        yield f"ken run, calling {name}", seconds_of(partial(run_tool, name, **arguments))
    for command in ("undo", "redo"):
        yield f"ken {command}", seconds_of(partial(ken, command, "--yes"), runs=1)


def hook(ken: Ken) -> Timings:
    edit = {"tool_name": "Write", "tool_input": {"file_path": "a.py", "content": "x = 1\n"}}
    events = {"UserPromptSubmit": {"prompt": "Add a test"}, "PreToolUse": edit, "PostToolUse": edit}
    for name, fields in (events | {"Stop": {}}).items():
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(ken.workspace), **fields}
        yield f"hook {name}", seconds_of(partial(ken, "hook", input=json.dumps(event)))


def http_api(ken: Ken) -> Timings:
    served, long = Served(ken, env={"KEN_OFFLINE": "1"}), "/api/sessions/long"
    routes = ["/api/sessions", "/api/sessions?search=totals", "/api/tasks"]
    routes += [long + route for route in (*SESSION_ROUTES, "/completions?typed=@file_1")]
    routes += [served.workspace + route for route in WORKSPACE_ROUTES]
    try:
        for route in routes:
            seconds = seconds_of(lambda route=route: served.http.get(route).raise_for_status())
            yield f"GET {route.removeprefix(served.workspace)}", seconds
        yield "POST a message", seconds_of(partial(served.turn, "Hello", long))
    finally:
        served.stop()


def editor(ken: Ken) -> Timings:
    with asyncio.Runner() as loop:
        running = Editor(ken).running()
        client = loop.run(running.__aenter__())
        client.id, load = "long", client.agent.load_session(client.cwd, "long", mcp_servers=[])
        yield "editor: load the conversation", seconds_of(partial(loop.run, load), runs=1)
        for text in ("Hello", *SLASH_COMMANDS):
            yield f"editor: {text}", seconds_of(lambda text=text: loop.run(client.say(text)))
        loop.run(running.__aexit__(None, None, None))


def terminal(ken: Ken) -> Timings:
    began = time.perf_counter()
    window = Window([KEN, "--resume", "long"], ken.env | {"KEN_OFFLINE": "1"}, ken.workspace)
    try:
        window.see("You are in session")
        yield "terminal: resume the conversation", time.perf_counter() - began
        ken.model.script(say("Here it is."))
        yield "terminal: a message", seconds_of(partial(window.say, "Hi", then="Here it is."), 1)
        began = time.perf_counter()
        window.press("@file_49")
        window.see("file_49.py")
        yield "terminal: complete a path", time.perf_counter() - began
    finally:
        window.close()


def measure(size: Size) -> dict[str, float]:
    with scratch_ken() as ken:
        seed(ken, size)
        interfaces = (command_line, hook, http_api, editor, terminal)
        return dict(timing for interface in interfaces for timing in interface(ken))


if __name__ == "__main__":
    small, large = measure(SMALL), measure(LARGE)
    print(f"{'in milliseconds':44}{'small':>7}{'large':>7}")
    for name in sorted(large, key=large.__getitem__, reverse=True):
        print(f"{name:44}{1000 * small[name]:7,.0f}{1000 * large[name]:7,.0f}")
