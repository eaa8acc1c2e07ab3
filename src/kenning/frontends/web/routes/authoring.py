"""Agents, commands and prompt files. They are read afresh, since people edit them by hand too."""

from pathlib import Path
from typing import Any

from litestar import delete, get, patch, post, put
from litestar.exceptions import HTTPException
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Struct

from kenning.app import authoring
from kenning.config.agents import AgentFile
from kenning.config.commands import read_commands
from kenning.config.files import convert, read_text
from kenning.frontends.web.routes.dependencies import TheWorkspace
from kenning.protocol.errors import UsageError


class AgentRow(Struct):
    name: str
    origin: str
    path: str
    editable: bool
    error: str
    fields: AgentFile


class NewAgent(Struct):
    name: str
    is_global: bool = False
    changes: dict[str, Any] = {}


class CommandRow(Struct):
    name: str
    origin: str
    agent: str  # set for one agent's own command
    path: str
    description: str
    error: str
    text: str


class PromptRow(Struct):
    is_global: bool
    path: str
    text: str


class TextEdit(Struct):
    text: str
    was: str  # what the form was filled with; empty for a new file
    is_global: bool = False
    agent: str = ""


def _require_unchanged(path: Path, was: str) -> None:
    if (read_text(path) if path.is_file() else "") != was:
        raise HTTPException(
            f"{path} holds other text than this form began with, and was not overwritten. "
            "Copy your text, and open the file here again.",
            status_code=409,
        )


@get("/agents")
async def list_agents(workspace: TheWorkspace) -> list[AgentRow]:
    workspace.project.reload()
    return [
        AgentRow(a.name, a.origin, str(a.path or ""), bool(a.folder), a.error, a.fields)
        for a in workspace.project.agents.values()
    ]


@post("/agents", status_code=204)
async def create_agent(workspace: TheWorkspace, data: JSONBody[NewAgent]) -> None:
    with workspace.editing() as project:
        known = project.agents.get(data.name)
        if known and known.origin == "workspace":
            raise UsageError(f"{known.path} has that name. Edit it, or choose another name.")
        convert(data.changes, AgentFile, Path("agent.yaml"), [])  # before any file is made
        authoring.create_agent(project, data.name, is_global=data.is_global)
        authoring.update_agent(project, data.name, data.changes)


@patch("/agents/{name:str}", status_code=204)
async def update_agent(
    workspace: TheWorkspace, name: FromPath[str], data: JSONBody[dict[str, Any]]
) -> None:
    """Takes only the fields that change, as agent.yaml spells them. Null removes one."""
    with workspace.editing() as project:
        authoring.update_agent(project, name, data)


@delete("/agents/{name:str}")
async def delete_agent(
    workspace: TheWorkspace, name: FromPath[str], is_global: FromQuery[bool] = False
) -> None:
    with workspace.editing() as project:
        authoring.delete_agent(project, name, is_global=is_global)


@get("/commands", sync_to_thread=True)
def list_commands(workspace: TheWorkspace) -> list[CommandRow]:
    project = workspace.project
    levels = project.settings.levels
    found = [("", command) for command in read_commands(levels, None).values()]
    for agent in project.agents.values():
        own = read_commands(levels, agent).values() if agent.folder else ()
        found += [(agent.name, command) for command in own if command.origin == "agent"]
    return [
        CommandRow(c.name, c.origin, agent, str(c.path), c.description, c.error, _text_of(c.path))
        for agent, c in found
    ]


def _text_of(path: Path) -> str:
    try:
        return read_text(path)
    except UsageError:  # the command's `error` says why
        return ""


@put("/commands/{name:str}", status_code=204)
async def save_command(
    workspace: TheWorkspace, name: FromPath[str], data: JSONBody[TextEdit]
) -> None:
    with workspace.editing() as project:
        path = authoring.command_path(project, name, is_global=data.is_global, agent=data.agent)
        _require_unchanged(path, data.was)
        authoring.save_command(project, name, data.text, is_global=data.is_global, agent=data.agent)


@delete("/commands/{name:str}")
async def delete_command(
    workspace: TheWorkspace,
    name: FromPath[str],
    is_global: FromQuery[bool] = False,
    agent: FromQuery[str] = "",
) -> None:
    with workspace.editing() as project:
        authoring.delete_command(project, name, is_global=is_global, agent=agent)


@get("/prompts", sync_to_thread=True)
def list_prompts(workspace: TheWorkspace) -> list[PromptRow]:
    project = workspace.project
    return [
        PromptRow(
            not level.is_workspace,
            str(authoring.prompt_path(project, is_global=not level.is_workspace)),
            authoring.read_prompt(project, is_global=not level.is_workspace),
        )
        for level in reversed(project.settings.levels)
    ]


@put("/prompts", status_code=204)
async def save_prompt(workspace: TheWorkspace, data: JSONBody[TextEdit]) -> None:
    with workspace.editing() as project:
        _require_unchanged(authoring.prompt_path(project, is_global=data.is_global), data.was)
        authoring.save_prompt(project, data.text, is_global=data.is_global)


HANDLERS = [
    *(list_agents, create_agent, update_agent, delete_agent),
    *(list_commands, save_command, delete_command, list_prompts, save_prompt),
]
