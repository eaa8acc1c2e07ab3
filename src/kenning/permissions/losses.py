"""Spots a call that would destroy what undo cannot bring back. Each answer completes "it ..."."""

import os
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

from kenning.config.schema import MB
from kenning.permissions.findings import Finding
from kenning.permissions.places import Places, inside
from kenning.permissions.programs.operands import named, paths_of
from kenning.permissions.shell.expansion import UNKNOWN
from kenning.permissions.shell.options import parse_options
from kenning.permissions.shell.script import Command
from kenning.protocol.effects import Write
from kenning.workspace.build_folders import MAX_IGNORED_ENTRIES, can_be_rebuilt
from kenning.workspace.git import read_git
from kenning.workspace.paths import shown

_DELETE = ("rm", "unlink")
_WRITE_IN_PLACE = ("cp", "dd", "shred", "tee", "truncate")


def loss_by_command(finding: Finding, places: Places) -> str | None:
    name, words = named(command := finding.command)
    if name == "git clean":
        paths = _cleaned(command, words)
    elif name == "find" and {"-delete", *_DELETE} & set(words):
        starts = [*takewhile(lambda word: word[:1] not in "-(!", words)] or ["."]
        paths = [] if {"-name", "-iname", "-path"} & set(words) else paths_of(command, starts)
    elif name in _DELETE or name in _WRITE_IN_PLACE:
        written = (access.path for access in finding.accesses if isinstance(access, Write))
        paths = [path for path in dict.fromkeys(written) if UNKNOWN not in str(path)]
    else:
        return None
    loss = loss_by_overwriting if name in _WRITE_IN_PLACE else loss_by_deleting
    return next(filter(None, (loss(path, places) for path in paths)), None)


def loss_by_overwriting(path: Path, places: Places) -> str | None:
    if _is_over(path, places.settings.config.checkpoints.max_file_mb) and _matters(path, places):
        return f"writes over {shown(places.root, path)}, which is too large for undo to bring back"
    return None


def loss_by_deleting(path: Path, places: Places) -> str | None:
    if not _matters(path, places):
        return None
    doomed = list(islice(_own_entries(path), MAX_IGNORED_ENTRIES + 1))
    budget = places.settings.config.checkpoints.budget_mb
    if len(doomed) > MAX_IGNORED_ENTRIES or any(_is_over(one, budget) for one in doomed):
        return f"deletes {shown(places.root, path)}, which is too large for undo to bring back"
    return None


def _cleaned(command: Command, words: list[str]) -> list[Path]:
    if command.folder is None:
        return []
    parsed, folder = parse_options(words, "-e= --exclude=", strict=False), Path(command.folder)
    if parsed.has("-n", "--dry-run"):
        return []
    spared = [] if parsed.has("-x", "-X") else ["--exclude-standard"]
    operands = [word for word in parsed.operands if UNKNOWN not in word]
    listed = read_git(folder, "ls-files", "-z", "--others", "--directory", *spared, "--", *operands)
    return [folder / name for name in listed.split("\0") if name]


def _matters(path: Path, places: Places) -> bool:
    """Whether it is in the workspace, and in no folder that a tool builds again."""
    top = inside(path, places.folders)
    below_top = takewhile(lambda one: one != top, (path, *path.parents))
    return bool(top) and not any(map(_is_built, below_top))


def _is_built(folder: Path) -> bool:
    """Whether a tool builds the folder. A name such as `build` is not enough if git tracks it."""
    return can_be_rebuilt(os.fsencode(folder)) and not read_git(folder, "ls-files")


def _own_entries(top: Path) -> Iterator[Path | str]:
    yield top
    for folder, folders, files in () if top.is_symlink() else os.walk(top):
        folders[:] = [one for one in folders if not can_be_rebuilt(os.fsencode(f"{folder}/{one}"))]
        yield from (f"{folder}/{name}" for name in folders + files)


def _is_over(path: Path | str, megabytes: float) -> bool:
    try:
        return os.lstat(path).st_size > megabytes * MB
    except OSError:
        return False
