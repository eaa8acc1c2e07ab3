"""The tabs, and the stream of events."""

import os
from typing import Annotated

from litestar import Response, delete, get, post
from litestar.openapi import ResponseSpec
from litestar.params import FromQuery, HeaderParameter, JSONBody
from litestar.response import Stream
from msgspec import Struct

from kenning.frontends.web.feed import Update
from kenning.frontends.web.routes.given import TheWorkbench, TheWorkspace
from kenning.frontends.web.workbench import Workspace
from kenning.store.usage import recent_workspaces
from kenning.workspace.git import current_branch


class Tab(Struct):
    id: str
    name: str
    path: str
    branch: str
    needs_trust: bool
    running: list[str]  # session ids
    waiting: list[str]  # those that need the user


class Folder(Struct):
    path: str


def _tab(workspace: Workspace) -> Tab:
    project, chats = workspace.project, workspace.chats.values()
    return Tab(
        workspace.id,
        project.name or str(project.root),
        str(project.root),
        current_branch(project.root),
        bool(project.left_out),
        [chat.id for chat in chats if chat.is_busy],
        [chat.id for chat in chats if chat.is_waiting],
    )


@get("/workspaces")
async def list_workspaces(workbench: TheWorkbench) -> list[Tab]:
    return [_tab(workspace) for workspace in workbench.workspaces.values()]


@post("/workspaces")
async def open_workspace(workbench: TheWorkbench, data: JSONBody[Folder]) -> Tab:
    return _tab(workbench.open(data.path))


@delete("/workspaces/{workspace_id:str}")
async def close_workspace(workbench: TheWorkbench, workspace: TheWorkspace) -> None:
    await workbench.close_workspace(workspace)


@get("/recent-workspaces")
async def list_recent(workbench: TheWorkbench) -> list[str]:
    return await workbench.first.query(
        lambda db: [path for path in recent_workspaces(db) if os.path.isdir(path)]
    )


@get(
    "/events",
    responses={200: ResponseSpec(Update, False, "Each event's data", "text/event-stream")},  # type: ignore[arg-type]
)
async def follow_events(
    workbench: TheWorkbench,
    last_id: Annotated[int | None, HeaderParameter(name="last-event-id")] = None,
    after: FromQuery[int | None] = None,
) -> Response[bytes]:
    return Stream(  # type: ignore[return-value]
        workbench.feed.follow(after if last_id is None else last_id),
        media_type="text/event-stream",
        headers={"x-accel-buffering": "no"},
    )


HANDLERS = [list_workspaces, open_workspace, close_workspace, list_recent, follow_events]
