"""Turns the places and the rules into what the sandbox must enforce."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from kenning.permissions.path_patterns import is_unanchored, path_pattern, split_pattern
from kenning.permissions.places import PROTECTED_AT_ANY_DEPTH, Places, inside, resolved
from kenning.permissions.rulebook import Rulebook
from kenning.permissions.rules import Rule
from kenning.permissions.survey import paths_below, survey
from kenning.protocol.effects import Read
from kenning.protocol.errors import ToolError
from kenning.store.folders import cache_folder, write_private
from kenning.workspace.repository import GitError, Repository
from kenning.workspace.sandbox import Policy
from kenning.workspace.sandbox.packages import public_settings

MAX_PROTECTED_PATHS = 2000  # each is a mount
_TEST_CACHES = (".vite-temp", ".vite", ".cache")  # without which a test runner does not start
_RUNTIME_SECRETS = (Path("/run/user"), Path("/run/secrets"), Path("/run/credentials"))


class Sights(NamedTuple):
    """What a look through the workspace finds."""

    nested: list[Path]  # each `.git` and `.agents`
    bare: list[Path]  # the folders that git would take for a repository
    suspects: list[Path]  # the files that may be secret
    packages: list[Path]  # each node_modules


def look_through(folders: Sequence[Path], *, own_files_only: bool = True) -> Sights:
    found = Sights([], [], [], [])
    for listing in (
        one for folder in folders for one in survey(folder, own_files_only=own_files_only)
    ):
        folder, names = listing.folder, (listing.folders, listing.files)
        for name in PROTECTED_AT_ANY_DEPTH:
            if name in names[0] or name in names[1]:
                found.nested.append(Path(folder, name))
        if "HEAD" in names[1] and not {"refs", "commondir"}.isdisjoint([*names[0], *names[1]]):
            found.bare.append(Path(folder))
        if "node_modules" in listing.folders:
            found.packages.append(Path(folder, "node_modules"))
        found.suspects.extend(Path(folder, name) for name in listing.suspects)
    return found


def sandbox_policy(
    book: Rulebook, env: Mapping[str, str], scratch: Path, sights: Sights, *, read_only: bool
) -> Policy:
    places = book.places
    writable = [] if read_only else places.writable
    # A link is not hidden with its target, or any file could be put out of sight by linking to it.
    secrets = [p for p in sights.suspects if not p.is_symlink() and book.sensitivity(Read(p))]
    unreadable = [p for rule in book.restrictions("read") for p in _covered(rule, places.root)]
    frozen = [p for rule in book.restrictions("edit") for p in _covered(rule, places.root)]
    private = [*places.credentials, *places.private, *places.linked_secrets, *_RUNTIME_SECRETS]
    hidden = _outermost(
        [path for path in [*private, *secrets, *unreadable] if os.path.exists(path)]
    )
    kept = [*places.configuration, *sights.nested, *frozen, *private]
    # Whatever is not in a writable folder is read-only already.
    kept = [p for p in kept if inside(p, writable) and not inside(p, hidden) and not p.is_symlink()]
    kept = _outermost([path for path in kept if os.path.exists(path)])
    if len(kept) + len(hidden) > MAX_PROTECTED_PATHS:
        raise ToolError(
            f"The sandbox protects at most {MAX_PROTECTED_PATHS:,} paths, and the rules and secret "
            "files here make more. The user can write rules that name folders, not single files."
        )
    by_path = (p for p in [*frozen, *unreadable, *private, *places.git_code] if inside(p, writable))
    parents = {parent for path in by_path for parent in path.parents}
    caches = (folder / name for folder in sights.packages for name in _TEST_CACHES)
    return Policy(
        root=places.root,
        cache=cache_folder("sandbox", sha256(os.fsencode(places.root)).hexdigest()[:16]).resolve(),
        scratch=scratch,
        writable=writable,
        read_only=kept,
        hidden=hidden,
        visible=[
            *places.outputs,
            *(p for p in [*places.folders, *seen_in_tmp(places, env)] if not inside(p, writable)),
        ],
        pinned=[path for path in parents if _can_be_renamed(path, writable, [*kept, *hidden])],
        substitutes=_quiet_index(places.root, hidden) | public_settings(hidden),
        emptied=[path for path in caches if read_only and path.is_dir() and not path.is_symlink()],
    )


def _can_be_renamed(folder: Path, writable: list[Path], protected: list[Path]) -> bool:
    return bool(inside(folder, writable)) and not inside(folder, protected) and folder.is_dir()


def _outermost(paths: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in sorted(set(paths), key=lambda path: path.parts):
        if not inside(path, found[-1:]):
            found.append(path)
    return found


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


def seen_in_tmp(places: Places, env: Mapping[str, str]) -> list[Path]:
    """The paths under /tmp that a sandbox with a private /tmp must still see."""
    folders = [
        *map(str, [*places.folders, places.home]),
        sys.prefix,
        *env.get("PATH", "").split(":"),
    ]
    pointer = places.root / ".git"
    if os.path.isfile(pointer):
        folders.append(pointer.read_text(errors="replace").partition(":")[2].strip())
    tops = {folder.split("/")[2] for folder in folders if folder.startswith("/tmp/")}
    return [Path("/tmp", top) for top in sorted(tops - {"", ".", ".."})]


def _quiet_index(root: Path, hidden: Sequence[Path]) -> dict[Path, Path]:
    """The index, with a copy in which hidden files count as unchanged. Nothing if it needs none."""
    paths = tuple(path for path in hidden if inside(path, [root]))
    if paths and (repository := Repository.holding(root)):
        with suppress(OSError, GitError):
            index = repository.own / "index"
            status = index.stat()
            copy = _marked_copy(repository, paths, (status.st_ctime_ns, status.st_ino))
            if copy and not inside(index, hidden):
                return {index: copy}
    return {}


@lru_cache(maxsize=1)
def _marked_copy(repository: Repository, paths: tuple[Path, ...], _stamp: object) -> Path | None:
    if not (tracked := repository.tracked_among(paths)):
        return None
    index = repository.own / "index"
    copy = cache_folder("indexes") / sha256(os.fsencode(index)).hexdigest()[:16]
    write_private(copy, repository.with_unchanged(index.read_bytes(), tracked, marked=True))
    os.utime(copy, ns=(index.stat().st_mtime_ns,) * 2)  # git compares it with those of the files
    return copy
