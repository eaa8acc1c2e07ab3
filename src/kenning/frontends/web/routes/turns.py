"""Past turns: what they changed and attached, and taking them back."""

import re
from base64 import b64decode
from typing import Literal

from litestar import Response, get, post
from litestar.exceptions import NotFoundException
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from kenning.agent.attachments import Upload
from kenning.agent.transcript import shown_text
from kenning.app.host.chat import Chat
from kenning.app.host.workbench import Workbench
from kenning.features.undo import service as undo
from kenning.frontends.web.routes.dependencies import TheChat, TheWorkbench
from kenning.protocol.errors import UsageError
from kenning.protocol.messages import FileDiff, Image, Message, Text
from kenning.protocol.undo import ChangedTurn, UndoPlan, UndoRequest
from kenning.store.sessions import SessionStore


class Reversal(Struct):
    action: Literal["undo", "redo", "rewind"]
    apply: bool = False  # else only a preview
    keep: list[str] = []
    include_unsure: bool = False


@get("/changes")
async def changed_turns(chat: TheChat) -> list[ChangedTurn]:
    return await undo.changed_turns(chat.project, chat.id)


@get("/diffs")
async def diffs(chat: TheChat, turn: FromQuery[int | None] = None) -> list[FileDiff]:
    return await undo.diffs(chat.project, chat.id, turn)


@post("/turns/{turn:int}/revert", status_code=200)
async def revert(
    workbench: TheWorkbench, chat: TheChat, turn: FromPath[int], data: JSONBody[Reversal]
) -> UndoPlan:
    request = UndoRequest(data.action, chat.id, turn, data.keep, data.include_unsure)
    if not data.apply:
        return await undo.preview(chat.project, request)
    try:
        async with chat.between_turns() as session:
            if data.action == "rewind":
                return await undo.rewind(
                    session, turn, keep=data.keep, include_unsure=data.include_unsure
                )
            return await undo.apply(chat.project, request)
    finally:
        workbench.feed.changed("files", "sessions", "knowledge")


@post("/turns/{turn:int}/cut", status_code=204)
async def cut(workbench: TheWorkbench, chat: TheChat, turn: FromPath[int]) -> None:
    """Rewinds the conversation, and leaves the files as they are."""
    async with chat.between_turns() as session:
        await undo.rewind_conversation(session, turn, prefill=False)
    workbench.feed.changed("files", "sessions")


async def _message(workbench: Workbench, chat: Chat, turn: int) -> Message:
    entries = await workbench.workspace_of(chat).query(lambda db: SessionStore(db).entries(chat.id))
    for logged in entries:
        if logged.seq == turn and isinstance(logged.entry, Message):
            return logged.entry
    raise UsageError(f"The conversation has no turn {turn}.")


@get("/turns/{turn:int}/uploads")
async def uploads(workbench: TheWorkbench, chat: TheChat, turn: FromPath[int]) -> list[Upload]:
    """To send again with an edited message. What it names with @ is read afresh."""
    message = await _message(workbench, chat, turn)
    found = []
    for part in message.parts:
        if isinstance(part, Image):
            found.append(Upload(part.label, b64decode(part.data)))
        elif isinstance(part, Text) and part.source == "attached" and not part.seen:
            text = re.sub(r"\A<attached>\n==> .*\n?|</attached>\Z", "", part.text)
            found.append(Upload(part.label, text.encode()))
    typed = shown_text(message).replace('@"', "@")
    return [upload for upload in found if f"@{upload.name}" not in typed]


@get("/turns/{turn:int}/image")
async def attached_image(
    workbench: TheWorkbench, chat: TheChat, turn: FromPath[int], name: FromQuery[str]
) -> Response[bytes]:
    for part in (await _message(workbench, chat, turn)).parts:
        if isinstance(part, Image) and part.label == name:
            # An imported log could name any type.
            kind = "image/jpeg" if part.media_type == "image/jpeg" else "image/png"
            return Response(b64decode(part.data), media_type=kind)
    raise NotFoundException("That turn has no such image.")


HANDLERS = [changed_turns, diffs, revert, cut, uploads, attached_image]
