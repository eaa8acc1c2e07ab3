"""The few facts of a GGUF file that size its window.

gguf.GGUFReader takes seconds to decode the vocabulary first; this stops where that begins.
"""

import struct
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct

from kenning.protocol.errors import UsageError

MAX_LENGTH = 10_000_000  # of a string or an array
_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))


class Shape(Struct, frozen=True):
    trained_window: int | None
    token_bytes: int | None  # of attention cache, for each token of the window


def read_shape(path: Path) -> Shape:
    try:
        with path.open("rb") as file:
            return shape_of(_fields(file))
    except (ValueError, KeyError, RecursionError, struct.error) as error:
        raise UsageError(f"{path} is not a whole GGUF model. Download it again.") from error


def _fields(file: BinaryIO) -> dict[str, Any]:
    magic, _, _, count = struct.unpack("<4sIQQ", file.read(24))
    if magic != b"GGUF":
        raise ValueError(magic)
    fields: dict[str, Any] = {}
    for _ in range(count):
        key = _value(file, _STRING)
        if key == "tokenizer.ggml.tokens" and any(k.endswith(".context_length") for k in fields):
            break
        fields[key] = _value(file, _value(file, 4))
    return fields


def _value(file: BinaryIO, kind: int) -> Any:
    if kind not in (_STRING, _ARRAY):
        form = f"<{_NUMBERS[kind]}"
        return struct.unpack(form, file.read(struct.calcsize(form)))[0]
    item = _value(file, 4) if kind == _ARRAY else None
    if (length := _value(file, 10)) > MAX_LENGTH:
        raise ValueError(length)
    if item is None:
        return file.read(length).decode(errors="replace")
    return [_value(file, item) for _ in range(length)]


def shape_of(fields: dict[str, Any]) -> Shape:
    def number(name: str) -> int:
        value = fields.get(f"{fields.get('general.architecture')}.{name}")
        values = value if isinstance(value, list) else [value]  # a list has one a layer
        return max((item for item in values if isinstance(item, int) and item > 0), default=0)

    heads = number("attention.head_count")
    width = number("attention.key_length") or number("embedding_length") // (heads or 1)
    layers = number("block_count") // (number("full_attention_interval") or 1)
    # A key and a value, of two bytes a number.
    token_bytes = 4 * layers * (number("attention.head_count_kv") or heads) * width
    return Shape(number("context_length") or None, token_bytes or None)
