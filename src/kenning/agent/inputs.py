"""Turns what was entered into a message, with its `@paths`, files, images and piped text."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from kenning.agent.context import Context
from kenning.protocol.effects import Read
from kenning.protocol.errors import AttachmentError, ToolError, UsageError
from kenning.protocol.events import Notice
from kenning.protocol.messages import (
    MAX_TEXT_BYTES,
    Attachment,
    Message,
    Part,
    Text,
    Upload,
    is_image,
)
from kenning.protocol.words import valid_unicode
from kenning.tools.base import describe_os_error
from kenning.tools.list_files import list_folder
from kenning.tools.output import capped
from kenning.tools.reading import Reading, read_file, show_pdf
from kenning.workspace.images import load_image
from kenning.workspace.notebooks import Notebook, is_notebook
from kenning.workspace.numbering import WHOLE, Extent
from kenning.workspace.paths import as_on_disk
from kenning.workspace.textfiles import is_binary, is_pdf, text_of

MAX_ATTACHED_CHARACTERS = 400_000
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
    await context.prepare_root()
    if not context.turn.number:  # steering goes to the model that the turn began with
        await context.prepare_model()  # its window bounds what is attached
    parts += await attach_mentions(context, typed, template)
    for item in entered.attachments:
        parts += await asyncio.to_thread(attach, context, item)
    return Message("user", parts)


def attach(context: Context, item: Attachment) -> list[Part]:
    try:
        if not isinstance(item, Upload):
            return _read(context, Path(as_on_disk(os.fspath(item))).resolve(), _room(context))
        return _uploaded(context, item)
    except OSError as error:
        raise AttachmentError(f"Cannot attach {describe_os_error(error, context.root)}") from error
    except ToolError as error:
        raise AttachmentError(f"Cannot attach it: {error}") from error


async def attach_mentions(context: Context, typed: str, template: str = "") -> list[Part]:
    """Attaches each `@path`. One that the user did not type passes the gate first."""
    if "@" not in typed + template:
        return []
    from kenning.agent.mentions import find_mentions

    root, parts = context.root, []
    own = {m.key: m for m in find_mentions(typed, [context.start_folder, root])}
    mentions = list((own | {m.key: m for m in find_mentions(template, [root])} | own).values())
    room = max(_room(context) // max(len(mentions), 1), 400)
    for mention in mentions:
        try:
            if mention.path is None:
                raise ToolError("there is no such file or folder.")
            effects = [Read(mention.path)]
            if mention.key not in own or context.gate.forbids(effects[0]):
                await context.approvals.authorize(
                    "", "read_files", context.shown(mention.path), effects
                )
            parts += await asyncio.to_thread(
                _read, context, mention.path, room, Extent(mention.first, mention.last)
            )
        except (ToolError, OSError) as error:
            why = describe_os_error(error, root) if isinstance(error, OSError) else error
            context.emit(Notice(f"@{mention.written} was not attached: {why}", "warning"))
    return parts


def _room(context: Context) -> int:
    """How many characters may be attached: about a third of the window."""
    return min(context.window, MAX_ATTACHED_CHARACTERS)


def _read(context: Context, path: Path, room: int, extent: Extent = WHOLE) -> list[Part]:
    name = valid_unicode(context.shown(path))
    if path.is_dir():
        listing = list_folder(context.root, path, None, None).text
        return [_block(name, f"==> {name}/\n{valid_unicode(listing)[:room]}", {})]
    output = read_file(path, Reading(name, extent, room, number_every=0))
    seen = {valid_unicode(path): value for path, value in output.seen.items()}
    return [_block(name, output.text, seen), *output.images]


def _uploaded(context: Context, upload: Upload) -> list[Part]:
    name = valid_unicode(upload.name)
    if len(upload.content) > MAX_TEXT_BYTES:
        raise ToolError(f"{name} is over the limit of {MAX_TEXT_BYTES:,} bytes.")
    if is_image(name) or upload.content.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        return [load_image(upload.content, name)]
    images = []
    if is_pdf(upload.content):
        pdf = show_pdf(upload.content, Reading(name, WHOLE, MAX_INPUT_CHARACTERS))
        text, images = pdf.text, pdf.images
    elif is_binary(upload.content):
        raise ToolError(f"{name} is not text, an image or a PDF.")
    else:
        text = text_of(upload.content)
        notebook = Notebook.parse(text) if is_notebook(name) or '"nbformat"' in text else None
        text = "\n".join([f"==> {name}", *(notebook.shown_lines() if notebook else [text])])
    return [_block(name, capped(text, context.output_folder, _room(context)), {}), *images]


def _block(name: str, text: str, seen: dict[str, str]) -> Text:
    return Text(f"<attached>\n{text.rstrip()}\n</attached>", "attached", name, seen)
