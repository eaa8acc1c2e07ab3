"""What a server offers, kept on disk so that it need not start until it is called."""

import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kenning.features.mcp.launch import Program, ServerTarget
from kenning.protocol.errors import UsageError
from kenning.protocol.version import VERSION
from kenning.store.folders import cache_folder, write_private

SILENT_MINUTES = 60  # for which turns go on without a server that kept one waiting
_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar")


class ServerTool(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str
    schema: dict[str, Any]
    is_portable: bool = True  # every provider takes the schema in a list of tools
    is_read_only: bool = False  # the server's own word, so it never decides a permission
    reads_resources: bool = False  # ours, standing for the server's resources


class PromptArgument(Struct, frozen=True):
    name: str
    required: bool


class ServerPrompt(Struct, frozen=True):
    name: str
    description: str
    arguments: list[PromptArgument]


class Catalogue(Struct, frozen=True):
    tools: list[ServerTool] = []
    prompts: list[ServerPrompt] = []
    instructions: str = ""
    left_out: dict[str, str] = {}  # a tool's name, and what is wrong with it


class _Saved(Struct):
    stamp: str
    catalogue: Catalogue


def read_catalogue(launch: ServerTarget) -> Catalogue | None:
    try:
        saved = msgspec.json.decode(_path(launch).read_bytes(), type=_Saved)
    except (OSError, msgspec.DecodeError):
        return None
    return saved.catalogue if saved.stamp == _stamp(launch) else None


def save_catalogue(launch: ServerTarget, catalogue: Catalogue) -> None:
    with suppress(OSError):  # the server is then asked again next time
        write_private(_path(launch), msgspec.json.encode(_Saved(_stamp(launch), catalogue)))
        _silence_path(launch).unlink(missing_ok=True)


def note_silence(launch: ServerTarget) -> None:
    with suppress(OSError):
        write_private(_silence_path(launch), _stamp(launch).encode())


def was_silent(launch: ServerTarget) -> bool:
    """Whether it was lately waited for in vain, by any process."""
    path = _silence_path(launch)
    try:
        is_recent = time.time() - path.stat().st_mtime < SILENT_MINUTES * 60
        return is_recent and path.read_bytes() == _stamp(launch).encode()
    except OSError:
        return False


def _silence_path(launch: ServerTarget) -> Path:
    return _path(launch).with_suffix(".silent")


def _path(launch: ServerTarget) -> Path:
    return cache_folder("mcp") / f"{sha256(ascii(launch).encode()).hexdigest()[:32]}.json"


def _stamp(launch: ServerTarget) -> str:
    """Changes when someone edits the server's own script, which may have changed its tools."""
    stamp = VERSION
    if isinstance(launch, Program):
        command, *arguments = launch.argv
        for name in (command, *(word for word in arguments if word.endswith(_SCRIPT_SUFFIXES))):
            with suppress(OSError, ValueError):
                if os.path.isfile(path := os.path.join(launch.cwd, name)):
                    stamp += f" {os.stat(path).st_mtime_ns}"
    return stamp


_WORD = re.compile(r"""(?:([\w-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")


def usage(prompt: ServerPrompt) -> str:
    return " ".join(
        a.name.upper() if a.required else f"[{a.name.upper()}]" for a in prompt.arguments
    )


def parse_arguments(prompt: ServerPrompt, line: str) -> dict[str, str]:
    """Values come in order or as `name=value`, and the last argument takes the rest as typed."""
    names = [argument.name for argument in prompt.arguments]
    values: dict[str, str] = {}
    loose: list[re.Match[str]] = []
    for word in _WORD.finditer(line):
        if word[1] in names and word[1] not in values:
            values[word[1]] = _unquoted(word)
        else:
            loose.append(word)
    free = [name for name in names if name not in values]
    if loose and not free:
        raise UsageError(f"Too many arguments. It takes: {usage(prompt) or 'none'}")
    for name, word in zip(free, loose, strict=False):
        values[name] = word[0] if word[1] else _unquoted(word)
    if len(loose) > len(free):
        first, *rest = loose[len(free) - 1 :]
        gaps = (line[len(line[: word.start()].rstrip()) : word.end()] for word in rest)
        values[free[-1]] = first[0] + "".join(gaps)
    if missing := [a.name for a in prompt.arguments if a.required and a.name not in values]:
        raise UsageError(f"Missing: {', '.join(missing)}. It takes: {usage(prompt)}")
    return values


def _unquoted(word: re.Match[str]) -> str:
    return word[2] or word[3] or word[4] or ""
