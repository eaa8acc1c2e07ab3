"""Finds other assistants' files, and has each one's reader plan their import."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from kenning.importers import claude, codex, hyena, hyperchat, hypergolic
from kenning.importers.move import Move
from kenning.importers.reading import read_data
from kenning.protocol.errors import UsageError


class Reader(Protocol):
    NAME: str

    def usual_places(self, move: Move, /) -> list[Path]: ...
    def recognises(self, path: Path, /) -> bool: ...
    def read(self, move: Move, path: Path, /) -> None: ...


READERS: list[Reader] = [hypergolic, hyperchat, hyena, claude, codex]
# Inside a given folder, which may be a project or a copy of a home folder.
_INSIDE = (".agents", ".hypergolic", "Documents/HyperChat", ".claude", ".codex")


def plan_import(move: Move, paths: Sequence[Path]) -> None:
    """With no paths, it looks where each assistant keeps its files."""
    found = [pair for path in paths for pair in _at(path)]
    if not paths:
        places = ((reader, path) for reader in READERS for path in reader.usual_places(move))
        found = [(reader, path) for reader, path in places if reader.recognises(path)]
    for reader, path in sorted(dict.fromkeys(found), key=lambda pair: READERS.index(pair[0])):
        move.plan.begin(reader.NAME, path)
        with move.plan.trying():
            reader.read(move, path)
            move.settle_default_models()


def _at(path: Path) -> list[tuple[Reader, Path]]:
    path = path.resolve()
    # A repository's .claude/ and .codex/ are not the user's own.
    is_repository = (path / ".git").exists() and path != Path.home().resolve()
    usual = [path, *(path / name for name in _INSIDE[: 1 if is_repository else None])]
    below = [] if is_repository else sorted(filter(Path.is_dir, path.glob("[!.]*")))
    found = [
        (reader, place)
        for reader in READERS
        for place in list(filter(reader.recognises, usual)) or filter(reader.recognises, below)
    ]
    if found:
        return found
    if path.is_file() and path.suffix == ".json":
        read_data(path, object)  # if it is broken, that is why it was not recognised
    names = ", ".join(reader.NAME for reader in READERS)
    raise UsageError(
        f"Found nothing of {names} at {path}. Give a database, a settings file, or a folder such "
        "as .hyperchat or .hyena. For Kenning's own exports: ken session import, ken memory import."
    )
