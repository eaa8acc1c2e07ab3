import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kenning.agent.prompt import WORKSPACE_TOOLS
from kenning.app.project import Project
from kenning.models.endpoints import Resolver
from kenning.models.model import Model
from kenning.models.request import Request
from kenning.protocol.events import ReplyDiscarded, TextDelta
from kenning.protocol.messages import Message, Text
from tests.support.scripted import say
from tests.support.wire import stream_chat

TOOLS = [tool.spec for tool in WORKSPACE_TOOLS]


def user(text):
    return Message("user", [Text(text, "typed")])


def request(*messages, **more):
    return Request(
        **{"system": "Help.", "tools": TOOLS} | more, messages=[*messages] or [user("go")]
    )


def set_env(env):
    """Under the `ken` fixture, which restores it. None unsets."""
    for name, value in env.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})


def open_model(ken, **env):
    set_env(env)
    settings = Project(ken.workspace).settings
    return Model(Resolver(settings).resolve(), settings)


async def complete(ken, asked=None, **env):
    """One reply, and the events that came with it."""
    model, events = open_model(ken, **env), []
    try:
        return await model.complete(asked or request(), events.append), events
    finally:
        await model.close()


def shown(events):
    text = ""
    for event in events:
        text = "" if isinstance(event, ReplyDiscarded) else text
        text += event.text if isinstance(event, TextDelta) else ""
    return text


def sse(events):
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def chat_reply(text="Hello.", usage=(10, 2)):
    return sse(stream_chat(say(text), {}, [], usage))


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    content: bytes

    @property
    def body(self):
        return json.loads(self.content)


@dataclass
class Answer:
    content: bytes | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None  # bytes


NOT_FOUND = Answer(status=404)


class Stub:
    def __init__(self, answer, tls=None):
        self.seen = seen = []

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                content = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                seen.append(asked := Seen(self.command, self.path, headers, content))
                given = answer(asked)
                given = given if isinstance(given, Answer) else Answer(given)
                is_json = not isinstance(given.content, bytes)
                body = json.dumps(given.content).encode() if is_json else given.content
                self.send_response_only(given.status)
                for name, value in {"content-length": len(body), **given.headers}.items():
                    self.send_header(name, str(value))
                with suppress(ConnectionError):
                    self.end_headers()
                    if self.command != "HEAD":
                        self.wfile.write(body[: given.cut_after])

            do_GET = do_POST = do_HEAD = do_CONNECT = respond

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def posts(self):
        return [seen for seen in self.seen if seen.method == "POST"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
