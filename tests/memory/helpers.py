import asyncio
import json
from contextlib import suppress

import psutil

from kenning import Options, Session
from kenning.app.project import Project
from kenning.protocol.knowledge import Item
from tests.support.ken import wait_for
from tests.support.scripted import say


def add(knowledge, text, replaces="", **fields):
    return knowledge.add(Item(text=text, **fields), replaces).item


def texts(knowledge):
    return sorted(item.text for item in knowledge.page(limit=10_000).items)


def knowledge_in(folder):
    return Project(folder).knowledge


def notes(count):
    return [Item(text=f"Service {n} is deployed with flag number {n}") for n in range(count)]


def session_in(ken, resume=None, **options):
    ken.model.otherwise = say("Done.")
    return Session.open(
        ken.workspace, Options(**{"mode": "unrestricted", **options}), resume=resume
    )


def newest_message(model):
    return json.dumps(model.requests[-1].items[-1], ensure_ascii=False)


def extracts(model, *items):
    model.side = say(json.dumps({"items": items}))


async def until(condition):
    """Waits without holding up the event loop, in which extraction runs."""
    return await asyncio.to_thread(wait_for, condition)


def run_and_extract(ken, text, *flags, **more):
    """One run of `ken`, and then the wait for the process that it leaves to judge the message."""
    ken.model.script(say("Done."))
    ken(text, *flags, **more)
    wait_for(lambda: not judges_of(ken))


def judges_of(ken):
    found = []
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error):
            is_judge = "kenning.features.memory.background" in (process.info["cmdline"] or [])
            found += (
                [process] if is_judge and process.environ().get("HOME") == str(ken.home) else []
            )
    return found
