"""Rules and the default mode."""

from typing import Literal

from litestar import delete, get, post, put
from litestar.params import FromQuery, JSONBody
from msgspec import Struct

from kenning.app.rules import Decision, PermissionSettings, Place, RuleRow
from kenning.frontends.web.routes.dependencies import TheWorkspace


class DefaultMode(Struct):
    mode: Literal["plan", "ask", "smart", "auto"]


@get("/permissions", sync_to_thread=True)
def read_permissions(workspace: TheWorkspace) -> PermissionSettings:
    return workspace.project.rules.overview()


@post("/permissions/rules", status_code=204)
async def create_rule(workspace: TheWorkspace, data: JSONBody[RuleRow]) -> None:
    with workspace.editing() as project:
        project.rules.add(data.decision, data.rule, data.place)


@delete("/permissions/rules")
async def delete_rule(
    workspace: TheWorkspace,
    place: FromQuery[Place],
    decision: FromQuery[Decision],
    rule: FromQuery[str],
) -> None:
    with workspace.editing() as project:
        project.rules.remove(rule, place, decision)


@put("/permissions/mode", status_code=204)
async def set_default_mode(workspace: TheWorkspace, data: JSONBody[DefaultMode]) -> None:
    with workspace.editing() as project:
        project.rules.set_default_mode(data.mode)


HANDLERS = [read_permissions, create_rule, delete_rule, set_default_mode]
