"""Asks a model a question of Kenning's own, whose answer is a list of items or a label."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from kenning.models.model import Model
from kenning.models.request import Request
from kenning.models.schemas import exactly
from kenning.protocol.errors import ModelError
from kenning.protocol.messages import Message, Text, Usage
from kenning.protocol.words import shorten

T = TypeVar("T", bound=Struct)

TIMEOUT_SECONDS = 600
MAX_ANSWER_TOKENS = 16_000  # a model may think first
_SMALL_ANSWER_TOKENS = 400


async def ask_for_items(
    model: Model, system: str, question: str, shape: type[T], spend: Callable[[Usage], None]
) -> list[T]:
    """Raises ModelError, also for an answer of another shape."""
    kinds = {str: {"type": "string"}, int: {"type": "integer"}}
    item = exactly(**{field.name: kinds[field.type] for field in msgspec.structs.fields(shape)})
    reply = await _ask(
        model, system, question, exactly(items={"type": "array", "items": item}), spend
    )
    try:
        return _parsed(reply, shape)
    except ValueError as error:
        raise ModelError(f"{model.name} gave an answer that cannot be used: {error}") from error


async def ask_for_label(
    model: Model, system: str, question: str, labels: list[str], spend: Callable[[Usage], None]
) -> str:
    """Empty if the answer names none. Raises ModelError."""
    schema = exactly(label={"type": "string", "enum": labels})
    reply = await _ask(model, system, question, schema, spend)
    return next((label for label in labels if f'"{label}"' in reply.text), "")


async def _ask(
    model: Model, system: str, question: str, schema: dict[str, Any], spend: Callable[[Usage], None]
) -> Message:
    most = _SMALL_ANSWER_TOKENS if model.needs_guiding else MAX_ANSWER_TOKENS
    request = Request(
        system=system,
        messages=[Message("user", [Text(question, "context")])],
        schema=schema,
        max_tokens=min(most, model.max_output, model.window // 3),
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            reply = await model.complete(request, lambda _: None, retries=1)
    except TimeoutError:
        raise ModelError(
            f"{model.name} gave no answer in {TIMEOUT_SECONDS} s.", "transient"
        ) from None
    if reply.usage:
        spend(reply.usage)
    return reply


def _parsed(reply: Message, shape: type[T]) -> list[T]:
    import json_repair

    # Repair would find an empty list in prose such as "- [ ] done", or finish half a pattern.
    is_json = '"items"' in reply.text or reply.text.lstrip("`json \n").startswith("[{")
    given = json_repair.loads(reply.text) if is_json and reply.stop != "length" else None
    listed = given.get("items") if isinstance(given, dict) else given
    if not (isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
        raise ValueError(shorten(reply.text, 80))
    filled = [{name: value for name, value in one.items() if value} for one in listed]
    return msgspec.convert(filled, list[shape], strict=False)  # type: ignore[valid-type]
