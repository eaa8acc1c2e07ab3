"""Creates, changes and deletes the files that define a workspace's assistant."""

import json
import os
import re
import shutil
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from kenning.agent.project_state import ProjectState
from kenning.config.agents import (
    AGENT_FILES,
    Agent,
    AgentFile,
    find_agent,
    read_agent_fields,
    read_agents,
)
from kenning.config.commands import read_commands
from kenning.config.editing import ignore_in_git, save_text, set_variable
from kenning.config.files import convert, quote_prose, read_text, split_front_matter
from kenning.config.levels import Level
from kenning.config.prompts import prompt_file
from kenning.protocol.caller import Caller
from kenning.protocol.errors import ConflictError, UsageError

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
    folder = _inside(project.level(is_global=is_global), "agents", _checked_name(name))
    if folder.exists():
        raise UsageError(f"{folder} exists already. Edit it, or choose another name.")
    known = project.agents.get(name)
    if known and known.origin == "workspace":
        raise UsageError(f"{known.path} has that name. Edit it, or choose another name.")
    convert(fields or {}, AgentFile, Path("agent.yaml"), [])  # before any file is made
    if known and (known.mode_limit != "unrestricted" or known.fields.tools is not None):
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
        _rewrite_agent(path, {"name": name})
        project.reload()
    if fields:
        update_agent(project, name, fields)
    return path


def update_agent(project: ProjectState, name: str, changes: dict[str, Any]) -> None:
    """`changes` has keys as agent.yaml spells them, and None removes one. Comments stay."""
    path = _own_agent(project, name).path
    assert path
    known = {field.encode_name for field in msgspec.structs.fields(AgentFile)}
    if unknown := changes.keys() - known:
        raise UsageError(f"An agent has no field {', '.join(sorted(unknown))}.")
    convert(changes, AgentFile, path, [])
    with project.editing_settings():
        _rewrite_agent(path, changes)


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


def list_commands(project: ProjectState) -> list[CommandRow]:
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


def _command_path(
    project: ProjectState, name: str, *, is_global: bool = False, agent: str | None = None
) -> Path:
    *folders, stem = map(_checked_name, name.split(":", 1))
    if agent:
        own = _own_agent(project, agent)
        level = project.level(is_global=own.origin == "user")
        return _inside(level, "agents", agent, "commands", *folders, f"{stem}.md")
    return _inside(project.level(is_global=is_global), "commands", *folders, f"{stem}.md")


def save_command(
    project: ProjectState,
    name: str,
    text: str,
    *,
    was: str,
    is_global: bool = False,
    agent: str | None = None,
) -> None:
    """`text` is the whole file, front matter included. `was` is what the user began with."""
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
    return _inside(level, str(prompt_file(level)))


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


def _inside(level: Level, *parts: str) -> Path:
    path = level.folder.joinpath(*parts)
    if level.boundary and not path.resolve().is_relative_to(level.boundary):
        raise UsageError(f"{path} leads outside the workspace. Remove the link.")
    return path


def _own_agent(project: ProjectState, name: str) -> Agent:
    agent = project.agents.get(name) or find_agent(project.agents, name)
    if agent.folder is None:
        where = f"is read from {agent.path}" if agent.path else "is built in"
        raise UsageError(f"The agent {name} {where}. Create one of the same name to replace it.")
    return agent


def _rewrite_agent(path: Path, changes: dict[str, Any]) -> None:
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.scalarstring import LiteralScalarString

    text = read_text(path)
    current = read_agent_fields(path)
    changes = {key: value for key, value in changes.items() if current.get(key) != value}
    if not changes:
        return
    header, body = split_front_matter(text) if path.suffix == ".md" else (text, None)
    if body is not None and "prompt" in changes:
        body, changes["prompt"] = changes["prompt"] or "", None
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    data = yaml.load(header if body is None else quote_prose(header)) or CommentedMap()
    for key, value in changes.items():
        if value is None:
            data.pop(key, None)
        else:
            is_long = isinstance(value, str) and "\n" in value
            data[key] = LiteralScalarString(value) if is_long else value
    yaml.dump(data, written := StringIO())
    # ruamel ties a comment to the key above it, and drops it with that key.
    kept = written.getvalue()
    lost = [line for line in header.splitlines() if line.startswith("#") and line not in kept]
    header = "\n".join([kept.rstrip("\n"), *lost, ""])
    save_text(path, header if body is None else f"---\n{header}---\n\n{body.strip()}\n")
