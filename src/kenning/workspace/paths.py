"""Finds the workspace, and resolves and shows paths in it."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from kenning.config.levels import FOLDER
from kenning.protocol.errors import ToolError, UsageError
from kenning.protocol.words import valid_unicode


def git_root(folder: Path) -> Path | None:
    """The repository that holds a folder. One in the home folder does not count below it."""
    home = Path.home().resolve()
    for candidate in (folder, *folder.parents):
        if candidate == home and folder != home:
            break
        marker = candidate / ".git"
        # A file is a worktree's or a submodule's pointer. An empty folder is no repository.
        if os.path.isfile(marker) or os.path.isfile(marker / "HEAD"):
            return candidate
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
    try:
        return Path(os.path.realpath(as_on_disk(os.path.join(root, os.path.expanduser(written)))))
    except UnicodeEncodeError as error:
        raise ToolError(f"This machine's locale cannot name the file {written}.") from error


def as_on_disk(path: str) -> str:
    """The path that looks the same, if this one is not there: nobody can type the difference."""
    if (path.isascii() and " " not in path) or os.path.lexists(path):
        return path
    parent, name = os.path.split(path)
    parent = as_on_disk(parent) if parent != path else parent
    with suppress(OSError):
        twins = [other for other in os.listdir(parent) if _looks(other) == _looks(name)]
        name = twins[0] if len(twins) == 1 else name
    return os.path.join(parent, name)


def _looks(name: str) -> str:
    return re.sub(r"\s", " ", unicodedata.normalize("NFC", name))


def resolve_parent(root: Path, written: str) -> Path:
    """Like `resolve`, but a link at the end stands for itself, as it does when deleted."""
    parent, name = os.path.split(os.path.expanduser(written).rstrip("/"))
    if name in ("", ".", "..") or "\0" in name:
        return resolve(root, written)
    return Path(as_on_disk(str(resolve(root, parent or ".") / name)))


def shown(root: Path, path: Path) -> str:
    """Relative inside the workspace, and absolute outside it."""
    text, prefix = str(path), f"{root}/"
    return "." if path == root else text.removeprefix(prefix)
