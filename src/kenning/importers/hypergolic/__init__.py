"""Hypergolic, which shares .agents/config.json and PROMPT.md with Kenning."""

from pathlib import Path

from kenning.importers.hypergolic import settings
from kenning.importers.hypergolic.database import is_database, read_database
from kenning.importers.move import Move

NAME = "Hypergolic"


def usual_places(move: Move) -> list[Path]:
    folders = [Path.home() / ".agents", move.root / ".agents", Path.home() / ".hypergolic"]
    return [*folders, *settings.database_places(move)]


def recognises(path: Path) -> bool:
    if path.is_dir():
        return settings.is_config(path / "config.json") or bool(_databases(path))
    return is_database(path) or (path.name == "config.json" and settings.is_config(path))


def read(move: Move, path: Path) -> None:
    config = path / "config.json" if path.is_dir() else path
    databases = _databases(path)
    if move.is_first_sight(NAME):
        settings.pass_over_paths(move)
        settings.read_key(move)
    if config.name == "config.json" and move.is_first_sight(config):
        with move.plan.trying():
            named = settings.read_settings(move, config, has_database=bool(databases))
            databases += filter(is_database, named)
    if (path / "main.py").is_file():
        move.plan.leave(move.plan.shown(path / "main.py"), "settings in Python are not read.")
    for database in databases:
        if move.is_first_sight(database):
            with move.plan.trying():
                read_database(move, database)


def _databases(path: Path) -> list[Path]:
    found = [*path.glob("*.db"), *path.glob("hypergolic*.sql")] if path.is_dir() else [path]
    return sorted(filter(is_database, found))
