"""Gets the model's next reply and saves it."""

import asyncio
import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kenning.models.request import Request
from kenning.protocol.events import Event, Replied, ReplyDiscarded, TextDelta
from kenning.protocol.messages import Message, Part, Text, ToolCall

if TYPE_CHECKING:
    from kenning.agent.session import Session

MIN_OUTPUT_TOKENS = 64


async def next_reply(session: "Session") -> Message:
    reply = await _stream(session)
    reply = replace(reply, parts=_with_unique_ids(reply.parts, session.conversation.call_ids))
    session.conversation.add(reply)
    session.emit(Replied(reply, session.conversation.tokens, session.window))
    return reply


def build_request(session: "Session") -> Request:
    conversation, fields = session.conversation, session.agent.fields
    assert conversation.setup
    room = session.window - conversation.tokens - session.window // 50
    return Request(
        system=conversation.setup.system,
        tools=conversation.setup.tools,
        messages=conversation.messages,
        max_tokens=min(fields.max_tokens or session.model.max_output, max(room, MIN_OUTPUT_TOKENS)),
        effort=session.effort,
        temperature=fields.temperature,
        cache_key=session.id,
    )


async def _stream(session: "Session") -> Message:
    shown: list[str] = []

    def emit(event: Event) -> None:
        if isinstance(event, TextDelta):
            shown.append(event.text)
        elif isinstance(event, ReplyDiscarded):
            shown.clear()
        session.emit(event)

    try:
        return await session.model.complete(build_request(session), emit)
    except asyncio.CancelledError:
        if shown:  # the user has read this much, and may refer to it
            partial = Message(
                "assistant", [Text("".join(shown))], session.model.name, stop="interrupted"
            )
            session.conversation.add(partial)
            session.emit(Replied(partial, session.conversation.tokens, session.window))
        raise


def _with_unique_ids(parts: list[Part], taken: set[str]) -> list[Part]:
    """Some servers give no ids, or start from 0 in every reply."""
    unique: list[Part] = []
    used = {""}
    for part in parts:
        if isinstance(part, ToolCall):
            if part.id in used or part.id in taken:
                part = replace(part, id=f"call_{os.urandom(6).hex()}")
            used.add(part.id)
        unique.append(part)
    return unique
