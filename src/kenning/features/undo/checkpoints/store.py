"""One workspace's checkpoints: a database of its own, which holds each content once."""

import errno
import os
import shutil
import sqlite3
import stat
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from kenning.config.schema import MB, CheckpointConfig
from kenning.features.undo.checkpoints.states import State, without_copy
from kenning.protocol.errors import KenError
from kenning.store.database import BUSY_SECONDS, transaction
from kenning.store.folders import data_folder, locked
from kenning.workspace.textfiles import digest

_SPARE_DISK_BYTES = 500 * MB
_SUFFIX = ".v1.db"
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE contents (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE folders (path BLOB PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE turns (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id   TEXT NOT NULL,
    number       INTEGER NOT NULL,
    title        TEXT NOT NULL,
    reached      INTEGER NOT NULL,
    changed_at   REAL NOT NULL,
    owner        TEXT,
    undone_at    REAL,
    ran_commands INTEGER NOT NULL DEFAULT 0,
    expired      INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session_id, number)
);
CREATE INDEX running_turns ON turns (owner) WHERE owner IS NOT NULL;
CREATE TABLE changes (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    turn    INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    by_undo INTEGER NOT NULL,
    source  TEXT NOT NULL,
    path    BLOB NOT NULL,
    body    BLOB NOT NULL
);
CREATE INDEX changes_by_turn ON changes (turn, source);
CREATE TABLE windows (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    body BLOB NOT NULL
);
PRAGMA user_version = 1;
COMMIT;
"""
# An earlier release passes over it, so the format's number stays.
_ADDED = """
CREATE TABLE IF NOT EXISTS git_changes (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS git_changes_by_turn ON git_changes (turn);
"""


def store_file(workspace: Path) -> Path:
    return data_folder("checkpoints") / f"{digest(os.fsencode(workspace))}{_SUFFIX}"


def large_folder(file: Path) -> Path:
    """Where a store keeps the copies that are too large for its database."""
    return file.with_suffix(".large")


def delete_store(workspace: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{store_file(workspace)}{ending}").unlink(missing_ok=True)
    shutil.rmtree(large_folder(store_file(workspace)), ignore_errors=True)


def all_store_files() -> list[Path]:
    return sorted(data_folder("checkpoints").glob(f"*{_SUFFIX}"))


class CheckpointStore:
    def __init__(self, file: Path, limits: CheckpointConfig) -> None:
        self.file = file
        self.limits = limits
        self._rollbacks = 0
        with self.exclusive():
            if not file.exists():
                file.touch(0o600)
            self.db = db = sqlite3.connect(
                file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.executescript(_SCHEMA)
            db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                f"PRAGMA journal_size_limit = {8 * MB}; {_ADDED}"
            )
            self._inode = file.stat().st_ino

    @property
    def is_on_disk(self) -> bool:
        """Another process deletes it along with its worktree."""
        return self.file.exists() and self.file.stat().st_ino == self._inode

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keeps other processes out, across several transactions if need be. Not re-entrant."""
        try:
            with locked(f"checkpoints-{self.file.name}"):
                yield
        except (sqlite3.Error, zlib.error) as error:
            raise KenError(
                f"Cannot use the checkpoints in {self.file}: {error}. "
                "Check that the disk has space. If the file is damaged, delete it to start afresh."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with transaction(self.db):
                yield
        except BaseException:
            self._rollbacks += 1
            raise

    @property
    def version(self) -> tuple[int, int]:
        """Changes whenever what was read earlier may no longer hold."""
        return self.db.execute("PRAGMA data_version").fetchone()[0], self._rollbacks

    @property
    def size(self) -> int:
        query = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        large = sum(file.stat().st_size for file in large_folder(self.file).glob("*"))
        return int(self.db.execute(query).fetchone()[0]) + large

    @property
    def snapshot_room(self) -> int:
        """Half of the budget, so that a workspace's files leave room for its history."""
        return self.limits.budget_mb * MB // 2

    def fact(self, name: str) -> object:
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_fact(self, name: str, value: str | float) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def put(self, content: bytes) -> str:
        key = digest(content)
        if not self.db.execute("SELECT 1 FROM contents WHERE digest = ?", (key,)).fetchone():
            self.db.execute("INSERT INTO contents VALUES (?, ?)", (key, zlib.compress(content, 1)))
        return key

    def content(self, state: State) -> bytes:
        query = "SELECT data FROM contents WHERE digest = ?"
        return zlib.decompress(self.db.execute(query, (state.digest,)).fetchone()[0])

    def put_large(self, descriptor: int) -> str:
        """Copies an open file beside the database, with its times. Returns the copy's name."""
        status, folder = os.fstat(descriptor), large_folder(self.file)
        folder.mkdir(0o700, exist_ok=True)
        free = shutil.disk_usage(folder).free - _SPARE_DISK_BYTES
        if status.st_size > min(free, self.limits.budget_mb * MB):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        copy = folder / os.urandom(12).hex()
        with open(descriptor, "rb", closefd=False) as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
        return copy.name

    def large_file(self, state: State) -> Path:
        return large_folder(self.file) / state.copy

    def keep_only(self, states: Collection[State]) -> None:
        digests, copies = {state.digest for state in states}, {state.copy for state in states}
        for file in large_folder(self.file).glob("*"):
            if file.name not in copies:
                file.unlink()
        stored = {key for (key,) in self.db.execute("SELECT digest FROM contents")}
        unused = stored.difference(digests)
        self.db.executemany("DELETE FROM contents WHERE digest = ?", ((key,) for key in unused))

    def copy(self, path: bytes, status: os.stat_result) -> State:
        """The state of something that exists, with its content now kept."""
        mode, limit = status.st_mode, self.limits.max_file_mb * MB
        if stat.S_ISDIR(mode):
            return State(mode)
        try:
            if stat.S_ISLNK(mode):
                return State(mode, self.put(os.readlink(path)))
            if not stat.S_ISREG(mode):
                return without_copy(status, "special")
            if status.st_size > limit:
                return without_copy(status, "large")
            # It may have become a link or a pipe, or have grown, since it was looked at.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                content = file.read(status.st_size + 1) or b""
                if len(content) > status.st_size:
                    content += file.read(limit) or b""
        except OSError:
            return without_copy(status, "unreadable")
        if len(content) > limit:
            return without_copy(status, "large")
        return State(mode, self.put(content), linked=status.st_nlink > 1, inode=status.st_ino)
