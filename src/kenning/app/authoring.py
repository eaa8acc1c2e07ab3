"""Creates, changes and deletes the files that define a workspace's assistant."""

import json
import os
import re
import shutil
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kenning.agent.project_state import ProjectState
from kenning.app.commands.registry import built_in_commands
from kenning.app.project import Project
from kenning.config.agent_editing import rewrite_agent
from kenning.config.agents import (
    AGENT_FILES,
    Agent,
    AgentFile,
    find_agent,
    read_agents,
)
from kenning.config.commands import read_commands
from kenning.config.editing import ignore_in_git, save_text, set_variable
from kenning.config.files import convert, read_text
from kenning.config.levels import Level
from kenning.config.prompts import prompt_file
from kenning.models.endpoints import Resolver
from kenning.protocol.caller import Caller
from kenning.protocol.errors import ConflictError, MissingKeyError, UsageError
from kenning.protocol.tool_words import TOOL_WORDS, is_mcp
from kenning.protocol.words import did_you_mean

_NEW_AGENT = """\
name: "{name}"
description: ""
prompt: |
  You are {name}. Say here what this agent is for, and how it should work.

# modelKey: balanced        # a tier, provider/model, or a name from config.json
# tools: [list_files, read_files, search_files]   # absent means all
# allowMCPs: []             # absent means all servers
# isConfirmCallTool: true   # ask before anything but reading
# verify: make test         # must pass before a turn that changed files ends
# chatlogs: true            # keep conversations in chatlogs/
"""
_TAKEN = "/{} is built in, so a command of that name never runs. Choose another name."
_NOT_COPIED = shutil.ignore_patterns("chatlogs", ".env", ".git", "*.bak")


class AgentRow(Struct):
    name: str
    origin: str
    path: str
    editable: bool
    error: str
    fields: AgentFile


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


def list_agents(project: ProjectState, *, only_global: bool = False) -> list[AgentRow]:
    agents = read_agents(project.level(is_global=True), []) if only_global else project.agents
    return [
        AgentRow(a.name, a.origin, str(a.path or ""), bool(a.folder), a.error, a.fields)
        for a in agents.values()
    ]


def create_agent(
    project: ProjectState,
    name: str,
    *,
    is_global: bool = False,
    template: Path | None = None,
    fields: dict[str, Any] | None = None,
) -> Path:
    """Returns the agent's file."""
    folder = project.level(is_global=is_global).inside("agents", _checked_name(name))
    if folder.exists():
        raise UsageError(f"{folder} exists already. Edit it, or choose another name.")
    known = project.agents.get(name)
    if known and known.origin == "workspace":
        raise UsageError(f"{known.path} has that name. Edit it, or choose another name.")
    _check_fields(project, fields or {}, AgentFile())  # before any file is made
    if known and _has_limits(known):
        raise UsageError(
            f"There is an agent named {name}, and a new one would take its place without its "
            "limits. Choose another name."
        )
    if template and not any((template / file).is_file() for file in AGENT_FILES):
        raise UsageError(f"{template} is not an agent's folder: it has no agent.yaml or agent.md.")
    if template is None:
        with project.editing_settings():
            save_text(folder / "agent.yaml", _NEW_AGENT.format(name=name))
    else:
        # Not inside `editing_settings`: a template's servers and commands still need trust.
        project.caller.require_user("change settings")
        shutil.copytree(template, folder, ignore=_NOT_COPIED, copy_function=shutil.copyfile)
        for copied in [folder, *filter(Path.is_dir, folder.rglob("*"))]:
            copied.chmod(0o755)
    path = next(folder / file for file in AGENT_FILES if (folder / file).is_file())
    if template:
        rewrite_agent(path, {"name": name})
        project.reload()
    if fields:
        update_agent(project, name, fields)
    return path


def update_agent(
    project: ProjectState, name: str, changes: dict[str, Any], was: dict[str, Any] | None = None
) -> None:
    """`changes` has keys as agent.yaml spells them, and None removes one. Comments stay.

    `was` is the fields that the user began with. One that has changed since is not overwritten.
    """
    project.reload()
    agent = _own_agent(project, name)
    path, now = agent.path, msgspec.to_builtins(agent.fields)
    assert path
    if stale := [key for key in changes if was is not None and was.get(key) != now.get(key)]:
        raise ConflictError(
            f"{path} has had its {', '.join(stale)} changed meanwhile, and was not overwritten. "
            "Copy your text, and open the agent here again."
        )
    known = {field.encode_name for field in msgspec.structs.fields(AgentFile)}
    if unknown := changes.keys() - known:
        raise UsageError(f"An agent has no field {', '.join(sorted(unknown))}.")
    _check_fields(project, changes, agent.fields)
    with project.editing_settings():
        rewrite_agent(path, changes)


def _check_fields(project: ProjectState, changes: dict[str, Any], old: AgentFile) -> None:
    new = convert(
        {k: v for k, v in changes.items() if v is not None}, AgentFile, Path("agent.yaml"), []
    )
    for name in set(new.tools or ()) - set(old.tools or ()):
        if not (is_mcp(name) or any(fnmatchcase(tool, name) for tool in TOOL_WORDS)):
            raise UsageError(f"There is no tool {name!r}.{did_you_mean(name, TOOL_WORDS)}")
    for name in set(new.sub_agents or ()) - {*project.agents, *(old.sub_agents or ())}:
        raise UsageError(f"There is no agent {name!r}.{did_you_mean(name, project.agents)}")
    with suppress(MissingKeyError):  # others who use the agent may have one
        if new.model_key:
            Resolver(project.settings).resolve(new.model_key)


