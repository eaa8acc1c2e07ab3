"""Turns what was entered into a message, with its `@paths` and attachments."""

from collections.abc import Sequence

from msgspec import Struct

from kenning.agent.attachments import attach, attach_mentions
from kenning.agent.context import Context
from kenning.protocol.errors import UsageError
from kenning.protocol.messages import Attachment, Message, Part, Text, Upload
from kenning.protocol.words import valid_unicode
from kenning.workspace.textfiles import is_binary, text_of

MAX_INPUT_CHARACTERS = 2_000_000


class Entered(Struct, frozen=True):
    text: str
    attachments: Sequence[Attachment] = ()
    is_typed: bool = False  # piped and delegated text is not known to be the user's own
    expansion: str | None = None  # the prompt that a `/command` in `text` stands for


def read_input(text: str, attachments: Sequence[Attachment], *, is_typed: bool) -> Entered:
    last = attachments[-1] if attachments else None
    if not text and isinstance(last, Upload) and last.is_message and not is_binary(last.content):
        text, attachments, is_typed = text_of(last.content), attachments[:-1], False
    if len(text) > MAX_INPUT_CHARACTERS:
        raise UsageError(
            f"The message is over the limit of {MAX_INPUT_CHARACTERS:,} characters. Save it, and name the file."
        )
    text = valid_unicode(text).strip()
    if not text and not attachments:
        raise UsageError("The message is empty.")
    return Entered(text, attachments, is_typed)


async def compose_message(context: Context, entered: Entered) -> Message:
    text, parts = entered.text, list[Part]()
    typed, template = (text, "") if entered.is_typed else ("", text)
    if entered.expansion is not None:
        parts.append(Text(template := entered.expansion, "template", text))
    elif text:
        parts.append(Text(text, "typed" if typed else "template"))
    await context.prepare_model()  # its window bounds what is attached
    parts += await attach_mentions(context, typed, template)
    parts += [part for item in entered.attachments for part in attach(context, item)]
    return Message("user", parts)
