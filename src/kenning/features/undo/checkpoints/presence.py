"""Tells whether the process that began a call still lives, and if not, when it died."""

import fcntl
import os
import subprocess
from pathlib import Path

from kenning.store.folders import data_folder


class Presence:
    """A locked file that shows this process to be alive, and is dated when it dies."""

    def __init__(self) -> None:
        self.name = os.urandom(8).hex()
        self._path = _file(self.name)
        self._file = self._path.open("ab")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._witness = subprocess.Popen(
            ["/bin/sh", "-c", "read -r _; echo"],
            cwd="/",
            env={},
            stdin=subprocess.PIPE,
            stdout=self._file,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def now(self) -> int:
        """By the clock that stamps files, which lags behind the system's."""
        os.utime(self._file.fileno())
        return os.fstat(self._file.fileno()).st_mtime_ns

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self._witness.communicate()
        self._file.close()


def time_of_death(name: str) -> int | None:
    """None while the process lives, and 0 if the time is unknown, as after a power cut."""
    try:
        with _file(name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            status = os.fstat(file.fileno())
    except BlockingIOError:
        return None
    except FileNotFoundError:
        return 0
    return status.st_mtime_ns if status.st_size else 0


def forget_dead_before(seconds: float) -> None:
    for file in data_folder("checkpoints", "processes").iterdir():
        if 0 < (time_of_death(file.name) or 0) < seconds * 1e9:
            file.unlink(missing_ok=True)


def _file(name: str) -> Path:
    return data_folder("checkpoints", "processes") / name
