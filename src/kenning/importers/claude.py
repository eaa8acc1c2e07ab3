"""Claude Code: the user's instructions and MCP servers. Kenning reads a project's as they are."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from kenning.config.files import read_markdown, read_text
from kenning.importers.move import Move
from kenning.importers.reading import read_data

NAME = "Claude Code"
MAX_INCLUDE_DEPTH = 4
_INCLUDE = re.compile(r"(?ms)^```.*?^```|(?:^(?:[-*] )?|(?<=\s))@([^\s`]+\.md)\b")


class _Servers(Struct, rename="camel"):
    mcp_servers: dict[str, Any] = {}


class _State(_Servers):
    projects: dict[str, _Servers] = {}


def usual_places(_: Move) -> list[Path]:
    if folder := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(folder)]
    return [Path.home() / ".claude", Path.home() / ".claude.json"]


def recognises(path: Path) -> bool:
    if path.name in (".claude", ".claude.json"):
        return path.exists()
    return (path / ".claude.json").is_file() or (
        path.name.lstrip(".").startswith("claude")
        and (path / "CLAUDE.md").is_file()
        and not (path / ".git").exists()
    )


def read(move: Move, path: Path) -> None:
    plan = move.plan
    state = path if path.is_file() else path / ".claude.json"
    if not state.is_file() and path.name == ".claude":
        state = path.with_name(".claude.json")
    if (instructions := path / "CLAUDE.md").is_file():
        with plan.trying():
            move.user.instructions(instructions, _expanded(instructions, (instructions.resolve(),)))
    for rule in sorted(path.glob("rules/**/*.md")):
        with plan.trying():
            fields, body = read_markdown(rule)
            if fields.get("paths"):
                plan.leave(plan.shown(rule), "it holds only for some paths.")
            else:
                move.user.instructions(rule, body)
    for name in ("commands", "skills"):
        if any(path.glob(f"{name}/*")):
            plan.leave(plan.shown(path / name), f"copy those that you want to ~/.agents/{name}.")
    for name in ("agents", "settings.json", "projects"):
        if (path / name).exists():
            plan.leave(plan.shown(path / name), "only instructions and MCP servers are imported.")
    if state.is_file() and move.is_first_sight(state):
        found = read_data(state, _State)
        for name, server in found.mcp_servers.items():
            with plan.trying():
                move.user.server(name, _in_seconds(server), state)
        for folder, project in found.projects.items():
            for name in project.mcp_servers:
                plan.leave(f"MCP server {name} of {folder}", "add it there with `ken mcp add`.")


def _in_seconds(server: Any) -> Any:
    match server:
        case {"timeout": int(milliseconds) | float(milliseconds)} if milliseconds >= 1000:
            return {**server, "timeout": milliseconds / 1000}
    return server


def _expanded(path: Path, trail: tuple[Path, ...]) -> str:
    """With each `@file.md` that it includes added after it."""
    text = read_text(path).strip()
    names = dict.fromkeys(filter(None, _INCLUDE.findall(text)))
    for name in names if len(trail) <= MAX_INCLUDE_DEPTH else ():
        included = (path.parent / os.path.expanduser(name)).resolve()
        if included.is_file() and included not in trail:
            text += f"\n\n<!-- {name} -->\n{_expanded(included, (*trail, included))}"
    return text
