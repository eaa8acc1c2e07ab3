"""Gets the model's next reply and saves it."""

import asyncio
import os
from collections.abc import Sequence
from itertools import count, takewhile

from msgspec.structs import replace

from kenning.agent.compaction.compactor import compact_after_overflow, make_room
from kenning.agent.context import Context
from kenning.agent.feature import Feature
from kenning.models.request import Request
from kenning.protocol.entries import Compaction
from kenning.protocol.errors import KenError, ModelError
from kenning.protocol.events import Event, Notice, Replied, ReplyDiscarded, TextDelta
from kenning.protocol.messages import Image, Message, Part, Text, ToolCall

MIN_OUTPUT_TOKENS = 64
MAX_ATTEMPTS = 5
_BAD_REQUEST = (400, 415, 422)


async def next_reply(context: Context, features: Sequence[Feature]) -> Message:
    for attempt in count(1):
        await make_room(context, features)
        try:
            reply = await _stream(context)
            break
        except ModelError as error:
            # Providers word a refused image in many ways, so any refusal of a new one counts.
            is_refused = error.fault == "fatal" and error.status in _BAD_REQUEST
            is_image = error.fault == "no_vision" or (is_refused and _has_new_image(context))
            if attempt == MAX_ATTEMPTS or not (is_image or error.fault == "overflow"):
                raise
            if error.fault == "overflow":
                await compact_after_overflow(context, features)
            else:
                _drop_images(context, error)
    return save_reply(context, reply)


def save_reply(context: Context, reply: Message) -> Message:
    reply = replace(reply, parts=_with_unique_ids(reply.parts, context.call_ids))
    context.conversation.add(reply)
    context.emit(Replied(reply, context.conversation.tokens, context.window))
    return reply


def build_request(context: Context) -> Request:
    conversation, fields = context.conversation, context.agent.fields
    assert conversation.setup
    margin = conversation.uncounted_tokens // 4 + context.window // 100
    room = context.window - conversation.tokens - margin
    return Request(
        system=conversation.setup.system,
        tools=conversation.setup.tools,
        messages=conversation.messages,
        max_tokens=min(fields.max_tokens or context.model.max_output, max(room, MIN_OUTPUT_TOKENS)),
        effort=context.choices.effort,
        temperature=fields.temperature,
        cache_key=context.id,
    )


async def _stream(context: Context) -> Message:
    shown: list[str] = []

    def emit(event: Event) -> None:
        if isinstance(event, TextDelta):
            shown.append(event.text)
        elif isinstance(event, ReplyDiscarded):
            shown.clear()
        context.emit(event)

    try:
        return await context.model.complete(build_request(context), emit)
    except asyncio.CancelledError:
        if shown:  # the user has read this much, and may refer to it
            partial = Message(
                "assistant", [Text("".join(shown))], context.model.name, stop="interrupted"
            )
            context.conversation.add(partial)
            context.emit(Replied(partial, context.conversation.tokens, context.window))
        raise


def _has_image(message: Message) -> bool:
    return any(isinstance(part, Image) or getattr(part, "images", None) for part in message.parts)


def _has_new_image(context: Context) -> bool:
    unanswered = takewhile(lambda m: m.role != "assistant", reversed(context.conversation.messages))
    return any(map(_has_image, unanswered))


def _drop_images(context: Context, error: ModelError) -> None:
    """Takes the images out of the context, or every later request would fail too."""
    messages = context.conversation.messages
    if not any(map(_has_image, messages)):
        raise error
    context.conversation.add(Compaction([], len(messages), len(messages), drop_images=True))
    what = "cannot see images" if error.fault == "no_vision" else "refused a request with images"
    problem = f"{context.model.name} {what}"
    if any(isinstance(part, Image) for part in messages[-1].parts):
        raise KenError(
            f"{problem}. Choose a model with vision, or describe the image in words. ({error})"
        )
    context.emit(Notice(f"{problem}, so they are left out.", "warning"))


def _with_unique_ids(parts: list[Part], taken: set[str]) -> list[Part]:
    """Gives each call an id of its own. Some servers give none, or repeat them."""
    unique: list[Part] = []
    for part in parts:
        if isinstance(part, ToolCall):
            if not part.id or part.id in taken:
                part = replace(part, id=f"call_{os.urandom(6).hex()}")
            taken.add(part.id)
        unique.append(part)
    return unique
