"""Trust, rules, the default mode and language, the settings in force, and usage."""

import asyncio
import time
from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from litestar import delete, get, post, put
from litestar.exceptions import HTTPException
from litestar.params import FromQuery, JSONBody, QueryParameter
from msgspec import Struct

from kenning.app import authoring
from kenning.app.conversations import UsageReport
from kenning.app.overview import SettingRow, describe_settings
from kenning.app.project import Project
from kenning.app.rules import Decision, PermissionSettings, Place, RuleRow
from kenning.frontends.web.routes.dependencies import TheWorkspace

DAY_SECONDS = 24 * 3600


class Trust(Struct):
    trusted: bool
    claims: list[str]
    knowledge_files: list[str]
    digest: str  # of the claims: an agreement holds only for those that were shown


class Agreement(Struct):
    digest: str


class Language(Struct):
    language: Literal["en", "zh"]


class Overview(Struct):
    rows: list[SettingRow]
    warnings: list[str]


def _trust_of(project: Project) -> Trust:
    project.reload()
    return Trust(
        project.trusted,
        [str(claim) for claim in project.claims],
        [str(path.relative_to(project.root)) for path in project.knowledge_files()],
        sha256(msgspec.json.encode(project.claims)).hexdigest(),
    )


@get("/trust")
async def read_trust(workspace: TheWorkspace) -> Trust:
    return _trust_of(workspace.project)


@put("/trust", status_code=204)
async def grant(workspace: TheWorkspace, data: JSONBody[Agreement]) -> None:
    if _trust_of(workspace.project).digest != data.digest:
        workspace.feed.changed("settings")
        raise HTTPException("The settings changed meanwhile. Review them again.", status_code=409)
    workspace.project.trust()
    workspace.settings_changed()


@delete("/trust")
async def revoke(workspace: TheWorkspace) -> None:
    workspace.project.revoke_trust()
    workspace.settings_changed()


@put("/language", status_code=204)
async def set_language(workspace: TheWorkspace, data: JSONBody[Language]) -> None:
    with workspace.editing() as project:
        authoring.set_language(project, data.language)


@get("/overview")
async def overview(workspace: TheWorkspace) -> Overview:
    workspace.project.reload()
    return Overview(describe_settings(workspace.project), workspace.project.warnings)


@get("/usage")
async def usage(
    workspace: TheWorkspace,
    days: Annotated[int, QueryParameter(ge=1, le=366)] = 30,
    everywhere: FromQuery[bool] = False,
    utc_offset: Annotated[int, QueryParameter(ge=-DAY_SECONDS, le=DAY_SECONDS)] = 0,
) -> UsageReport:
    today = (time.time() + utc_offset) // DAY_SECONDS
    since = (today - days + 1) * DAY_SECONDS - utc_offset
    read = workspace.project.conversations.usage
    return await asyncio.to_thread(read, since, utc_offset, everywhere=everywhere)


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


HANDLERS = [
    *(read_trust, grant, revoke, set_language, overview, usage),
    *(read_permissions, create_rule, delete_rule, set_default_mode),
]
