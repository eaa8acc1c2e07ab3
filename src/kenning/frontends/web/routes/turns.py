"""Past turns: what they changed and attached, and taking them back."""

import asyncio
from base64 import b64decode
from typing import Literal

from litestar import Response, get, post
from litestar.exceptions import NotFoundException
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from kenning.frontends.web.routes.dependencies import TheChat, TheWorkbench
from kenning.protocol.messages import FileDiff, Image, Upload
from kenning.protocol.undo import ChangedTurn, UndoPlan, UndoRequest


class Reversal(Struct):
    action: Literal["undo", "redo", "rewind"]
    apply: bool = False  # else only a preview
    keep: list[str] = []
    include_unsure: bool = False


@get("/changes")
async def changed_turns(chat: TheChat) -> list[ChangedTurn]:
    return await chat.project.undo.changed_turns(chat.id)


@get("/diffs")
async def diffs(chat: TheChat, turn: FromQuery[int | None] = None) -> list[FileDiff]:
    return await chat.project.undo.diffs(chat.id, turn)


@post("/turns/{turn:int}/revert", status_code=200)
async def revert(
    workbench: TheWorkbench, chat: TheChat, turn: FromPath[int], data: JSONBody[Reversal]
) -> UndoPlan:
    request = UndoRequest(data.action, chat.id, turn, data.keep, data.include_unsure)
    if not data.apply:
        return await chat.project.undo.preview(request)
    try:
        async with chat.between_turns() as session:
            return await session.revert(request)
    finally:
        workbench.feed.changed("files", "sessions", "knowledge")


@post("/turns/{turn:int}/cut", status_code=204)
async def cut(workbench: TheWorkbench, chat: TheChat, turn: FromPath[int]) -> None:
    """Rewinds the conversation, and leaves the files as they are."""
    async with chat.between_turns() as session:
        await session.rewind_conversation(turn)
    workbench.feed.changed("files", "sessions")


@get("/turns/{turn:int}/uploads")
async def uploads(chat: TheChat, turn: FromPath[int]) -> list[Upload]:
    """To send again with an edited message. What it names with @ is read afresh."""
    return await asyncio.to_thread(chat.project.conversations.uploads, chat.id, turn)


@get("/turns/{turn:int}/image")
async def attached_image(
    chat: TheChat, turn: FromPath[int], name: FromQuery[str]
) -> Response[bytes]:
    for part in (await asyncio.to_thread(chat.project.conversations.message, chat.id, turn)).parts:
        if isinstance(part, Image) and part.label == name:
            # An imported log could name any type.
            kind = "image/jpeg" if part.media_type == "image/jpeg" else "image/png"
            return Response(b64decode(part.data), media_type=kind)
    raise NotFoundException("That turn has no such image.")


HANDLERS = [changed_turns, diffs, revert, cut, uploads, attached_image]
