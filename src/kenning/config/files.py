"""Reads the files that people write, and says where and why one is broken."""

import json
import os
import re
from io import StringIO
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kenning.protocol.errors import UsageError
from kenning.protocol.words import nearest

T = TypeVar("T")

MAX_FILE_BYTES = 1_000_000
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def broken(path: Path, line: int | None, cause: str) -> UsageError:
    return UsageError(f"{path}{f', line {line}' if line else ''}: {cause}")


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise broken(path, None, f"over the limit of {MAX_FILE_BYTES:,} bytes. Shorten it.")
        return path.read_text("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise broken(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from error
    except OSError as error:
        raise broken(path, None, f"cannot be read: {error.strerror}.") from error


def is_file_within(path: Path, boundary: Path | None) -> bool:
    """A repository's link must not make Kenning read, and send, a file from elsewhere."""
    return os.path.isfile(path) and (boundary is None or path.resolve().is_relative_to(boundary))


def read_json(path: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in pairs:
            if key in result:
                raise broken(path, line_of(path, key), f"`{key}` is given twice. Merge the two.")
            result[key] = value
        return result

    try:
        return json.loads(read_text(path).rstrip() or "{}", object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        hint = "JSON takes double quotes, and no comments or trailing commas"
        raise broken(path, error.lineno, f"not valid JSON: {error.msg}. ({hint}.)") from error
    except RecursionError as error:
        raise broken(path, None, "nested too deeply.") from error


def parse_yaml(text: str, path: Path, first_line: int = 1) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text) or {}
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or error
        raise broken(path, mark and mark.line + first_line, f"not valid YAML: {cause}.") from error


def split_front_matter(text: str) -> tuple[str, str]:
    match = _FRONT_MATTER.match(text)
    return (match[1], text[match.end() :].strip()) if match else ("", text.strip())


def read_markdown(path: Path) -> tuple[dict[str, Any], str]:
    """The front matter, if there is any, and the body."""
    header, body = split_front_matter(read_text(path))
    if not header.strip():
        return {}, body
    fields = parse_yaml(quote_prose(header), path, first_line=2)
    if not isinstance(fields, dict):
        raise broken(path, 2, "front matter must be `key: value` lines.")
    return fields, body


def quote_prose(header: str) -> str:
    # Files written for Claude Code hold unquoted colons and brackets in these two fields.
    return re.sub(
        r"(?m)^(description|argument-hint):[ \t]+([^\s'\"|>].*)$(?!\n[ \t]+\S)",
        lambda match: f"{match[1]}: {json.dumps(match[2].strip(), ensure_ascii=False)}",
        header,
    )


def read_env(path: Path, prefix: str = "") -> dict[str, str]:
    """The variables that start with `prefix`. Other lines may be in any program's syntax."""
    text = read_text(path, "replace" if prefix else "strict")
    if prefix not in text:
        return {}
    from dotenv.parser import parse_stream

    values = {}
    for binding in parse_stream(StringIO(text)):
        source = binding.original.string
        if (binding.error or (binding.key and binding.value is None)) and re.match(
            rf"\s*(export\s+)?{prefix}", source
        ):
            line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
            raise broken(path, line, "expected NAME=value, with any quotes closed.")
        if binding.key and binding.key.startswith(prefix) and binding.value:
            values[binding.key] = binding.value.strip()
    return values


def convert(
    data: Any,
    shape: type[T],
    path: Path,
    warnings: list[str],
    ignored: frozenset[str] = frozenset(),
) -> T:
    """Checks parsed data against its type. A key that looks misspelt is an error."""
    data = _known_keys(data, msgspec.inspect.type_info(shape), path, warnings, ignored)
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        keys = re.findall(r"\.([\w-]+)", str(error).partition(" - at ")[2])
        raise broken(path, line_of(path, keys[-1]) if keys else 1, f"{error}.") from error


def _known_keys(
    data: Any, shape: msgspec.inspect.Type, path: Path, warnings: list[str], ignored: frozenset[str]
) -> Any:
    def descend(value: Any, inner: msgspec.inspect.Type) -> Any:
        return _known_keys(value, inner, path, warnings, ignored)

    match shape, data:
        case msgspec.inspect.UnionType(types=options), _:
            for option in options:
                data = descend(data, option)
        case msgspec.inspect.ListType(item_type=item), list():
            return [descend(value, item) for value in data]
        case msgspec.inspect.DictType(value_type=item), dict():
            return {key: descend(value, item) for key, value in data.items()}
        case msgspec.inspect.StructType(fields=fields), dict():
            known = {field.encode_name: field.type for field in fields}
            for key in map(str, data.keys() - known.keys() - ignored - {"$schema"}):
                if meant := nearest(key, known, cutoff=0.8):
                    cause = f"unknown key `{key}`. Did you mean `{meant}`?"
                    raise broken(path, line_of(path, key), cause)
                warnings.append(
                    str(broken(path, line_of(path, key), f"unknown key `{key}`, ignored."))
                )
            return {
                k: descend(v, known[k]) for k, v in data.items() if k in known and v is not None
            }
    return data


def line_of(path: Path, key: str) -> int | None:
    text = read_text(path)
    match = re.search(rf"(?<![\w-]){re.escape(key)}([\"']?\s*[:=]|\"\s*[,\]])", text)
    return text.count("\n", 0, match.start()) + 1 if match else None
