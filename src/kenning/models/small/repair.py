"""Mends a call that its tool would refuse, where only one thing can have been meant."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from kenning.models.small import loose_json
from kenning.protocol.messages import ToolCall, ToolSpec

Schema = Mapping[str, Any]

# What other assistants call our tools and arguments, in lower case and without separators.
_TOOL_NAMES = {
    "command": "bash shell sh run exec execute terminal runcommand executecommand execcommand "
    "executebash runshellcommand shellcommand runterminalcmd",
    "read_files": "read readfile view viewfile cat openfile",
    "write_files": "write writefile createfile writetofile",
    "edit_files": "edit editfile multiedit replace strreplace searchreplace replaceinfile",
    "list_files": "ls list listdir listdirectory glob findfiles",
    "search_files": "grep rg ripgrep search grepsearch searchfilecontent",
    "delete_files": "delete deletefile removefile rm",
    "make_directory": "mkdir createdirectory",
    "web_fetch": "fetch fetchurl",
    "plan": "updateplan",
}
_PATH = "path file filepath filename absolutepath targetfile"
_ARGUMENT_NAMES = {
    "path": f"{_PATH} dir directory dirpath folder",
    "paths": f"{_PATH} files filepaths filenames",
    "files": "file edits",
    "command": "cmd script",
    "content": "contents text filetext",
    "old_string": "old oldstr oldtext search",
    "new_string": "new newstr newtext replace",
    "pattern": "query regex",
    "glob": "pattern include filepattern",
    "background": "runinbackground isbackground",
    "offset": "startline",
    "steps": "plan",
}
_REMARKS = frozenset({"description", "explanation", "justification"})  # they change nothing
_WRAPPERS = ("arguments", "parameters", "args", "input")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


def tool_named(name: str, tools: Collection[str]) -> str | None:
    if name in tools:
        return name
    plain = _plain(re.sub(r"^(functions?|tools?|default_api)[.:]|(<\||:\d+$).*", "", name))
    found = [t for t in tools if plain == _plain(t) or plain in _TOOL_NAMES.get(t, "").split()]
    return found[0] if len(found) == 1 else None


def repair_call(call: ToolCall, tools: Mapping[str, ToolSpec]) -> ToolCall:
    """Mends a call's name and arguments to fit a tool. One that fits is left as it is."""
    if call.cut_off or not (name := tool_named(call.name, tools)):
        return call
    parsed = call.parsed_arguments()
    with suppress(ValueError, RecursionError):
        given = _decode(call.arguments) if parsed is None else parsed
        # Our tools refuse an unknown argument. By JSON Schema's default, a server's take it.
        mended = _Mender(is_open=name.startswith("mcp__")).arguments(given, tools[name].parameters)
        if isinstance(mended, dict) and mended != parsed:
            return replace(call, name=name, arguments=msgspec.json.encode(mended).decode())
    return replace(call, name=name)


def _decode(arguments: str) -> Any:
    is_encoded_twice = arguments.lstrip().startswith('"')
    return loose_json.loads(json.loads(arguments) if is_encoded_twice else arguments)


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


class _Mender:
    def __init__(self, *, is_open: bool) -> None:
        self._is_open = is_open

    def arguments(self, given: Any, schema: Schema) -> Any:
        required, properties = _required(schema), _properties(schema)
        if isinstance(given, list) and len(required) == 1:
            given = {required[0]: given}
        if isinstance(given, dict) and len(given) == 1 and required:
            [(key, inner)] = given.items()
            if key in _WRAPPERS and key not in properties and isinstance(inner, dict):
                given = inner
        return self._value(given, schema)

    def _value(self, value: Any, schema: Any) -> Any:
        schema = schema if value is None else _not_null(schema)
        kind = schema.get("type") if isinstance(schema, dict) else None
        if isinstance(value, str) and kind in ("array", "object"):
            with suppress(ValueError):
                value = loose_json.loads(value)
        if kind == "object" and isinstance(value, dict):
            return self._object(value, schema)
        if kind == "array" and value is not None:
            items = value if isinstance(value, list) else [value]
            return [self._value(item, schema.get("items")) for item in items]
        return _scalar(value, kind)

    def _object(self, given: dict[str, Any], schema: Schema) -> dict[str, Any]:
        properties, required = _properties(schema), _required(schema)
        is_open = schema.get("additionalProperties", self._is_open or not properties) is not False
        given = _renamed(given, properties, required if is_open else properties)
        unknown = {key: value for key, value in given.items() if key not in properties}
        absent = [key for key in required if key not in given]
        if unknown and len(required) == 1 and (absent or not is_open):
            given = self._folded(given, unknown, required[0], properties)
        return {
            key: self._value(value, properties.get(key))
            for key, value in given.items()
            if not (key in _REMARKS and key not in properties and not is_open)
            if not (value is None and key not in required and _refuses_null(properties.get(key)))
        }

    def _folded(
        self, given: dict[str, Any], loose: dict[str, Any], name: str, properties: Schema
    ) -> dict[str, Any]:
        """{path, content} as {files: [{path, content}]}, and one path beside several edits."""
        shape, items = properties.get(name, {}).get("items"), given.get(name, [{}])
        if not (isinstance(shape, dict) and _required(shape) and isinstance(items, list)):
            return given
        if not all(isinstance(item, dict) and not set(item) & set(loose) for item in items):
            return given
        folded = [self._object(loose | item, shape) for item in items]
        if not all(
            set(_required(shape)) <= set(item) <= set(_properties(shape)) for item in folded
        ):
            return given
        return {key: value for key, value in given.items() if key in properties} | {name: folded}


def _renamed(given: dict[str, Any], properties: Schema, wanted: Collection[str]) -> dict[str, Any]:
    names: dict[str, str] = {}
    for target in wanted:
        spellings = {_plain(target), *_ARGUMENT_NAMES.get(target, "").split()}
        found = [key for key in given if key not in properties and _plain(key) in spellings]
        takes_objects = target == "files" and all(isinstance(given[key], str) for key in found)
        if target not in given and len(found) == 1 and not takes_objects:
            names[found[0]] = target
    return {names.get(key, key): value for key, value in given.items()}


def _scalar(value: Any, kind: object) -> Any:
    match kind, value:
        case "integer" | "number", str() if _NUMBER.fullmatch(value.strip()):
            return json.loads(value)
        case "boolean", str() if value.strip().lower() in ("true", "false"):
            return value.strip().lower() == "true"
        case "string", int() if not isinstance(value, bool):
            return str(value)
        case "string", [str(only)] | ["bash" | "sh", "-c" | "-lc", str(only)]:
            return only
    return value


def _not_null(schema: Any) -> Any:
    """The one thing that an optional value is when it is given."""
    if not isinstance(schema, dict):
        return schema
    kinds, options = schema.get("type"), schema.get("anyOf") or schema.get("oneOf")
    if isinstance(kinds, list):
        options = [{**schema, "type": kind} for kind in kinds]
    elif kinds or not isinstance(options, list):
        return schema
    others = [o for o in options if not isinstance(o, dict) or o.get("type") != "null"]
    return others[0] if len(others) == 1 else schema


def _refuses_null(schema: Schema | None) -> bool:
    kind = schema and not schema.get("nullable") and schema.get("type")
    return isinstance(kind, str) and kind != "null"


def _properties(schema: Schema) -> dict[str, Schema]:
    found = schema.get("properties")
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: value if isinstance(value, dict) else {} for name, value in pairs}


def _required(schema: Schema) -> list[str]:
    found = schema.get("required")
    return [name for name in found if isinstance(name, str)] if isinstance(found, list) else []
