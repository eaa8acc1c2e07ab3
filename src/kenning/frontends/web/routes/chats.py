"""Inside one conversation: see it, speak, answer, stop, and choose who answers."""

import asyncio
from typing import Annotated

from litestar import get, patch, post
from litestar.exceptions import HTTPException
from litestar.exceptions.http_exceptions import RequestEntityTooLarge
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from kenning.app.commands.completion import Completion
from kenning.app.host.feed import ChatEvent
from kenning.app.status import ContextReport, Status
from kenning.frontends.web.routes.dependencies import TheChat, TheWorkbench
from kenning.protocol.effects import Mode
from kenning.protocol.errors import SessionBusyError, UsageError
from kenning.protocol.messages import Upload
from kenning.protocol.options import Effort

MAX_UPLOAD_BYTES = 20_000_000  # of one message's files together
MAX_UPLOADS = 20
MAX_MESSAGE_BYTES = MAX_UPLOAD_BYTES * 4 // 3 + 8_000_000  # base64, and the text


class Snapshot(Struct):
    """Apply the feed's events with ids above `last_id` to stay current."""

    last_id: int
    title: str
    held_elsewhere: bool  # by another process: it can be read and forked
    events: list[ChatEvent]


class NewMessage(Struct):
    text: str
    attachments: Annotated[list[Upload], Meta(max_length=MAX_UPLOADS)] = []
    sender: Annotated[str, Meta(max_length=64)] = ""


class Reply(Struct):
    choice: str
    reason: str = ""


class Picks(Struct):
    agent: str | None = None
    model: str | None = None
    mode: Mode | None = None
    effort: Effort | None = None


@get()
async def snapshot(workbench: TheWorkbench, chat: TheChat) -> Snapshot:
    held_elsewhere = False
    try:
        await chat.session()
    except (SessionBusyError, UsageError) as error:  # such as a broken agent: it can still be read
        chat.show_saved(announce=False)
        held_elsewhere = isinstance(error, SessionBusyError)
    title = "" if chat.is_draft else chat.project.conversations.find(chat.id).title
    return Snapshot(workbench.feed.last_id, title, held_elsewhere, chat.timeline.events)


@get("/status")
async def status(chat: TheChat) -> Status:
    return (await chat.session()).status()


@patch("/status")
async def pick(chat: TheChat, data: JSONBody[Picks]) -> Status:
    session = await chat.session()
    session.choose(agent=data.agent, model=data.model, mode=data.mode, effort=data.effort)
    return session.status()


@get("/context")
async def context(chat: TheChat) -> ContextReport:
    return await (await chat.session()).context_report()


@get("/completions")
async def completions(chat: TheChat, typed: FromQuery[str]) -> list[Completion]:
    return await asyncio.to_thread((await chat.session()).complete, typed)


@post("/messages", status_code=204, request_max_body_size=MAX_MESSAGE_BYTES)
async def send(chat: TheChat, data: JSONBody[NewMessage]) -> None:
    """Starts a turn or a slash command, or steers the turn that runs. The feed tells the rest."""
    if sum(len(upload.content) for upload in data.attachments) > MAX_UPLOAD_BYTES:
        raise RequestEntityTooLarge
    await chat.send(data.text, data.attachments, data.sender)


@post("/answers/{question_id:str}", status_code=204)
async def answer(chat: TheChat, question_id: FromPath[str], data: JSONBody[Reply]) -> None:
    if not (await chat.session()).answer(question_id, data.choice, data.reason):
        raise HTTPException("That question no longer waits.", status_code=410)


@post("/interrupt", status_code=204)
async def interrupt(chat: TheChat) -> None:
    await chat.finish()


HANDLERS = [snapshot, status, pick, context, completions, send, answer, interrupt]
