"""Rules and the default mode."""

from typing import Literal

from litestar import delete, get, post, put
from litestar.params import FromQuery, JSONBody
from msgspec import Struct

from kenning.app.authoring import level_of
from kenning.app.project import Project
from kenning.config.editing import set_json
from kenning.config.levels import read_level
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.permissions.rules import parse_rule
from kenning.permissions.saved import SAVED, Decision, add_rule, list_rules, remove_rule
from kenning.protocol.effects import Mode
from kenning.workspace.sandbox import sandbox_problem

Place = Literal["saved", "workspace", "user"]


class RuleRow(Struct):
    decision: Decision
    rule: str
    place: Place


class PermissionSettings(Struct):
    mode: Mode
    mode_source: str
    sandbox_problem: str
    rules: list[RuleRow]


class DefaultMode(Struct):
    mode: Literal["plan", "ask", "smart", "auto"]


@get("/permissions", sync_to_thread=True)
def read_permissions(workspace: TheWorkspace) -> PermissionSettings:
    project = workspace.project
    settings = project.settings
    places: dict[str, Place] = {SAVED: "saved", str(settings.levels[0].config_path): "user"}
    rules = [
        RuleRow(listed.decision, listed.rule, places.get(listed.source, "workspace"))
        for listed in list_rules(project.root, settings)
    ]
    source = value.source if (value := settings.lookup("KEN_MODE")) else ""
    return PermissionSettings(settings.mode, source, sandbox_problem() or "", rules)


@post("/permissions/rules", status_code=204)
async def create_rule(workspace: TheWorkspace, data: JSONBody[RuleRow]) -> None:
    with workspace.editing() as project:
        if data.place == "saved":
            add_rule(project.root, data.decision, data.rule)
        else:
            _write_rule(project, data.place, data.decision, str(parse_rule(data.rule)), keep=True)


@delete("/permissions/rules")
async def delete_rule(
    workspace: TheWorkspace,
    place: FromQuery[Place],
    decision: FromQuery[Decision],
    rule: FromQuery[str],
) -> None:
    with workspace.editing() as project:
        if place == "saved":
            remove_rule(project.root, project.settings, rule)
        else:
            _write_rule(project, place, decision, rule, keep=False)


@put("/permissions/mode", status_code=204)
async def set_default_mode(workspace: TheWorkspace, data: JSONBody[DefaultMode]) -> None:
    with workspace.editing() as project:
        set_json(level_of(project, is_global=True).config_path, ["mode"], data.mode)


def _write_rule(project: Project, place: Place, decision: Decision, rule: str, keep: bool) -> None:
    level = level_of(project, is_global=place == "user")
    # As written: without trust, the settings in force lack the workspace's allow rules.
    written = read_level(level.base, [], is_workspace=level.is_workspace).config.permissions
    others = [text for text in getattr(written, decision) if text != rule]
    set_json(level.config_path, ("permissions", decision), [*others, rule] if keep else others)


HANDLERS = [read_permissions, create_rule, delete_rule, set_default_mode]
