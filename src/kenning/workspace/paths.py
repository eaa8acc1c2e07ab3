"""Finds the workspace, and resolves and shows paths in it."""

import os
from pathlib import Path

from kenning.config.levels import FOLDER
from kenning.protocol.errors import ToolError, UsageError
from kenning.protocol.words import valid_unicode


def git_root(folder: Path) -> Path | None:
    for candidate in (folder, *folder.parents):
        marker = candidate / ".git"
        # A file is a worktree's or a submodule's pointer. An empty folder is no repository.
        if os.path.isfile(marker) or os.path.isfile(marker / "HEAD"):
            return candidate
    return None


def current_folder() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def existing_folder(path: Path | str) -> Path:
    try:
        folder = Path(os.path.realpath(os.path.expanduser(path)))
    except FileNotFoundError as error:
        raise UsageError("The current folder no longer exists. Change to one that does.") from error
    if not folder.is_dir():
        raise UsageError(f"{path} is not a folder.")
    if valid_unicode(str(folder)) != str(folder):
        raise UsageError(f"The path {valid_unicode(str(folder))} is not UTF-8. Rename the folder.")
    return folder


def find_workspace(start: Path | str = ".") -> Path:
    """The nearest folder with .agents/ in the repository, else its root; outside git, `start`."""
    folder = existing_folder(start)
    repository = git_root(folder)
    if repository is None:
        return folder
    while folder != repository and not (folder / FOLDER).is_dir():
        folder = folder.parent
    return folder


def resolve(root: Path, written: str) -> Path:
    """Where a path really leads, links followed, whether or not it exists."""
    if "\0" in written or not written.strip():
        raise ToolError(f"{written!r} is not a path.")
    return Path(os.path.realpath(os.path.join(root, os.path.expanduser(written))))


def resolve_parent(root: Path, written: str) -> Path:
    """Like `resolve`, but a link at the end stands for itself, as it does when deleted."""
    parent, name = os.path.split(os.path.expanduser(written).rstrip("/"))
    if name in ("", ".", "..") or "\0" in name:
        return resolve(root, written)
    return resolve(root, parent or ".") / name


def shown(root: Path, path: Path) -> str:
    """Relative inside the workspace, and absolute outside it."""
    text, prefix = str(path), f"{root}/"
    return "." if path == root else text.removeprefix(prefix)
