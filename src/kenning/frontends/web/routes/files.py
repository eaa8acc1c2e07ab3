"""The files of a workspace and their history. No path leads out of it."""

import mimetypes
import os
from pathlib import Path
from typing import Annotated, Literal

from litestar import Response, get
from litestar.exceptions import NotFoundException, PermissionDeniedException
from litestar.params import FromQuery, PathParameter, QueryParameter
from msgspec import Struct

from kenning.app.commands.completion import complete_path
from kenning.app.host.workbench import Workspace
from kenning.config.levels import FOLDER
from kenning.config.secrets import redact
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.protocol.messages import FileDiff
from kenning.protocol.words import valid_unicode
from kenning.workspace import git_history
from kenning.workspace.git_history import Changes, Commit, CommitDetail
from kenning.workspace.paths import resolve, shown
from kenning.workspace.textfiles import is_binary, read_whole, regular_file_size, text_of

MAX_ENTRIES = 5000  # of one folder
MAX_SHOWN_BYTES = 2_000_000
_PICTURES = frozenset({".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico", ".svg", ".avif"})


class FolderEntry(Struct):
    name: str
    is_folder: bool
    ignored: bool


class Listing(Struct):
    entries: list[FolderEntry]
    left_out: int


class FileView(Struct):
    path: str
    kind: Literal["text", "image", "binary"]
    size: int
    modified_at: float
    text: str = ""
    is_cut: bool = False


def _inside(workspace: Workspace, written: str) -> Path:
    root = workspace.project.root
    path = resolve(root, os.path.join(root, written))
    if not path.is_relative_to(root):
        raise PermissionDeniedException("That path leads out of the workspace.")
    if path.parts[-2:] == (FOLDER, ".env"):
        raise PermissionDeniedException("This file holds keys, which the workbench never shows.")
    return path


def _without_keys(workspace: Workspace, path: Path, text: str) -> str:
    is_env = path.name.startswith(".env")
    return redact(text, workspace.project.settings.secrets()) if is_env else text


@get("/files", sync_to_thread=True)
def list_folder(workspace: TheWorkspace, path: FromQuery[str] = "") -> Listing:
    folder = _inside(workspace, path)
    with os.scandir(folder) as found:
        names = {entry.name: os.path.isdir(entry) for entry in found if entry.name != ".git"}
    first = sorted(names, key=lambda name: (not names[name], name.casefold()))[:MAX_ENTRIES]
    ignored = git_history.ignored(folder, first)
    entries = [FolderEntry(valid_unicode(name), names[name], name in ignored) for name in first]
    return Listing(entries, len(names) - len(first))


@get("/paths", sync_to_thread=True)
def find_files(
    workspace: TheWorkspace, search: Annotated[str, QueryParameter(max_length=500)]
) -> list[str]:
    found = complete_path(workspace.project, f"./{search}")  # so it never lists another folder
    return [path for path in found if not path.endswith("/")]


@get("/file", sync_to_thread=True)
def view_file(workspace: TheWorkspace, path: FromQuery[str]) -> FileView:
    file = _inside(workspace, path)
    name = valid_unicode(shown(workspace.project.root, file))
    size, modified_at = regular_file_size(file, name), file.stat().st_mtime
    if file.suffix.lower() in _PICTURES:
        return FileView(name, "image", size, modified_at)
    with file.open("rb") as opened:
        start = opened.read(MAX_SHOWN_BYTES)
    if is_binary(start):
        return FileView(name, "binary", size, modified_at)
    whole_lines = start.rpartition(b"\n")[0] or start if size > MAX_SHOWN_BYTES else start
    text = _without_keys(workspace, file, text_of(whole_lines))
    return FileView(name, "text", size, modified_at, text, size > MAX_SHOWN_BYTES)


@get("/image", sync_to_thread=True)
def view_image(workspace: TheWorkspace, path: FromQuery[str]) -> Response[bytes]:
    file = _inside(workspace, path)
    if file.suffix.lower() not in _PICTURES or (content := read_whole(file, path)) is None:
        raise NotFoundException("There is no such image.")
    return Response(content, media_type=mimetypes.guess_type(file)[0] or "image/png")


@get("/git/changes", sync_to_thread=True)
def list_changes(workspace: TheWorkspace) -> Changes:
    return git_history.changes(workspace.project.root)


@get("/git/diff", sync_to_thread=True)
def view_diff(workspace: TheWorkspace, path: FromQuery[str]) -> FileDiff:
    root, file = workspace.project.root, _inside(workspace, path)
    diff = git_history.uncommitted_diff(root, shown(root, file))
    return FileDiff(diff.path, _without_keys(workspace, file, diff.diff), diff.added, diff.removed)


@get("/git/log", sync_to_thread=True)
def list_commits(
    workspace: TheWorkspace, skip: Annotated[int, QueryParameter(ge=0, le=10**9)] = 0
) -> list[Commit]:
    return git_history.log(workspace.project.root, skip)


@get("/git/commits/{commit:str}", sync_to_thread=True)
def view_commit(
    workspace: TheWorkspace, commit: Annotated[str, PathParameter(pattern="^[0-9a-f]{4,64}$")]
) -> CommitDetail:
    if detail := git_history.commit_detail(workspace.project.root, commit):
        return detail
    raise NotFoundException("There is no such commit.")


HANDLERS = [
    *(list_folder, find_files, view_file, view_image),
    *(list_changes, view_diff, list_commits, view_commit),
]
