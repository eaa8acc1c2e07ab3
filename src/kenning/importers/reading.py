"""Reads other programs' files, and leaves them as they are."""

import json
import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kenning.config.files import broken, parse_yaml
from kenning.protocol.words import valid_unicode

T = TypeVar("T")

MAX_SOURCE_BYTES = 100_000_000


def read_data(path: Path, shape: type[T]) -> T:
    """JSON, JSON with comments, YAML or TOML, by the file's name."""
    try:
        return shaped(_parse(_read(path), path), shape, path)
    except (ValueError, RecursionError) as error:
        raise broken(
            path, None, f"cannot be parsed: {error}. Mend it, and import again."
        ) from error


def shaped(data: Any, shape: type[T], path: Path) -> T:
    try:
        return msgspec.convert(_cleaned(data), shape, strict=False)
    except msgspec.ValidationError as error:
        raise broken(path, None, f"{error}. Mend it, and import again.") from error


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise broken(path, None, f"over the limit of {MAX_SOURCE_BYTES:,} bytes.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise broken(path, None, "this is not UTF-8 text. Save the file as UTF-8.") from error


def _parse(text: str, path: Path) -> Any:
    if path.suffix in (".yaml", ".yml"):
        return parse_yaml(text, path)
    if path.suffix == ".toml":
        return tomllib.loads(text)
    if path.suffix == ".jsonc":
        import json5

        return json5.loads(text)
    return json.loads(text)


def _cleaned(data: Any) -> Any:
    """A null means the default. JavaScript cuts strings between the halves of an emoji."""
    if isinstance(data, dict):
        return {str(key): _cleaned(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return list(map(_cleaned, data))
    return valid_unicode(data) if isinstance(data, str) else data


def open_untouched(path: Path) -> "closing[sqlite3.Connection]":
    """Also takes a dump of a database, as .sql."""
    if path.suffix == ".sql":
        db = sqlite3.connect(":memory:")
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # so that it can write to no file
        db.executescript(_read(path))
        return closing(db)
    # Even a reader creates files beside a WAL database, unless it is told that nothing changes.
    is_in_use = any(path.with_name(path.name + end).exists() for end in ("-wal", "-journal"))
    uri = f"{path.resolve().as_uri()}?mode=ro&immutable={int(not is_in_use)}"
    return closing(sqlite3.connect(uri, uri=True))


def tables_of(path: Path) -> set[str]:
    """Empty for a file that is not a database."""
    try:
        with open_untouched(path) as db:
            return {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    except sqlite3.DatabaseError:
        return set()


def slug(name: str) -> str:
    """A name that is safe for a file, an agent or a command."""
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:64] or "unnamed"
