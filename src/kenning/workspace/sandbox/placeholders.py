"""Stand-ins for protected paths that do not exist, since a mount needs something to cover.

A stand-in is an empty folder or a dead socket, so git and searches pass over both. It goes when the
last sandbox that uses it ends.
"""

import atexit
import fcntl
import os
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

from kenning.store.folders import data_folder

_MARK_NS = 1_234_568 * 10**9  # this modification time tells a stand-in from the user's own folder
# Waits on a pipe that only we hold, and sweeps what we left when that closes, as on kill -9.
_JANITOR = 'read -r _; [ -s "$0" ] && exec "$@" "$0"'


def is_placeholder(path: Path) -> bool:
    try:
        return has_mark(path.lstat())
    except OSError:
        return False


def has_mark(status: os.stat_result) -> bool:
    kind = stat.S_IFMT(status.st_mode)
    return status.st_mtime_ns == _MARK_NS and kind in (stat.S_IFDIR, stat.S_IFSOCK)


@contextmanager
def placeholders(root: Path, reserved: Mapping[Path, bool]) -> Iterator[None]:
    ledger = data_folder("locks") / f"sandbox-{sha256(os.fsencode(root)).hexdigest()[:32]}"
    _hire_janitor(ledger)
    try:
        # Removing a stand-in would lift the mount from it in every sandbox, so each holds a lock.
        with ledger.open("ab", buffering=0) as held:
            fcntl.flock(held, fcntl.LOCK_SH)
            held.write(b"".join(os.fsencode(path) + b"\0" for path in reserved))
            for path, is_folder in reserved.items():
                _create(path, is_folder)
            yield
    finally:
        _sweep(ledger)


@cache
def _hire_janitor(ledger: Path) -> None:
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, ledger, sys.executable, "-I", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(janitor.communicate)


def _create(path: Path, is_folder: bool) -> None:
    # Where we may not create it, neither may the command.
    with suppress(OSError):
        if is_folder:
            path.mkdir(stat.S_ISVTX | 0o777)
        else:
            os.mknod(path, stat.S_IFSOCK | stat.S_ISVTX | 0o600)
        os.utime(path, ns=(_MARK_NS, _MARK_NS))


def _sweep(ledger: Path) -> None:
    with suppress(BlockingIOError, FileNotFoundError), ledger.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _remove(Path(os.fsdecode(name)) for name in set(file.read().split(b"\0")) if name)
        file.truncate(0)


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            # By the sticky bit, which it has from birth: a kill may have come before the mark.
            mode = path.lstat().st_mode
            if mode & stat.S_ISVTX and stat.S_ISDIR(mode):
                path.rmdir()
            elif mode & stat.S_ISVTX and stat.S_ISSOCK(mode):
                path.unlink()


if __name__ == "__main__":
    _sweep(Path(sys.argv[1]))
