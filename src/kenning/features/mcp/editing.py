"""Adds MCP servers to the user's files, changes their variables, and removes them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from kenning.app.project import Project
from kenning.config.editing import set_json, set_variable
from kenning.config.files import read_env
from kenning.config.levels import Level, read_level
from kenning.config.mcp_secrets import variable_name, without_secrets
from kenning.config.mcp_servers import McpServer
from kenning.features.mcp.launch import resolve
from kenning.protocol.errors import UsageError
from kenning.protocol.words import did_you_mean


def add_server(project: Project, name: str, server: McpServer, *, is_global: bool = False) -> Path:
    """Returns the file. A secret goes to the git-ignored .env beside it, and the file names it."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(f"{name!r} cannot name a server. Use up to 64 letters, digits, - and _.")
    resolve(server, project.root, lambda _: "http://set.later")  # checks all but its variables
    with project.editing_settings():
        level = _levels(project)[0 if is_global else -1]
        for path, servers in level.mcp_files.items():
            if name in servers:
                raise UsageError(f"{path} already has {name}. First run: ken mcp remove {name}")
        entry = _stored(level, name, msgspec.to_builtins(server))
        set_json(level.folder / "mcp.json", ("mcpServers", name), entry)
    return level.folder / "mcp.json"


def remove_server(project: Project, name: str, *, is_global: bool | None = None) -> Path:
    """Removes it from the file that wins, which is returned. None looks in both levels."""
    with project.editing_settings():
        levels = _levels(project)
        if is_global is not None:
            levels = [levels[0 if is_global else -1]]
        found = {
            known: (level, path, server)
            for level in levels
            for path, servers in level.mcp_files.items()
            for known, server in servers.items()
        }
        if name not in found:
            raise UsageError(f"No MCP server named {name!r}.{did_you_mean(name, found)}")
        level, path, server = found[name]
        set_json(path, ("mcp_servers" if path == level.config_path else "mcpServers", name), None)
        _forget(level, name, msgspec.to_builtins(server))
    return path


def set_server_target(
    project: Project, path: Path, name: str, server: McpServer, target: McpServer
) -> None:
    """Sets its URL, or its program and arguments. Call it in `Project.editing_settings()`."""
    level, owner, section = _place_of(project, path, name)
    given = {"url": target.url, "command": target.command, "args": target.args or None}
    written = given | _stored(level, owner, {key: value for key, value in given.items() if value})
    for key, value in written.items():
        set_json(path, (section, name, key), value)
    others = [written, server.env, server.headers]
    _forget(level, owner, [server.url, server.command, server.args], still_used=others)


def set_server_values(
    project: Project, path: Path, name: str, server: McpServer, changes: Mapping[str, str | None]
) -> None:
    """Sets a URL's headers, or a program's environment, in the file `path`. None removes one.

    Call it in `Project.editing_settings()`.
    """
    level, owner, section = _place_of(project, path, name)
    field, old = ("headers", server.headers) if server.url else ("env", server.env)
    for key, value in changes.items():
        written = (
            None if value is None else _stored(level, owner, {field: {key: value}})[field][key]
        )
        set_json(path, (section, name, field, key), written)
        _forget(level, owner, old.get(key), still_used=written)


def _place_of(project: Project, path: Path, name: str) -> tuple[Level, str, str]:
    """A server's level, the name that its secrets go by, and its section of the file."""
    levels = _levels(project)
    level = levels[0 if path.is_relative_to(levels[0].folder) else -1]
    # An agent's own server may share its name with another.
    owner = name if path in level.mcp_files else f"{path.parent.name}_{name}"
    return level, owner, "mcp_servers" if path == level.config_path else "mcpServers"


def _stored(level: Level, server: str, entry: dict[str, Any]) -> dict[str, Any]:
    """What the file holds for an entry: each secret goes to .env, and the file names it."""
    entry, secrets = without_secrets(server, entry)
    for variable, secret in secrets.items():
        set_variable(level.folder / ".env", variable, secret)
    return entry


def _forget(level: Level, server: str, settings: object, still_used: object = None) -> None:
    """Deletes the secrets that `_stored` made for these settings."""
    path, ours = level.folder / ".env", rf"\$\{{({variable_name(f'MCP_{server}_')}\w+)\}}"
    unused = set(re.findall(ours, str(settings))) - set(re.findall(ours, str(still_used)))
    for variable in unused & read_env(path, "MCP_").keys() if path.is_file() else ():
        set_variable(path, variable, None)


def _levels(project: Project) -> list[Level]:
    """As written, trusted or not."""
    return [
        read_level(level.base, [], is_workspace=level.is_workspace)
        for level in project.settings.levels
    ]
