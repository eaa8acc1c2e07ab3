"""Turns what the user entered into a message: `/commands`, `@paths` and attachments."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kenning.agent.attachments import Attachment, attach, attach_mentions
from kenning.protocol.errors import UsageError
from kenning.protocol.messages import Message, Part, Text
from kenning.protocol.words import valid_unicode

if TYPE_CHECKING:
    from kenning.agent.session import Session

MAX_INPUT_CHARACTERS = 2_000_000
_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)


async def compose_message(
    session: "Session", text: str, attachments: Sequence[Attachment]
) -> Message | None:
    """None if the input was a command that has done all there was to do."""
    if len(text) > MAX_INPUT_CHARACTERS:
        raise UsageError(
            f"The message is over {MAX_INPUT_CHARACTERS:,} characters. Save it, and name the file."
        )
    text = valid_unicode(text).strip()
    if not text and not attachments:
        raise UsageError("The message is empty.")
    parts: list[Part] = []
    if session.parent:
        parts = [Text(text, "template"), *await attach_mentions(session, "", text)]
    elif command := _COMMAND.fullmatch(text):
        from kenning.agent.slash.registry import run_command

        arguments = command[2] or ""
        prompt = await run_command(session, command[1], arguments)
        if prompt is None:
            return None
        await session.prepare_model()
        parts = [Text(prompt, "template", text), *await attach_mentions(session, arguments, prompt)]
    elif text:
        parts = [Text(text, "typed"), *await attach_mentions(session, text)]
    return Message(
        "user", [*parts, *(part for item in attachments for part in attach(session, item))]
    )
