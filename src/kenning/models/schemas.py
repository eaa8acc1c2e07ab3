"""JSON Schemas in the forms that providers take."""

from typing import Any

MAX_NODES = 5000
_MAPS_OF_SCHEMAS = frozenset({"properties", "patternProperties"})
_DATA = frozenset({"enum", "const", "default", "examples"})
_PLAIN_KEYS = frozenset(
    {
        "type",
        "description",
        "enum",
        "required",
        "nullable",
        "minimum",
        "maximum",
        "minItems",
        "maxItems",
    }
)


def inline_references(schema: dict[str, Any]) -> dict[str, Any]:
    """Without `$ref` and `$defs`. A recursive reference becomes a plain object.

    Raises ValueError for a reference that leads nowhere, or a schema too large when written out.
    """
    budget = MAX_NODES

    def visit(node: Any, active: tuple[str, ...]) -> Any:
        nonlocal budget
        if isinstance(node, list):
            return [visit(item, active) for item in node]
        if not isinstance(node, dict):
            return node
        if (budget := budget - 1) < 0:
            raise ValueError(f"the schema has over {MAX_NODES} parts")
        if (reference := node.get("$ref")) is not None:
            rest = {key: value for key, value in node.items() if key != "$ref"}
            target = {"type": "object"} if reference in active else _follow(schema, reference)
            return visit({**target, **rest}, (*active, reference))
        return {
            key: child(key, value, active)
            for key, value in node.items()
            if key not in ("$defs", "definitions", "$schema", "$id")
        }

    def child(key: str, value: Any, active: tuple[str, ...]) -> Any:
        if key in _MAPS_OF_SCHEMAS and isinstance(value, dict):
            return {name: visit(item, active) for name, item in value.items()}
        return value if key in _DATA else visit(value, active)

    inlined: dict[str, Any] = visit(schema, ())
    return inlined


def _follow(root: dict[str, Any], reference: object) -> dict[str, Any]:
    node: Any = root if isinstance(reference, str) and reference.startswith("#") else None
    for key in str(reference).split("/")[1:]:
        key = key.replace("~1", "/").replace("~0", "~")
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        node = node.get(key) if isinstance(node, dict) else None
    if not isinstance(node, dict):
        raise ValueError(f"the reference {reference!r} leads nowhere")
    return node


def plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The subset that Gemini takes."""
    return _plain(inline_references(schema))


def _plain(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict):
        return {"type": "string"}
    for part in node.get("allOf", []):
        node = {
            **part,
            **node,
            "properties": {**part.get("properties", {}), **node.get("properties", {})},
        }
    plain = {key: value for key, value in node.items() if key in _PLAIN_KEYS}
    options = node.get("anyOf") or node.get("oneOf") or []
    if isinstance(plain.get("type"), list):
        options = [{**node, "type": kind} for kind in plain.pop("type")]
    if options := [_plain(o) for o in options if isinstance(o, dict) and o.get("type") != "null"]:
        return {**options[0], **plain} if len(options) == 1 else {"anyOf": options}
    if "const" in node:
        plain["enum"] = [node["const"]]
    if not all(isinstance(value, str) for value in plain.get("enum", [])):
        plain["description"] = f"{plain.get('description', '')} One of: {plain.pop('enum')}".strip()
    if node.get("properties"):
        plain["properties"] = {name: _plain(value) for name, value in node["properties"].items()}
    if required := [
        name for name in plain.pop("required", []) if name in plain.get("properties", {})
    ]:
        plain["required"] = required
    if plain.setdefault("type", "object" if "properties" in plain else "string") == "array":
        plain["items"] = _plain(node.get("items"))
    return plain
