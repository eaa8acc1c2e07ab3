"""Pure functions over a list of messages."""

from collections.abc import Sequence

from msgspec.structs import replace

from kenning.protocol.entries import Logged, Rewind
from kenning.protocol.messages import (
    Image,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    estimate_tokens,
)

LOST_RESULT = (
    "Kenning stopped before this call returned. It may not have run, or only in part: "
    "check before you repeat it."
)
PRUNED = "[Dropped to save room. If you still need it, ask for a smaller part.]"
DECLINED = "[Left out: the model declined to answer this.]"
IMAGE_TOKENS = 1500
_WORTH_PRUNING = 200  # characters
_OVERHEAD_TOKENS = 8


def repair(messages: Sequence[Message]) -> list[Message]:
    """A history that every provider accepts.

    Each call is followed by exactly one result, in the order of the calls. No reply is empty,
    and no result is without its call.
    """
    repaired: list[Message] = []
    for index, message in enumerate(messages):
        if message.role == "tool" or _is_empty(message):
            continue
        repaired.append(message)
        if calls := message.calls:
            found = _results_after(messages, index)
            repaired += [found.get(call.id) or _lost(call) for call in calls]
    return repaired


def _is_empty(message: Message) -> bool:
    return not message.text.strip() and not any(
        isinstance(p, ToolCall | Image) for p in message.parts
    )


def _results_after(messages: Sequence[Message], index: int) -> dict[str, Message]:
    found: dict[str, Message] = {}
    while (index := index + 1) < len(messages) and messages[index].role != "assistant":
        for result in messages[index].results:
            found.setdefault(result.call_id, messages[index])
    return found


def _lost(call: ToolCall) -> Message:
    return Message("tool", [ToolResult(call.id, call.name, LOST_RESULT, is_error=True)])


def standing(entries: Sequence[Logged]) -> list[Logged]:
    """The entries that no rewind has taken back."""
    kept: list[Logged] = []
    for logged in entries:
        if isinstance(logged.entry, Rewind):
            while kept and kept[-1].seq >= logged.entry.before:
                kept.pop()
        else:
            kept.append(logged)
    return kept


def without_reasoning(message: Message) -> Message:
    """Drops reasoning and signatures, which are invalid once the prefix has changed."""
    if message.role != "assistant":
        return message
    parts: list[Part] = [
        replace(part, signature="") if isinstance(part, ToolCall) else part
        for part in message.parts
        if not isinstance(part, Reasoning)
    ]
    return replace(message, parts=parts)


def without_images(message: Message, why: str) -> Message:
    def strip(part: Part) -> Part:
        if isinstance(part, Image):
            return Text(f"[The image {part.label} is left out: {why}.]", "context")
        if isinstance(part, ToolResult) and part.images:
            return replace(part, text=f"{part.text}\n[The image is left out: {why}.]", images=[])
        return part

    return replace(message, parts=[strip(part) for part in message.parts])


def without_declined(messages: Sequence[Message]) -> list[Message]:
    """Without what a model has just declined to answer, which would make it decline all else."""
    kept = list(messages)
    for index in reversed(range(len(kept))):
        message = kept[index]
        is_summary = any(isinstance(p, Text) and p.label == "summary" for p in message.parts)
        if message.role == "assistant" or is_summary:
            break
        results = [replace(r, text=DECLINED, images=[], notes=[]) for r in message.results]
        kept[index] = replace(message, parts=[*results] or [Text(DECLINED, "context")])
    return kept


def without_output(message: Message) -> Message:
    """Drops long results and images. Notes and loaded skills stay, being instructions."""

    def prune(part: Part) -> Part:
        if isinstance(part, ToolResult) and len(part.text) > _WORTH_PRUNING and part.name != "load":
            return replace(part, text=PRUNED)
        return part

    message = without_images(message, "it was dropped to save room")
    return replace(message, parts=[prune(part) for part in message.parts])


def message_tokens(message: Message) -> int:
    return _OVERHEAD_TOKENS + sum(map(_part_tokens, message.parts))


def _part_tokens(part: Part) -> int:
    match part:
        case Text() | Reasoning():
            return estimate_tokens(part.text)
        case Image():
            return IMAGE_TOKENS
        case ToolCall():
            return _OVERHEAD_TOKENS + estimate_tokens(part.name + part.arguments)
        case ToolResult():
            return estimate_tokens(part.full_text) + IMAGE_TOKENS * len(part.images)


def notes_of(message: Message) -> list[Text]:
    """The labelled things that Kenning added to a message."""
    texts = [part for part in message.parts if isinstance(part, Text)]
    texts += [note for result in message.results for note in result.notes]
    return [text for text in texts if text.source == "context" and text.label]
