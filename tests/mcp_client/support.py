import json
import sys
from pathlib import Path

from kenning.app.session import Session
from kenning.protocol.events import Notice, ToolFinished
from kenning.protocol.options import Options
from tests.support.ken import is_running
from tests.support.scripted import Reply, say

HERE = Path(__file__).parent
SDK_SERVER = {"command": sys.executable, "args": [str(HERE / "sdk_server.py")]}


class Plain:
    """The settings of a plain_server.py, and what it has heard."""

    def __init__(self, ken, name="plain", **quirks):
        path = ken.home / f"{name}.json"
        path.write_text(json.dumps(quirks))
        self._heard = Path(f"{path}.heard")
        self.config = {
            "command": sys.executable,
            "args": ["-S", str(HERE / "plain_server.py"), str(path)],
        }

    def heard(self, method):
        lines = self._heard.read_text().split("\n")[:-1] if self._heard.exists() else []
        return [message for message in map(json.loads, lines) if message.get("method") == method]

    def is_gone(self):
        return not any(is_running(pid) for start in self.heard("start") for pid in start["pids"])


def set_up(ken, **servers):
    ken.write_home({".agents/mcp.json": {"mcpServers": servers}})


def open_session(ken, **options):
    return Session.open(ken.workspace, Options(**{"allow": ["mcp(*)"], **options}), trust=True)


class Turn:
    def __init__(self, events):
        self.events, self.ended = events, events[-1]
        self.results = [event.result for event in events if isinstance(event, ToolFinished)]
        self.texts = [result.text for result in self.results]
        self.notices = "\n".join(event.text for event in events if isinstance(event, Notice))


async def enter(session, text):
    return Turn([event async for event in session.send(text)])


async def turn(session, model, *calls):
    """The model makes each (name, arguments) in turn."""
    model.script(*(Reply(calls=[one]) for one in calls), say("Done."))
    done = await enter(session, "go")
    assert done.ended.answer == "Done.", done.ended
    return done


def mcp_tools(request):
    return [name for name in request.tools if name.startswith("mcp_")]
