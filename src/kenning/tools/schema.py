"""JSON Schemas for tools, as short as they can be."""

from typing import Any

import msgspec

from kenning.models.schemas import inline_references

_DROPPED = frozenset(
    {"title", "default", "additionalProperties", "minItems", "minimum", "exclusiveMinimum"}
)


def compact_schema(arguments: type) -> dict[str, Any]:
    compact: dict[str, Any] = _compact(inline_references(msgspec.json.schema(arguments)))
    compact.pop("description", None)
    return compact


def _compact(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    options = [option for option in schema.get("anyOf", []) if option != {"type": "null"}]
    if len(options) == 1:
        schema = {**options[0], **{key: value for key, value in schema.items() if key != "anyOf"}}
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        schema = {"type": "string", **schema}
    return {
        key: {name: _compact(v) for name, v in value.items()}
        if key == "properties"
        else _compact(value)
        for key, value in schema.items()
        if key not in _DROPPED and value != []
    }
