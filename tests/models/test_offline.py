"""With a local model and KEN_OFFLINE, nothing leaves the machine."""

import asyncio
import json

import pytest

from kenning.app.project import Project
from kenning.models.local import embedded
from tests.models.helpers import NOT_FOUND
from tests.support.scripted import call, say

# Loaded by every Python process. It sees what ignores a proxy too, and stops it.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    with open(os.path.join(os.path.dirname(__file__), "hosts"), "a") as file:
        print(host, file=file)
    if host != "127.0.0.1":
        raise OSError("not loopback")

sys.addaudithook(watch)
"""


class Watch:
    def __init__(self, ken, outside):
        ken.write_home({"watch/sitecustomize.py": WATCHER})
        self.outside, self._hosts = outside, ken.home / "watch/hosts"
        proxies = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
        self.env = {
            **dict.fromkeys([*proxies, *map(str.lower, proxies), "HF_ENDPOINT"], outside.url),
            "NO_PROXY": None,
            "PYTHONPATH": str(ken.home / "watch"),
            "HF_HUB_CACHE": str(ken.home / "no-models"),
            "KEN_OFFLINE": "1",
        }

    def saw_nothing_leave(self):
        return set(self._hosts.read_text().split()) == {"127.0.0.1"} and not self.outside.seen


@pytest.fixture
def watch(ken, stub):
    """With more knowledge than a prompt can hold, so that recall wants the embedding model."""
    watch = Watch(ken, stub(lambda _: NOT_FOUND))
    items = ({"text": f"Service {n} listens on port {7000 + n} in staging."} for n in range(1500))
    ken.write_home({"items.jsonl": "\n".join(map(json.dumps, items))})
    ken("memory", "import", ken.home / "items.jsonl", env=watch.env)
    return watch


def test_with_a_server_on_this_machine(ken, model, watch):
    model.script(call("web_fetch", url=f"{watch.outside.url}/page"), say("Done."))
    done = ken("--mode", "unrestricted", "Which port has service 77?", env=watch.env)
    assert "Service 77 listens" in json.dumps(model.requests[0].body)
    assert "KEN_OFFLINE" in model.requests[1].results[-1]
    assert "embedding model is not downloaded" in done.stderr
    for command in (["model", "list"], ["model", "pull", "tiny"], ["memory", "index"], ["doctor"]):
        ken(*command, env=watch.env, status=None)
    assert watch.saw_nothing_leave()

    # The same turn does reach out without the setting, so the watch would have seen it.
    model.script(say("Done."))
    ken("Which port has service 77?", env=watch.env | {"KEN_OFFLINE": None})
    assert watch.outside.seen


def test_with_the_embedded_engine(ken, watch, engines):
    path = asyncio.run(embedded.model_file("tiny", Project(ken.workspace).settings, lambda _: None))
    flags = ("--model", f"local/{path}", "--max-steps", "1")
    events = ken.events(*flags, "Which port has service 77?", env=watch.env, status=None)
    assert any(event["type"] == "replied" for event in events)
    assert watch.saw_nothing_leave()
