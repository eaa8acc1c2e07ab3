"""HyperChat: its data folder, which is the user's level, and a project's .hyperchat/."""

import os
from pathlib import Path

from kenning.importers.destination import Destination
from kenning.importers.hyperchat import agents, models, variables
from kenning.importers.move import Move

NAME = "HyperChat"
_DATA_FILES = ("app-settings.jsonc", "gpts_list.json", "gpt_models.json")
_NOT_READ = {
    "tasks": "Kenning has no scheduler. Run `ken agent NAME PROMPT` from cron.",
    "tasklist.json": "Kenning has no scheduler. Run `ken agent NAME PROMPT` from cron.",
    "chat_history.json": "the conversations of HyperChat 1 are not read.",
}


def usual_places(move: Move) -> list[Path]:
    return [_data_folder(), move.root / ".hyperchat"]


def recognises(path: Path) -> bool:
    if _base_above(path):
        return True
    if path.is_file():
        return path.name in (*models.FILES, "gpts_list.json", "mcp.json")
    marks = (".hyperchat", "mcp.json", *_DATA_FILES, *models.FILES)
    is_own = path.name == ".hyperchat" or any((path / mark).exists() for mark in marks)
    is_own = is_own or any(path.glob("agents/*/agent.*"))
    return path.is_dir() and is_own and path.name != ".agents"


def read(move: Move, path: Path) -> None:
    """`path` is a .hyperchat folder or a copy of one, the folder around it, or a part of it."""
    if base := _base_above(path):
        return _read_part(move, base, path)
    if path.is_file():
        into = (
            move.user if _is_data(path.parent) or _is_data(path.parent.parent) else move.workspace
        )
        return _read_files(move, into, [path])
    outer = path.parent if path.name == ".hyperchat" else path
    folder = outer / ".hyperchat" if (outer / ".hyperchat").is_dir() else path
    is_data = _is_data(outer)
    if not move.is_first_sight(f"{NAME} {folder}"):
        return None
    # A copy that has agents/ at its top is a project's, even with the app's settings beside it.
    into = move.user if is_data and folder != outer else move.workspace
    if is_data:
        _read_files(move, move.user, [outer / name for name in (*models.FILES, "gpts_list.json")])
    _read_files(move, into, [folder / name for name in models.FILES])
    values: variables.Values = {}
    with move.plan.trying():
        values = variables.read_level(move, into, outer, folder, _data_folder())
    _read_files(move, into, [folder / "mcp.json"])
    if is_data:
        _read_files(move, move.user, [outer / "mcp.json"])
    agents.read_agents(move, into, folder, values)
    for name, why in _NOT_READ.items():
        for found in {folder / name, outer / name} if is_data else [folder / name]:
            if found.is_file() or any(found.glob("*")):
                move.plan.leave(move.plan.shown(found), why)
    return None


def _base_above(path: Path) -> Path | None:
    """The folder that holds agents/, if `path` is that or lies in it."""
    for folder in [path, *path.parents][:4]:
        if folder.name == "agents" and any(folder.glob("*/agent.*")):
            is_shared = folder.parent.name in (".agents", ".claude", ".codex")
            return None if is_shared else folder.parent
    return None


def _read_part(move: Move, base: Path, part: Path) -> None:
    into = move.user if base.name == ".hyperchat" and _is_data(base.parent) else move.workspace
    agents.read_agents(move, into, base, {}, only=part)


def _data_folder() -> Path:
    return Path(os.environ.get("HyperChat_AppDataDir") or Path.home() / "Documents/HyperChat")  # noqa: SIM112


def _is_data(folder: Path) -> bool:
    if folder.resolve() == _data_folder().resolve():
        return True
    # A repository does not get to write the user's own settings.
    return not (folder / ".git").exists() and any((folder / n).is_file() for n in _DATA_FILES)


def _read_files(move: Move, into: Destination, paths: list[Path]) -> None:
    for path in paths:
        if path.is_file() and move.is_first_sight(path):
            with move.plan.trying():
                if path.name in models.FILES:
                    models.read_models(move, into, path)
                elif path.name == "mcp.json":
                    agents.read_servers(into, path)
                else:
                    agents.read_version_one(move, into, path)
