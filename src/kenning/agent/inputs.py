"""Turns what the user entered into a message: `/commands`, `@paths` and attachments."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kenning.agent.attachments import Attachment, Upload, attach, attach_mentions
from kenning.protocol.errors import UsageError
from kenning.protocol.messages import Message, Part, Text
from kenning.protocol.words import valid_unicode
from kenning.workspace.textfiles import text_of

if TYPE_CHECKING:
    from kenning.app.session import Session

MAX_INPUT_CHARACTERS = 2_000_000
_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)


async def compose_message(
    session: "Session", text: str, attachments: Sequence[Attachment]
) -> Message | None:
    """None if the input was a command that has done all there was to do."""
    # Piped and delegated text is a request too, but not one that the user is known to have typed.
    is_typed = session.parent is None
    if (
        not text
        and attachments
        and isinstance(piped := attachments[-1], Upload)
        and piped.is_message
    ):
        text, attachments, is_typed = (
            text_of(piped.content),
            attachments[:-1],
            False,
        )
    if len(text) > MAX_INPUT_CHARACTERS:
        raise UsageError(
            f"The message is over the limit of {MAX_INPUT_CHARACTERS:,} characters. Save it, and name the file."
        )
    text = valid_unicode(text).strip()
    if not text and not attachments:
        raise UsageError("The message is empty.")
    typed, prompt = (text, "") if is_typed else ("", text)
    parts: list[Part] = [Text(text, "typed" if is_typed else "template")] if text else []
    if session.parent is None and (command := _COMMAND.fullmatch(text)):
        from kenning.app.commands.registry import is_meant_as_command, run_command

        name, arguments = command[1], command[2] or ""
        if is_meant_as_command(session, name, is_typed=is_typed):
            if (expanded := await run_command(session, name, arguments)) is None:
                return None
            typed, prompt, parts = (
                arguments * is_typed,
                expanded,
                [Text(expanded, "template", text)],
            )
    await session.prepare_model()  # its window bounds what is attached
    parts += await attach_mentions(session, typed, prompt)
    return Message(
        "user", [*parts, *(part for item in attachments for part in attach(session, item))]
    )
