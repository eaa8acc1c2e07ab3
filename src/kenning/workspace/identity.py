"""Tells which project a folder is, after a move and from any worktree, without writing to it.

A folder is known by its inode and time of birth, which a move keeps. Where those are new, as after
a move to another disk or a fresh clone, a repository takes over from a vanished one that has the
same first commit.
"""

import os
import sqlite3
import time
from pathlib import Path

from msgspec import Struct

from kenning.protocol.words import valid_unicode
from kenning.store.database import transaction
from kenning.workspace.creation_time import born_at
from kenning.workspace.git import read_git
from kenning.workspace.paths import git_root


class Identity(Struct, frozen=True):
    project: str
    worktree: str  # its name, unless it is the main one
    home: int  # its row in project_homes


class _Home(Struct):
    id: int
    project: str
    path: str
    birth: str
    first_commit: str | None
    arrived_at: float


def identify(db: sqlite3.Connection, root: Path) -> Identity:
    """If the project has moved, its conversations follow it."""
    checkout = git_root(root)
    folder, worktree = _main_checkout(checkout) if checkout else (root, "")
    path, born = valid_unicode(str(folder)), born_at(folder)
    birth = f"{folder.stat().st_ino}:{born}"
    home = _known(db, birth, path, born)
    if home is None or home.path != path:
        with transaction(db):
            home = _known(db, birth, path, born)
            home = home or _settle(db, folder, birth, born, is_git=checkout is not None)
            _move(db, home, path)
    inside = "" if checkout in (None, root) else f"/{root.relative_to(checkout or root)}"
    return Identity(home.project + valid_unicode(inside), worktree, home.id)


def lacks_first_commit(db: sqlite3.Connection, identity: Identity, root: Path) -> bool:
    sql = "SELECT 1 FROM project_homes WHERE id = ? AND coalesce(first_commit, '') = ''"
    return bool(db.execute(sql, (identity.home,)).fetchone() and git_root(root))


def record_first_commit(db: sqlite3.Connection, identity: Identity, root: Path) -> None:
    """Apart from `identify`, because git takes a while to walk a long history."""
    if lacks_first_commit(db, identity, root):
        sql = "UPDATE project_homes SET first_commit = ? WHERE id = ?"
        db.execute(sql, (_first_commit(root), identity.home))


def _known(db: sqlite3.Connection, birth: str, path: str, born: int) -> _Home | None:
    # Inodes are reused, so without a time of birth one proves nothing about another path.
    row = db.execute(
        "SELECT * FROM project_homes WHERE birth = ? AND (? OR path = ?)", (birth, born, path)
    ).fetchone()
    return _Home(*row) if row else None


def _settle(db: sqlite3.Connection, folder: Path, birth: str, born: int, *, is_git: bool) -> _Home:
    path = valid_unicode(str(folder))
    homes = [_Home(*row) for row in db.execute("SELECT * FROM project_homes ORDER BY id DESC")]
    if is_git:
        gone = [
            home
            for home in homes
            if home.first_commit
            and (home.path == path or not os.path.exists(home.path))
            and (home.path == path or not born or born / 1e9 > home.arrived_at - 0.02)
        ]
        commit: str | None = _first_commit(folder) if gone else ""
        earlier = [home for home in gone if home.first_commit == commit]
    else:
        commit = None
        earlier = [home for home in homes if home.path == path and home.first_commit is None]
    earlier.sort(key=lambda home: home.path != path)
    if earlier:
        _move_sessions(db, earlier[0], path)
    project = earlier[0].project if earlier else os.urandom(6).hex()
    row = db.execute(
        "INSERT INTO project_homes VALUES (NULL, ?, ?, ?, ?, ?) RETURNING *",
        (project, path, birth, commit, time.time()),
    ).fetchall()[0]
    return _Home(*row)


def _move(db: sqlite3.Connection, home: _Home, path: str) -> None:
    if home.path != path:
        _move_sessions(db, home, path)
        db.execute(
            "UPDATE project_homes SET path = ?, arrived_at = ? WHERE id = ?",
            (path, time.time(), home.id),
        )


def _move_sessions(db: sqlite3.Connection, home: _Home, path: str) -> None:
    """All but those of a project that has taken the old place since."""
    db.execute(
        "UPDATE sessions SET workspace = :new || substr(workspace, length(:old) + 1)"
        " WHERE substr(workspace || '/', 1, length(:old) + 1) = :old || '/' AND NOT EXISTS ("
        "   SELECT 1 FROM project_homes h WHERE h.path = :old AND h.project != :project"
        "   AND h.arrived_at BETWEEN :since AND sessions.created_at)",
        {"new": path, "old": home.path, "project": home.project, "since": home.arrived_at},
    )


def _main_checkout(checkout: Path) -> tuple[Path, str]:
    """The folder that holds the repository, and the name of this worktree of it."""
    try:
        pointer = os.fsdecode((checkout / ".git").read_bytes()).partition(":")[2].strip()
        private = checkout / pointer
        common = (private / os.fsdecode((private / "commondir").read_bytes()).strip()).resolve(True)
    except (OSError, ValueError):  # an ordinary repository, or a submodule
        return checkout, ""
    return common.parent if common.name == ".git" else common, valid_unicode(private.name)


def _first_commit(folder: Path) -> str:
    return read_git(folder, "rev-list", "--first-parent", "--max-parents=0", "HEAD").strip()
