"""Turns the places and the rules into what the sandbox must enforce."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from kenning.permissions.path_patterns import is_unanchored, path_pattern, split_pattern
from kenning.permissions.places import PROTECTED, PROTECTED_AT_ANY_DEPTH, Places, inside, resolved
from kenning.permissions.programs.base import Env, probe
from kenning.permissions.programs.git_config import (
    check_repository,
    git_folder,
    reading_environment,
)
from kenning.permissions.rulebook import Rulebook
from kenning.permissions.rules import Rule
from kenning.permissions.shell.syntax import UnprovenError
from kenning.permissions.survey import paths_below, survey
from kenning.protocol.effects import Read
from kenning.protocol.errors import ToolError
from kenning.store.folders import cache_folder
from kenning.workspace.paths import git_root
from kenning.workspace.sandbox import Policy
from kenning.workspace.sandbox.placeholders import is_placeholder

MAX_PROTECTED_PATHS = 2000  # each is a mount
# Kenning runs these outside the sandbox, and an active virtual environment comes first on PATH.
_OUR_PROGRAMS = ("git", "rg", "bash", "bwrap")
_RUNTIME_SECRETS = (Path("/run/user"), Path("/run/secrets"), Path("/run/credentials"))


def writable_folders(places: Places) -> list[Path]:
    levels = places.settings.levels
    added = [level.path(written) for level in levels for written in level.config.sandbox.writable]
    # One that lies in the workspace adds nothing, and a command could turn it into a link.
    outside = [path for path in added if not inside(os.path.normpath(path), places.folders)]
    return [*places.folders, *resolved(outside)]


def sandbox_policy(book: Rulebook, env: Mapping[str, str]) -> Policy:
    places = book.places
    writable = writable_folders(places)
    nested, secrets = _protected_in_tree(book)
    unreadable = [p for rule in book.restrictions("read") for p in _covered(rule, places.root)]
    frozen = [p for rule in book.restrictions("edit") for p in _covered(rule, places.root)]
    private = [*places.credentials, *places.private, *places.linked_secrets, *_RUNTIME_SECRETS]
    hidden = _outermost([path for path in [*private, *secrets, *unreadable] if _exists(path)])
    on_path = [one for one in env.get("PATH", "").split(os.pathsep) if inside(one, writable)]
    programs = [Path(folder, name) for folder in on_path for name in _OUR_PROGRAMS]
    kept = [*places.configuration, *nested, *frozen, *private, *programs]
    # Whatever is not in a writable folder is read-only already.
    kept = [p for p in kept if inside(p, writable) and not inside(p, hidden) and not p.is_symlink()]
    kept = _outermost(kept)
    if len(kept) + len(hidden) > MAX_PROTECTED_PATHS:
        raise ToolError(
            f"The sandbox protects at most {MAX_PROTECTED_PATHS:,} paths, and the rules and secret "
            "files here make more. The user can write rules that name folders, not single files."
        )
    missing = [path for path in kept if not _exists(path) and path.parent.is_dir()]
    by_path = (
        path for path in [*frozen, *unreadable, *private, *programs] if inside(path, writable)
    )
    parents = {parent for path in by_path for parent in path.parents}
    return Policy(
        root=places.root,
        cache=cache_folder("sandbox", sha256(os.fsencode(places.root)).hexdigest()[:16]).resolve(),
        writable=writable,
        read_only=[path for path in kept if _exists(path)],
        hidden=hidden,
        visible=[
            places.output_folder,
            *(p for p in _needed(places, env) if not inside(p, writable)),
        ],
        reserved={path: path not in programs and _would_be_folder(path) for path in missing},
        pinned=[path for path in parents if _can_be_renamed(path, writable, [*kept, *hidden])],
        substitutes={
            index: copy
            for index, copy in quiet_index(places.root, hidden, env).items()
            if not inside(index, hidden)
        },
    )


def _would_be_folder(path: Path) -> bool:
    return PROTECTED.get(path.name, not path.suffix)


def _can_be_renamed(folder: Path, writable: list[Path], protected: list[Path]) -> bool:
    return bool(inside(folder, writable)) and not inside(folder, protected) and folder.is_dir()


def _exists(path: Path) -> bool:
    return os.path.exists(path) and not is_placeholder(path)


def _outermost(paths: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in sorted(set(paths), key=lambda path: path.parts):
        if not inside(path, found[-1:]):
            found.append(path)
    return found


def _protected_in_tree(book: Rulebook) -> tuple[list[Path], list[Path]]:
    """Nested repositories and settings, and secret files."""
    nested, suspects = [], []
    for folder in book.places.folders:
        for listing in survey(folder, own_files_only=True):
            for name in PROTECTED_AT_ANY_DEPTH:
                if name in listing.folders or name in listing.files:
                    nested.append(Path(listing.folder, name))
            suspects += [Path(listing.folder, name) for name in listing.suspects]
    # A link is not hidden with its target, or any file could be put out of sight by linking to it.
    secrets = [p for p in suspects if not p.is_symlink() and book.sensitivity(Read(p))]
    return nested, secrets


def _covered(rule: Rule, root: Path) -> Iterator[Path]:
    written, glob = split_pattern(rule.pattern, root)
    [start] = resolved([written])
    if glob in ("", "**"):
        yield start
    if is_unanchored(rule.pattern):
        start = root
    elif glob in ("", "**"):
        return
    elif inside(root, [start]) and "**" in glob:
        start = root  # the whole disk cannot be surveyed for each command
    pattern = path_pattern(rule.pattern, root, is_wide=True)
    yield from resolved(map(Path, filter(pattern.fullmatch, paths_below(start))))


def _needed(places: Places, env: Mapping[str, str]) -> list[Path]:
    """The paths under /tmp that a sandbox with a private /tmp must still see."""
    folders = [str(places.home), sys.prefix, *env.get("PATH", "").split(":")]
    pointer = places.root / ".git"
    if os.path.isfile(pointer):
        folders.append(pointer.read_text(errors="replace").partition(":")[2].strip())
    tops = {folder.split("/")[2] for folder in folders if folder.startswith("/tmp/")}
    return [Path("/tmp", top) for top in sorted(tops - {"", ".", ".."})]


def quiet_index(root: Path, hidden: Sequence[Path], env: Env) -> dict[Path, Path]:
    """The index with the copy to show in its place, or nothing if it needs none."""
    paths = tuple(str(path) for path in hidden if inside(path, [root]))
    if not (paths and (top := git_root(root))):
        return {}
    with suppress(OSError, UnprovenError):
        index = (git_folder(top) / "index").resolve()
        status = index.stat()
        stamp = status.st_ctime_ns, status.st_ino
        if copy := _marked_copy(top, index, stamp, paths, tuple(env.items())):
            return {index: copy}
    return {}


@lru_cache(maxsize=1)
def _marked_copy(
    top: Path,
    index: Path,
    _stamp: object,
    paths: tuple[str, ...],
    variables: tuple[tuple[str, str], ...],
) -> Path | None:
    env = reading_environment(dict(variables))
    tracked = probe(["git", "--literal-pathspecs", "ls-files", "-z", "--", *paths], str(top), env)
    if not tracked:
        return None
    check_repository(top, env)  # writing an index can start the repository's filters
    copy = cache_folder("indexes") / sha256(os.fsencode(index)).hexdigest()[:16]
    draft = copy.with_suffix(f".{os.getpid()}")
    shutil.copy2(index, draft)  # git compares its date with those of the files
    marking = ["git", "update-index", "--no-split-index", "--assume-unchanged", "-z", "--stdin"]
    probe(marking, str(top), env | {"GIT_INDEX_FILE": str(draft)}, tracked)
    return draft.replace(copy)