def agent_folder(project: ProjectState, name: str, *, is_global: bool) -> Path:
    folder = project.level(is_global=is_global).folder / "agents" / _checked_name(name)
    if not folder.is_dir():
        agent = _own_agent(project, name)
        advice = "Leave out --global." if is_global else "Add --global."
        raise UsageError(f"The agent {name} is in {agent.folder}. {advice}")
    return folder


def delete_agent(project: ProjectState, name: str, *, is_global: bool = False) -> None:
    """Removes its folder, with its memory, commands and chatlogs."""
    folder = agent_folder(project, name, is_global=is_global)
    with project.editing_settings():
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)


def list_commands(project: Project) -> list[CommandRow]:
    levels, taken = project.settings.levels, _built_in_names(project)
    found = [("", command) for command in read_commands(levels, None).values()]
    for agent in project.agents.values():
        own = read_commands(levels, agent).values() if agent.folder else ()
        found += [(agent.name, command) for command in own if command.origin == "agent"]
    return [
        CommandRow(
            c.name,
            c.origin,
            agent,
            str(c.path),
            c.description,
            c.error or _TAKEN.format(c.name) * (c.name in taken),
            _text_of(c.path),
        )
        for agent, c in found
    ]


def _built_in_names(project: Project) -> set[str]:
    return {command.name for command in built_in_commands(project)}


def _text_of(path: Path) -> str:
    try:
        return read_text(path)
    except UsageError:  # the command's `error` says why
        return ""


def _command_path(
    project: ProjectState, name: str, *, is_global: bool = False, agent: str | None = None
) -> Path:
    *folders, stem = map(_checked_name, name.split(":", 1))
    if agent:
        own = _own_agent(project, agent)
        level = project.level(is_global=own.origin == "user")
        return level.inside("agents", agent, "commands", *folders, f"{stem}.md")
    return project.level(is_global=is_global).inside("commands", *folders, f"{stem}.md")


def save_command(
    project: Project,
    name: str,
    text: str,
    *,
    was: str,
    is_global: bool = False,
    agent: str | None = None,
) -> None:
    """`text` is the whole file, front matter included. `was` is what the user began with."""
    if name in _built_in_names(project):
        raise UsageError(_TAKEN.format(name))
    _replace_text(
        project, _command_path(project, name, is_global=is_global, agent=agent), was, text
    )


def delete_command(
    project: ProjectState, name: str, *, is_global: bool = False, agent: str | None = None
) -> None:
    project.caller.require_user("change settings")
    path = _command_path(project, name, is_global=is_global, agent=agent)
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    path.unlink()


def list_prompts(project: ProjectState) -> list[PromptRow]:
    paths = {
        not level.is_workspace: _prompt_path(level) for level in reversed(project.settings.levels)
    }
    return [
        PromptRow(is_global, str(path), read_text(path) if path.is_file() else "")
        for is_global, path in paths.items()
    ]


def save_prompt(project: ProjectState, text: str, *, was: str, is_global: bool = False) -> None:
    _replace_text(project, _prompt_path(project.level(is_global=is_global)), was, text)


def set_language(project: ProjectState, language: str) -> None:
    with project.editing_settings():
        set_variable(project.level(is_global=True).folder / ".env", "KEN_LANGUAGE", language)


def _prompt_path(level: Level) -> Path:
    return level.inside(str(prompt_file(level)))


def _replace_text(project: ProjectState, path: Path, was: str, text: str) -> None:
    if (read_text(path) if path.is_file() else "") != was:
        raise ConflictError(
            f"{path} holds other text than this form began with, and was not overwritten. "
            "Copy your text, and open the file here again."
        )
    with project.editing_settings():
        save_text(path, text)


def scaffold_workspace(root: Path, caller: Caller) -> list[Path]:
    """Creates what .agents/ lacks, and returns the files that are new."""
    caller.require_user("change settings")
    folder = root / ".agents"
    wanted = {
        "config.json": json.dumps({"name": root.name}, indent=2, ensure_ascii=False) + "\n",
        "PROMPT.md": "",
        "mcp.json": '{\n  "mcpServers": {}\n}\n',
        ".env": "# Keys for this workspace. Git ignores this file.\n",
    }
    created = [
        folder / name for name in [*wanted, ".gitignore"] if not os.path.lexists(folder / name)
    ]
    ignore_in_git(folder / ".env")
    for name, text in wanted.items():
        if folder / name in created:
            save_text(folder / name, text, private=name == ".env")
    for name in ("agents", "commands", "skills"):
        (folder / name).mkdir(exist_ok=True)
    return created


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"{name!r} cannot be a name. Use up to 64 letters, digits, dots, _ and -.")
    return name


def _has_limits(agent: Agent) -> bool:
    return agent.mode_limit != "unrestricted" or agent.fields.tools is not None


def _own_agent(project: ProjectState, name: str) -> Agent:
    agent = project.agents.get(name) or find_agent(project.agents, name)
    if agent.folder is None:
        where = f"is read from {agent.path}" if agent.path else "is built in"
        advice = "another name" if _has_limits(agent) else "the same name to replace it"
        raise UsageError(f"The agent {name} {where}. Create one of {advice}.")
    return agent
