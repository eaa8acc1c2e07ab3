"""Checks each tool that a server lists, because a provider refuses a whole request over one."""

import re
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import msgspec

from kenning.features.mcp.catalogue import ServerTool
from kenning.models.schemas import inline_references, plain_schema
from kenning.protocol.words import shorten

MAX_DESCRIPTION = 2000  # characters
MAX_SCHEMA_BYTES = 100_000
_CURRENT, *_OLDER = (
    draft(draft.META_SCHEMA)
    for draft in (
        jsonschema.Draft202012Validator,
        jsonschema.Draft7Validator,
        jsonschema.Draft4Validator,
    )
)
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "not", "enum")
_PORTABLE_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def vet(listed: dict[str, Any]) -> ServerTool:
    """Raises ValueError, saying what is wrong, for a tool that no model could call."""
    name, description = listed.get("name"), listed.get("description")
    if not isinstance(name, str) or not name.strip():
        raise ValueError("it has no name")
    given = listed.get("inputSchema") or {}
    if not isinstance(given, dict) or given.get("type", "object") != "object":
        raise ValueError("its schema is not that of an object")
    try:
        schema = {"type": "object", "properties": {}, **inline_references(given)}
        if len(msgspec.json.encode(schema)) > MAX_SCHEMA_BYTES:
            raise ValueError(f"its schema is over {MAX_SCHEMA_BYTES:,} bytes")
        schema = {key: value for key, value in schema.items() if value is not None}
        fault = next(_CURRENT.iter_errors(schema), None)
        if fault and not any(draft.is_valid(schema) for draft in _OLDER):
            raise ValueError(f"its schema is not valid: {shorten(fault.message, 120)}")
    except RecursionError as error:
        raise ValueError("its schema is nested too deeply") from error
    hints = listed.get("annotations")
    return ServerTool(
        name,
        description.strip()[:MAX_DESCRIPTION] if isinstance(description, str) else "",
        _with_items(schema),
        is_portable=fault is None and _is_portable(schema),
        is_read_only=isinstance(hints, dict) and hints.get("readOnlyHint") is True,
    )


def _is_portable(schema: dict[str, Any]) -> bool:
    try:
        plain_schema(schema)
    except (ValueError, TypeError, AttributeError):
        return False
    return (
        schema["type"] == "object"
        and not any(key in schema for key in _NOT_AT_THE_TOP)
        and all(map(_PORTABLE_NAME.fullmatch, schema.get("properties", {})))
    )


def _with_items(node: Any) -> Any:
    """OpenAI refuses an array that does not say what it holds."""
    if isinstance(node, list):
        return [_with_items(item) for item in node]
    if not isinstance(node, dict):
        return node
    filled = {
        key: value
        if key in ("enum", "const", "default", "examples") and "type" in node
        else _with_items(value)
        for key, value in node.items()
    }
    kinds = node.get("type")
    is_array = kinds == "array" or (isinstance(kinds, list) and "array" in kinds)
    return {"items": {}, **filled} if is_array else filled
