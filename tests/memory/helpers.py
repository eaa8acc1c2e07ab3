import asyncio
import json
from unittest import mock

from kenning import Options, Session
from kenning.app.project import Project
from kenning.features.memory import extracting
from kenning.protocol.knowledge import Item
from tests.support.ken import wait_for
from tests.support.scripted import say
from tests.support.turns import send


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
    blank = {"quote": "", "scope": "project", "tags": [], "replaces": "", "forbid": "", "about": ""}
    model.side = say(json.dumps({"items": [blank | item for item in items]}))


async def until(condition):
    """Waits without holding up the event loop, in which extraction runs."""
    return await asyncio.to_thread(wait_for, condition)


def run_and_extract(ken, text):
    """One turn in this process, which then waits for extraction however slow the machine is."""

    async def run():
        async with session_in(ken) as session:
            await send(session, text)

    with mock.patch.object(extracting, "PARTING_SECONDS", 60):
        asyncio.run(run())
    return ken.model.requests[-1].text
