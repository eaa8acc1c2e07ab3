"""Opens the database and brings its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kenning.protocol.errors import KenError, UsageError
from kenning.store.folders import locked

APPLICATION_ID = 0x4B454E4E  # "KENN"
MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_SECONDS = 30

_ADVICE = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space and try again.",
    sqlite3.SQLITE_IOERR: "Check that the disk has space and works, and try again.",
    sqlite3.SQLITE_READONLY: "Make it and its folder writable, or set db_path in config.json.",
    sqlite3.SQLITE_CANTOPEN: "Make it and its folder writable, or set db_path in config.json.",
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program and try again.",
    sqlite3.SQLITE_CORRUPT: (
        "It is damaged. Move it aside to start afresh; "
        "`sqlite3 FILE .recover` can rescue what is in it."
    ),
}


def connect(path: Path) -> sqlite3.Connection:
    """A connection in autocommit mode. A thread that works beside others opens its own."""
    try:
        if not _is_ours(path):
            _create(path)
        db = sqlite3.connect(
            path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        # NORMAL survives the death of the process, and only a power cut loses the last commits.
        db.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
        )
        _migrate(db, path)
    except sqlite3.Error as error:
        raise explain(error, path) from error
    except OSError as error:
        advice = _ADVICE[sqlite3.SQLITE_READONLY]
        raise KenError(f"Cannot open the database {path}: {error.strerror}. {advice}") from error
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing. Inside another transaction it joins that one. Never await within it."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def scrub(db: sqlite3.Connection, index: str) -> None:
    """After a deletion, whose words would linger in old index segments and the write-ahead log."""
    db.execute(f"INSERT INTO {index} ({index}) VALUES ('optimize')")
    if not db.in_transaction:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def explain(error: sqlite3.Error, path: Path | None = None) -> KenError:
    advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
    name = path or "(`ken config` shows its path)"
    return KenError(f"Cannot use the database {name}: {error}. {advice}".strip())


def _is_ours(path: Path) -> bool:
    if not path.exists():
        return False
    # `immutable` reads the header without locking, recovering or otherwise touching the file.
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        try:
            db.execute("PRAGMA writable_schema = ON")  # tolerates a file that is growing meanwhile
            return bool(db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                return False
            raise


def _create(path: Path) -> None:
    with locked("database"):
        if _is_ours(path):
            return
        if path.exists() and path.stat().st_size:
            raise UsageError(
                f"{path} is not a Kenning database, or is damaged, and was left untouched. "
                "Move it aside, or point db_path in config.json at another file. "
                "`ken import` reads other assistants' data."
            )
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = path.with_name(path.name + ".new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as db:
            db.executescript(
                "PRAGMA synchronous = OFF;"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA journal_mode = WAL"
            )
        draft.replace(path)


def _migrate(db: sqlite3.Connection, path: Path) -> None:
    scripts = sorted(MIGRATIONS.glob("*.sql"))
    if _version(db) == len(scripts):
        return
    with locked("database"):
        version = _version(db)
        if version > len(scripts):
            raise KenError(
                f"{path} was written by a newer Kenning (format {version}; this one reads up to "
                f"{len(scripts)}) and was left untouched. Upgrade Kenning."
            )
        if version == len(scripts):
            return
        if version:
            backup = path.with_name(f"{path.name}.v{version}.bak")
            backup.touch(0o600)
            with closing(sqlite3.connect(backup)) as copy:
                db.backup(copy)
        steps = "\n".join(script.read_text("utf-8") for script in scripts[version:])
        with db:
            db.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {len(scripts)};")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def check(path: Path) -> str:
    """What is damaged in it, or `ok`. Raises KenError if it cannot be opened and written."""
    try:
        with closing(connect(path)) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            db.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except sqlite3.Error as error:
        raise explain(error, path) from error
    return str(verdict)
