"""Creates, changes and deletes the files that define a workspace's assistant."""

import json
import os
import re
import shutil
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec

from kenning.app.project import Project
from kenning.config.agents import AGENT_FILES, Agent, AgentFile, find_agent, read_agent_fields
from kenning.config.editing import ignore_in_git, save_text
from kenning.config.files import convert, quote_prose, read_text, split_front_matter
from kenning.config.levels import Level
from kenning.config.prompts import prompt_file
from kenning.config.trust import refuse_under_session
from kenning.protocol.errors import UsageError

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


def level_of(project: Project, *, is_global: bool) -> Level:
    return project.settings.levels[0 if is_global else -1]


def create_agent(
    project: Project, name: str, *, is_global: bool = False, template: Path | None = None
) -> Path:
    """Returns the agent's file."""
    folder = _inside(level_of(project, is_global=is_global), "agents", _checked_name(name))
    if folder.exists():
        raise UsageError(f"{folder} exists already. Edit it, or choose another name.")
    known = project.agents.get(name)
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
        refuse_under_session("change settings")
        shutil.copytree(template, folder, ignore=_NOT_COPIED, copy_function=shutil.copyfile)
        for copied in [folder, *filter(Path.is_dir, folder.rglob("*"))]:
            copied.chmod(0o755)
    path = next(folder / file for file in AGENT_FILES if (folder / file).is_file())
    if template:
        _rewrite_agent(path, {"name": name})
        project.reload()
    return path


def update_agent(project: Project, name: str, changes: dict[str, Any]) -> None:
    """`changes` has keys as agent.yaml spells them, and None removes one. Comments stay."""
    path = _own_agent(project, name).path
    assert path
    known = {field.encode_name for field in msgspec.structs.fields(AgentFile)}
    if unknown := changes.keys() - known:
        raise UsageError(f"An agent has no field {', '.join(sorted(unknown))}.")
    convert(changes, AgentFile, path, [])
    with project.editing_settings():
        _rewrite_agent(path, changes)


def agent_folder(project: Project, name: str, *, is_global: bool) -> Path:
    folder = level_of(project, is_global=is_global).folder / "agents" / _checked_name(name)
    if not folder.is_dir():
        agent = _own_agent(project, name)
        advice = "Leave out --global." if is_global else "Add --global."
        raise UsageError(f"The agent {name} is in {agent.folder}. {advice}")
    return folder


def delete_agent(project: Project, name: str, *, is_global: bool = False) -> None:
    """Removes its folder, with its memory, commands and chatlogs."""
    folder = agent_folder(project, name, is_global=is_global)
    with project.editing_settings():
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)


def command_path(
    project: Project, name: str, *, is_global: bool = False, agent: str | None = None
) -> Path:
    *folders, stem = map(_checked_name, name.split(":", 1))
    if agent:
        own = _own_agent(project, agent)
        level = level_of(project, is_global=own.origin == "user")
        return _inside(level, "agents", agent, "commands", *folders, f"{stem}.md")
    return _inside(level_of(project, is_global=is_global), "commands", *folders, f"{stem}.md")


def save_command(
    project: Project, name: str, text: str, *, is_global: bool = False, agent: str | None = None
) -> Path:
    """`text` is the whole file, front matter included."""
    save_text(path := command_path(project, name, is_global=is_global, agent=agent), text)
    return path


def delete_command(
    project: Project, name: str, *, is_global: bool = False, agent: str | None = None
) -> None:
    refuse_under_session("change settings")
    path = command_path(project, name, is_global=is_global, agent=agent)
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    path.unlink()


def prompt_path(project: Project, *, is_global: bool = False) -> Path:
    level = level_of(project, is_global=is_global)
    return _inside(level, str(prompt_file(level)))


def read_prompt(project: Project, *, is_global: bool = False) -> str:
    path = prompt_path(project, is_global=is_global)
    return read_text(path) if path.is_file() else ""


def save_prompt(project: Project, text: str, *, is_global: bool = False) -> None:
    save_text(prompt_path(project, is_global=is_global), text)


def scaffold_workspace(root: Path) -> list[Path]:
    """Creates what .agents/ lacks, and returns the files that are new."""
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


def _own_agent(project: Project, name: str) -> Agent:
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
