"""Lets a sandboxed command write to git: it gets a copy of the git folder, without the objects.

When it has ended, only what is plain data goes to the real folder, under git's own locks. So no
hook or setting comes out, and no object is ever deleted.
"""

import glob
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from kenning.store.folders import cache_folder
from kenning.workspace.repository import GitError, Repository, parse_settings, run_git
from kenning.workspace.sandbox import git_data
from kenning.workspace.sandbox.git_publishing import (
    Changes,
    Files,
    Publisher,
    entries_under,
    packed_ref,
)

# Git's own upkeep would only be thrown away.
GIT_SETTINGS = {"gc.auto": "0", "maintenance.auto": "false", "core.splitIndex": "false"}
_LEFT_BY_A_KILL_SECONDS = 86400
_COPIED = re.compile(
    r"[A-Z_]+|config(\.worktree)?|index|sharedindex\.\w+|packed-refs|shallow|refs|logs|reftable"
    r"|hooks|info|worktrees|rebase-merge|rebase-apply|sequencer|rr-cache"
)


class GitCopy:
    def __init__(self, repository: Repository, hidden: Sequence[Path]) -> None:
        self._repository, self._real = repository, repository.common
        _sweep(cache_folder("git", "copies"))
        self._folder = Path(tempfile.mkdtemp(dir=cache_folder("git", "copies"))).resolve()
        self._copy = self._folder / "copy"
        self._seen_at = self._folder / "real"  # in the sandbox
        self._own = "" if repository.own == self._real else f"worktrees/{repository.own.name}/"
        self.worktrees_in_tmp: list[Path] = []  # the entries of those that only the sandbox has
        try:
            self._make(hidden)
        except BaseException:
            self.discard()
            raise

    @property
    def copies(self) -> dict[Path, Path]:
        return {self._real: self._copy}

    @property
    def substitutes(self) -> dict[Path, Path]:
        modules = self._real / "modules"
        return {self._seen_at: self._real, modules: modules}

    def publish(self, is_writable: Callable[[Path], bool]) -> list[str]:
        """Returns the names of what was left out. Raises GitError if nothing could be kept."""
        after = _read(self._copy)
        if f"{self._own}HEAD" not in after:
            raise GitError("the git folder was deleted or broken")
        self._check_branches(after, is_writable)
        names = (
            name for name in {*after, *self._given} if after.get(name) != self._given.get(name)
        )
        kept: Changes = {}
        dropped = []
        for name in sorted(names):
            try:
                kept[name] = self._checked(name, after, is_writable)
            except ValueError:
                dropped.append(name)
            else:
                is_whole = kept[name] == after.get(name) or name.endswith(("index", "config"))
                dropped += [] if is_whole else [f"part of {name}"]
        if "config" in kept:
            kept["config"], keys = self._merged_settings(after.get("config", b""))
            dropped += [f"the setting {key}" for key in keys]
        publisher = Publisher(self._repository, self._copy, self._before, self._own)
        publisher.take_objects()
        tips = {tip for n, c in kept.items() for tip in git_data.objects_named_in(n, c or b"")}
        try:
            if tips and "shallow" not in kept:
                whole = (
                    "--objects",
                    "--missing=allow-promisor",
                    "--quiet",
                    "--stdin",
                    "--not",
                    "--all",
                )
                self._repository.run("rev-list", *whole, given=b"\n".join(tips) + b"\n")
            publisher.write(
                {name: new for name, new in kept.items() if new != self._before.get(name)}
            )
        except GitError as error:
            heads = {n: c.decode().strip() for n, c in kept.items() if c and n.startswith("refs/")}
            where = "".join(f"; its {name} was at {tip[:12]}" for name, tip in [*heads.items()][:5])
            raise GitError(f"{error}{where}") from error
        return dropped

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _make(self, hidden: Sequence[Path]) -> None:
        real, copy, repository = self._real, self._copy, self._repository

        def left_out(folder: str, names: list[str]) -> list[str]:
            is_top = folder == str(real)
            return [
                n for n in names if n.endswith(".lock") or (is_top and not _COPIED.fullmatch(n))
            ]

        with suppress(shutil.Error):  # a file went meanwhile
            shutil.copytree(real, copy, symlinks=True, ignore=left_out)
        self._before = _read(copy)
        for folder in ("objects/info", "info"):
            if (copy / folder).is_symlink():
                (copy / folder).unlink()
            (copy / folder).mkdir(parents=True, exist_ok=True)
        (copy / "objects/info/alternates").write_bytes(os.fsencode(self._seen_at / "objects"))
        # To git, a hidden file looks like a device, which it can neither add nor restore.
        inner = [str(p.relative_to(repository.top)) for p in hidden if repository.top in p.parents]
        self._excluded = os.fsencode("".join(f"\n/{glob.escape(name)}\n" for name in inner))
        self._given = {"info/exclude": self._excluded + self._before.get("info/exclude", b"")}
        self._marked = repository.tracked_among(hidden)
        if self._marked:
            index = f"{self._own}index"
            self._given[index] = repository.with_unchanged(
                self._before[index], self._marked, marked=True
            )
        for name, content in self._given.items():
            _replace(copy / name, content)
        self._given = self._before | self._given

    def _checked(
        self, name: str, after: Files, is_writable: Callable[[Path], bool]
    ) -> bytes | None:
        """What to write, or None to delete. Raises ValueError if the change may not be kept."""
        content, worktree = after.get(name), git_data.worktree_of(name)
        if name == "config":
            return content
        if worktree is not None and worktree != self._own:
            self._check_checkout(worktree, after, is_writable)
        if content is None:
            if name == "HEAD" or not git_data.is_data(name):
                raise ValueError
            return None
        if (data := git_data.as_data(name, content, self._before.get(name))) is None:
            raise ValueError
        if name == "info/exclude":
            return data.removeprefix(self._excluded)
        return self._checked_index(name, data) if name == f"{worktree}index" else data

    def _check_branches(self, after: Files, is_writable: Callable[[Path], bool]) -> None:
        """A branch that moves under another checkout leaves that one's files and index behind."""
        for name, head in self._before.items():
            worktree = git_data.worktree_of(name)
            if worktree is None or worktree == self._own or name != f"{worktree}HEAD":
                continue
            if not worktree and self._repository.setting("core.bare") == "true":
                continue
            branch = os.fsdecode(head).strip().removeprefix("ref: ")
            if _tip(branch, after) != _tip(branch, self._before):
                try:
                    self._check_checkout(worktree, after, is_writable)
                except ValueError:
                    raise GitError(f"it moved {branch}, which is checked out elsewhere") from None

    def _check_checkout(
        self, worktree: str, after: Files, is_writable: Callable[[Path], bool]
    ) -> None:
        """Raises ValueError for another checkout than the command's, unless it can write there."""
        pointer = self._before.get(f"{worktree}gitdir") or after.get(f"{worktree}gitdir")
        marker = Path(os.fsdecode(pointer).strip()) if worktree and pointer else self._real
        place = (self._real / worktree / marker).parent.resolve()
        if is_writable(place):
            return
        if not place.is_relative_to("/tmp") or place.exists():
            raise ValueError
        if not (self._real / worktree).exists():
            self.worktrees_in_tmp.append(self._real / worktree)

    def _checked_index(self, name: str, index: bytes) -> bytes:
        def skipped(listed: bytes) -> set[bytes]:
            return {entry[2:] for entry in listed.split(b"\0") if entry.startswith(b"S")}

        listed = self._repository.index_entries(index, "-tz")
        if git_data.leaves_the_tree(re.sub(rb"(^|\0). ", rb"\1", listed)):
            raise GitError("its index names a path outside the work tree")
        marked = skipped(listed)
        if self._repository.setting("core.sparsecheckout") == "true":
            marked &= set(self._marked)
        elif marked:  # a mark of ours follows a file that is moved
            marked -= skipped(self._repository.index_entries(self._before.get(name), "-tz"))
        return self._repository.with_unchanged(index, [*marked], marked=False) if marked else index

    def _merged_settings(self, written: bytes) -> tuple[bytes, list[str]]:
        """The real settings with the harmless changes made, and the keys of the others."""
        old, new = set(parse_settings(self._before["config"])), set(parse_settings(written))
        file, refused = self._folder / "config", set()
        file.write_bytes(self._before["config"])
        for key, value in [*sorted(old - new), *sorted(new - old)]:
            if not git_data.is_plain_setting(key, value):
                refused.add(key)
            elif (key, value) in new:
                run_git("config", "--file", str(file), "--add", "--", key, value)
            else:
                run_git("config", "--file", str(file), "--fixed-value", "--unset-all", key, value)
        return file.read_bytes(), sorted(refused)


def _tip(branch: str, files: Files) -> bytes:
    return files.get(branch, packed_ref(files.get("packed-refs"), branch) or b"").strip()


def _read(top: Path) -> Files:
    """Into memory, so that what is checked is what is written."""
    files = {}
    for path, name, folder in entries_under(top, ("objects", "lfs", "modules")):
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), open(os.open(name, flags, dir_fd=folder), "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and not name.endswith(".lock"):
                files[path] = file.read()
    return files


def _replace(path: Path, content: bytes) -> None:
    """Keeps the date, and writes through no link."""
    times = os.lstat(path) if os.path.lexists(path) else None
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    if times:
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def _sweep(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _LEFT_BY_A_KILL_SECONDS:
                shutil.rmtree(path)
