"""The files of a workspace and their history. No path leads out of it."""

from typing import Annotated

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromQuery, PathParameter, QueryParameter

from kenning.app import files
from kenning.app.commands.completion import complete_path
from kenning.app.files import FileView, Listing, git_history
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.protocol.messages import FileDiff


@get("/files", sync_to_thread=True)
def list_folder(workspace: TheWorkspace, path: FromQuery[str] = "") -> Listing:
    return files.list_folder(workspace.project, path)


@get("/paths", sync_to_thread=True)
def find_files(
    workspace: TheWorkspace, search: Annotated[str, QueryParameter(max_length=500)]
) -> list[str]:
    found = complete_path(workspace.project, f"./{search}")  # so it never lists another folder
    return [path for path in found if not path.endswith("/")]


@get("/file", sync_to_thread=True)
def view_file(workspace: TheWorkspace, path: FromQuery[str]) -> FileView:
    return files.view_file(workspace.project, path)


@get("/image", sync_to_thread=True)
def view_image(workspace: TheWorkspace, path: FromQuery[str]) -> Response[bytes]:
    content, media_type = files.view_image(workspace.project, path)
    return Response(content, media_type=media_type)


@get("/git/changes", sync_to_thread=True)
def list_changes(workspace: TheWorkspace) -> git_history.Changes:
    return git_history.changes(workspace.project.root)


@get("/git/diff", sync_to_thread=True)
def view_diff(workspace: TheWorkspace, path: FromQuery[str]) -> FileDiff:
    return files.view_diff(workspace.project, path)


@get("/git/log", sync_to_thread=True)
def list_commits(
    workspace: TheWorkspace, skip: Annotated[int, QueryParameter(ge=0, le=10**9)] = 0
) -> list[git_history.Commit]:
    return git_history.log(workspace.project.root, skip)


@get("/git/commits/{commit:str}", sync_to_thread=True)
def view_commit(
    workspace: TheWorkspace, commit: Annotated[str, PathParameter(pattern="^[0-9a-f]{4,64}$")]
) -> git_history.CommitDetail:
    if detail := git_history.commit_detail(workspace.project.root, commit):
        return detail
    raise NotFoundException("There is no such commit.")


HANDLERS = [
    *(list_folder, find_files, view_file, view_image),
    *(list_changes, view_diff, list_commits, view_commit),
]
