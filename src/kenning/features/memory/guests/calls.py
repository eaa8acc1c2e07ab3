"""What a call of Claude Code's or Codex's would do, from the event that its hook gets."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from kenning.features.memory.guests.state import content_of
from kenning.protocol.effects import Effect, Fetch, Read, Run, UseMcp, Write
from kenning.protocol.patterns import lazy_pattern
from kenning.workspace.line_changes import LineChanges, line_changes
from kenning.workspace.paths import resolve, shown

_PATCHED = lazy_pattern(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")


class GuestCall(NamedTuple):
    effects: Sequence[Effect]
    changes: Sequence[LineChanges] = ()


def read_call(
    name: str, given: dict[str, Any], here: Path, root: Path, *, has_run: bool
) -> GuestCall:
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return GuestCall([UseMcp(server, tool)])
    command = given.get("command") or given.get("cmd") or ""
    command = shlex.join(command) if isinstance(command, list) else str(command)
    if name == "apply_patch":
        return _patch(command, here, root)
    if command:
        move = "" if here == root or has_run else f"cd {shlex.quote(str(here))} && "
        return GuestCall([Run(f"{move}{{\n{command}\n}}" if move else command)])
    if name == "WebFetch":
        return GuestCall([Fetch(urlsplit(given.get("url", "")).hostname or "")])
    written = given.get("file_path") or given.get("notebook_path") or given.get("path")
    if not (isinstance(written, str) and written.strip()):
        return GuestCall([])
    path = resolve(here, written)
    if name in ("Write", "Edit", "MultiEdit", "NotebookEdit"):
        before = b"" if has_run else content_of(path)
        return GuestCall([Write(path)], [_edit(shown(root, path), before, given)])
    return GuestCall([Read(path)])


def _edit(name: str, before: bytes, given: dict[str, Any]) -> LineChanges:
    if (whole := given.get("content", given.get("new_source"))) is not None:
        return line_changes(name, before, _bytes(whole))
    edits = given.get("edits") or [given]
    pairs = [(_bytes(e.get("old_string", "")), _bytes(e.get("new_string", ""))) for e in edits]
    after = before = before.replace(b"\r\n", b"\n")
    for (old, new), edit in zip(pairs, edits, strict=True):
        if not old or old not in after:  # the assistant's matching is more lenient than this
            return line_changes(name, *(b"\n".join(side) for side in zip(*pairs, strict=True)))
        after = after.replace(old, new, -1 if edit.get("replace_all") else 1)
    return line_changes(name, before, after)


def _patch(text: str, here: Path, root: Path) -> GuestCall:
    effects: list[Effect] = []
    changes: list[LineChanges] = []
    old: list[str] = []
    number = 0  # of the last line that was placed in the new file
    for line in text.splitlines():
        if heading := _PATCHED.fullmatch(line.strip()):
            path = resolve(here, heading[2])
            effects.append(Write(path, os.path.isdir(path)))
            if heading[1] != "Move to":
                old, number = content_of(path).decode(errors="replace").splitlines(), 0
            changes.append(
                LineChanges(shown(root, path), [], old[:] if heading[1] == "Delete File" else [])
            )
        elif changes and line.startswith("+"):
            changes[-1].added.append((number := number + 1, line[1:]))
        elif changes and line.startswith((" ", "-")):
            is_removed = line[0] == "-"
            changes[-1].removed.extend([line[1:]] * is_removed)
            if line[1:] in old[number:]:  # near enough: a patch has no line numbers
                number = old.index(line[1:], number) + (not is_removed)
    return GuestCall(effects, changes)


def _bytes(text: object) -> bytes:
    return str(text).encode(errors="replace")
