"""Moves what was checked in a git folder's copy to the real one, under git's own locks."""

import hashlib
import marshal
import os
import re
import shutil
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kenning.workspace.repository import GitError, Repository
from kenning.workspace.sandbox import git_writer

_LOOSE_OBJECTS = 100  # more than this stay in a pack, as after a fetch

Files = dict[str, bytes]
Changes = dict[str, bytes | None]


class Publisher:
    def __init__(self, repository: Repository, copy: Path, before: Files, own: str) -> None:
        """`before` is what was copied, and `own` is where the command's worktree has its files."""
        self._repository, self._real = repository, repository.common
        self._copy, self._folder = copy, copy.parent
        self._before, self._own = before, own

    def take_objects(self) -> None:
        """Git works out each one's name anew, so that none can stand in for another."""
        taken, run = str(self._folder / "objects"), self._repository.run
        found = _move_out(
            self._copy, r"objects/([0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.\w+)", self._folder
        )
        listing = "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"
        if found and (names := run(*listing, GIT_OBJECT_DIRECTORY=taken)):
            pack = run(
                "pack-objects",
                "--stdout",
                "--window=0",
                "-q",
                given=names,
                GIT_OBJECT_DIRECTORY=taken,
            )
            if any(path.suffix == ".promisor" for path in found):
                run("index-pack", "--stdin", "--promisor", given=pack)
            elif names.count(b"\n") > _LOOSE_OBJECTS:
                run("index-pack", "--stdin", given=pack)
            else:
                run("unpack-objects", "-q", given=pack)
        for path in _move_out(self._copy, r"lfs/objects/\w\w/\w\w/[0-9a-f]{64}", self._folder):
            target = self._real / path.relative_to(self._folder)
            with path.open("rb") as file:
                if (
                    not target.exists()
                    and hashlib.file_digest(file, "sha256").hexdigest() == path.name
                ):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(shutil.move(path, target.with_suffix(".part")), target)

    def write(self, changes: Changes) -> None:
        """All of them, or none if somebody else has changed one of these files meanwhile."""
        if not changes:
            return
        watched = {*changes, f"{self._own}HEAD"}
        if any(name.startswith("refs/") for name in changes):
            watched.add("packed-refs")  # where a branch that has no file of its own is
        later = [name for name in changes if self._is_blocked_by_one_of(name, changes)]
        dates = {  # git compares the index's date with those of the files
            name: min(os.lstat(self._copy / name).st_mtime_ns, time.time_ns())
            for name, content in changes.items()
            if content is not None and Path(name).name == "index"
        }
        try:
            with _holding_locks(self._real, sorted(watched.difference(later))) as write:
                for name in changes.keys() | (watched - {"packed-refs"}):
                    if not self._is_as_before(name, changes):
                        raise GitError(f"{name} was changed outside meanwhile")
                write(changes, later, dates)
        except OSError as error:
            raise GitError(f"{error.filename}: {error.strerror}") from error

    def _is_blocked_by_one_of(self, name: str, changes: Changes) -> bool:
        """A file that takes a folder's place, or the reverse, as when `fix` becomes `fix/a`."""
        is_under_file = any(str(parent) in changes for parent in Path(name).parents)
        return changes.get(name) is not None and (is_under_file or (self._real / name).is_dir())

    def _is_as_before(self, name: str, changes: Changes) -> bool:
        path, before = self._real / name, self._before.get(name)
        now = _content(path)
        if name.startswith("refs/") and changes[name] and "packed-refs" not in changes:
            # Git's upkeep moves a branch into packed-refs, and a fetch outside may bring the same.
            now = now or packed_ref(_content(self._real / "packed-refs"), name)
            return now in (
                changes[name],
                before or packed_ref(self._before.get("packed-refs"), name),
            )
        if now == before or path.name == "FETCH_HEAD" or name.startswith("logs/refs/remotes/"):
            return True
        # An editor's `git status` rewrites the index, but not its entries.
        return path.name == "index" and self._repository.index_entries(
            now, "-sz"
        ) == self._repository.index_entries(before, "-sz")


@contextmanager
def _holding_locks(folder: Path, names: list[str]) -> Iterator[Callable[..., None]]:
    """Yields the function that writes. Both are done by `git_writer`, which outlives a kill of ours."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", git_writer.__file__],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as writer:

        def order(*arguments: Any) -> None:
            assert writer.stdin and writer.stdout
            marshal.dump(arguments, writer.stdin)
            writer.stdin.flush()
            if (answer := writer.stdout.readline()) != b"\n":
                raise GitError(
                    os.fsdecode(answer).strip() or "the process that writes it has ended"
                )

        order(names)
        yield order


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def packed_ref(packed_refs: bytes | None, name: str) -> bytes | None:
    """What the ref's own file would hold."""
    found = re.search(rb"(?m)^(\w+) %s$" % re.escape(os.fsencode(name)), packed_refs or b"")
    return found[1] + b"\n" if found else None


def entries_under(top: Path, skipped: Sequence[str] = ()) -> Iterator[tuple[str, str, int]]:
    """Each entry's path, its name and its folder's descriptor. No link is followed."""
    for folder, folders, names, descriptor in os.fwalk(top):
        prefix = f"{folder}/"[len(str(top)) + 1 :]
        folders[:] = [name for name in folders if prefix + name not in skipped]
        yield from ((prefix + name, name, descriptor) for name in names)


def _move_out(top: Path, pattern: str, target: Path) -> list[Path]:
    """The plain files that match, now beyond the reach of a process that may linger."""
    moved = []
    for path, name, folder in entries_under(top):
        if re.fullmatch(pattern, path):
            (place := target / path).parent.mkdir(parents=True, exist_ok=True)
            os.rename(name, place, src_dir_fd=folder)
            if stat.S_ISREG(place.lstat().st_mode):
                moved.append(place)
            else:
                place.unlink()
    return moved
