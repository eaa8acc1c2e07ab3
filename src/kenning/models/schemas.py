"""JSON Schemas in the forms that providers take."""

from typing import Any

import msgspec

MAX_NODES = 5000
_MAPS_OF_SCHEMAS = frozenset({"properties", "patternProperties"})
_DATA = frozenset({"enum", "const", "default", "examples"})
_BOUNDS = {
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
}
_KINDS: dict[type, str] = {bool: "boolean", int: "integer", float: "number"}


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


def with_open_objects_as_text(plain: dict[str, Any]) -> dict[str, Any]:
    """For Gemini, which wants every object's properties named. `repair_call` reads the text."""
    if plain.get("type") == "object" and "properties" not in plain:
        about = f"{plain.get('description', '')} A JSON object, as text."
        return {"type": "string", "description": about.strip()}
    changed = dict(plain)
    if "properties" in plain:
        pairs = plain["properties"].items()
        changed["properties"] = {name: with_open_objects_as_text(value) for name, value in pairs}
    if "items" in plain:
        changed["items"] = with_open_objects_as_text(plain["items"])
    if "anyOf" in plain:
        changed["anyOf"] = [with_open_objects_as_text(option) for option in plain["anyOf"]]
    return changed


def _plain(node: Any) -> dict[str, Any]:
    if not isinstance(node, dict):
        return {"type": "string"}
    for part in node.get("allOf", []):
        node = _merged(part, node)
    if options := _options(node):
        return options[0] if len(options) == 1 else {"anyOf": options}
    values = [node["const"]] if "const" in node else node.get("enum", [])
    values = [value for value in values if value is not None]
    kind = _kind(node, values)
    kept = ("description", "nullable", *_BOUNDS.get(kind, ()))
    plain = {"type": kind} | {key: node[key] for key in kept if key in node}
    if values and kind == "string" and all(isinstance(value, str) and value for value in values):
        plain["enum"] = values
    elif values:
        listed = msgspec.json.encode(values).decode()
        plain["description"] = f"{plain.get('description', '')} One of: {listed}".strip()
    if kind == "object" and (properties := node.get("properties")):
        plain["properties"] = {name: _plain(value) for name, value in properties.items()}
        if required := [name for name in node.get("required", []) if name in properties]:
            plain["required"] = required
    if kind == "array":
        plain["items"] = _plain(node.get("items"))
    return plain


def _merged(part: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
    properties = {**part.get("properties", {}), **node.get("properties", {})}
    required = list(dict.fromkeys([*part.get("required", []), *node.get("required", [])]))
    return {**part, **node, "properties": properties, "required": required}


def _options(node: dict[str, Any]) -> list[dict[str, Any]]:
    """The forms that a value may take, other than null. None where the node itself says enough."""
    listed = [o for o in node.get("anyOf") or node.get("oneOf") or [] if isinstance(o, dict)]
    if listed and not node.get("properties"):
        shared = {key: node[key] for key in ("type", "description") if key in node}
        options = [shared | option for option in listed]
    elif isinstance(node.get("type"), list):
        options = [{**node, "type": kind} for kind in node["type"]]
    else:
        return []
    return [_plain(option) for option in options if option.get("type") != "null"]


def _kind(node: dict[str, Any], values: list[Any]) -> str:
    if isinstance(kind := node.get("type"), str) and kind != "null":
        return kind
    if values:
        return _KINDS.get(type(values[0]), "string")
    return "object" if node.get("properties") else "array" if "items" in node else "string"


def exactly(**properties: dict[str, Any]) -> dict[str, Any]:
    """An object with these properties and no others, as a constrained reply needs."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
