"""The `list_files` tool."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from kenning.protocol.effects import Read
from kenning.protocol.errors import ToolError
from kenning.protocol.words import counted
from kenning.tools.base import Action, Arguments, Grant, Output, ToolContext, tool
from kenning.tools.globs import glob_filter
from kenning.workspace.paths import shown
from kenning.workspace.ripgrep import walk_files

DEFAULT_DEPTH = 2
MAX_WALKED = 200_000
MAX_SHOWN = 1000


class ListFiles(Arguments):
    path: str | None = None
    glob: str | None = None
    depth: Annotated[int, Meta(ge=1)] | None = None


@tool(
    "list_files",
    "List a folder, 2 levels deep, or find files by glob at any depth. Respects .gitignore.",
    ListFiles,
    parallel=True,
    essential=True,
)
def list_files(args: ListFiles, context: ToolContext) -> Action:
    folder = context.resolve(args.path or ".")

    async def run(_: Grant) -> Output:
        return await asyncio.to_thread(list_folder, context.root, folder, args.glob, args.depth)

    return Action(f"{context.shown(folder)} {args.glob or ''}".strip(), [Read(folder)], run)


def list_folder(root: Path, folder: Path, glob: str | None, depth: int | None) -> Output:
    name = shown(root, folder)
    if not folder.is_dir():
        raise ToolError(f"{name} is {'a file, not a folder' if folder.exists() else 'not there'}.")
    files = list(islice(walk_files(folder), MAX_WALKED))
    depth = depth or (None if glob else DEFAULT_DEPTH)
    entries: Counter[str] = Counter()
    for file in filter(glob_filter(glob, root, folder), files):
        parts = file.split("/")
        if depth is None or len(parts) <= depth:
            entries[file] = 0
        elif not glob:
            entries["/".join(parts[:depth]) + "/"] += 1
    remarks = {} if glob else _not_walked(folder, files, depth or 1)
    entries.update(dict.fromkeys(remarks, 0))
    prefix = "" if folder == root else f"{name.rstrip('/')}/"
    shallow_first = sorted(entries, key=lambda entry: (entry.rstrip("/").count("/"), entry))
    lines = [
        prefix
        + entry
        + (f" ({counted(entries[entry], 'file')})" if entries[entry] else remarks.get(entry, ""))
        for entry in sorted(shallow_first[:MAX_SHOWN])
    ]
    if len(entries) > MAX_SHOWN or len(files) == MAX_WALKED:
        lines.append("[There are more. Give a narrower path or glob.]")
    return Output(
        "\n".join(lines) or (f"No file matches {glob}." if glob else "No files."),
        counted(len(entries), "item"),
    )


def _not_walked(folder: Path, files: list[str], depth: int) -> dict[str, str]:
    """Links and empty folders, which ripgrep passes over."""
    walked = {
        "/".join(parts[:n])
        for parts in (file.split("/") for file in files)
        for n in range(min(len(parts), depth + 1))
    }
    found = {}
    for parent in sorted(name for name in walked | {""} if not name or name.count("/") + 1 < depth)[
        :MAX_SHOWN
    ]:
        with suppress(OSError), os.scandir(folder / parent) as children:
            for child in children:
                name = os.path.join(parent, child.name)
                if child.is_symlink():
                    found[name] = f" -> {os.readlink(child)}"
                elif child.is_dir() and name not in walked and not any(Path(child).iterdir()):
                    found[f"{name}/"] = " (empty)"
    return found
