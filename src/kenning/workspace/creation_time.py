"""Recognises a folder after it was moved or renamed."""

import os
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any

_AT_FDCWD, _STATX_BTIME, _STATX_BTIME_OFFSET = -100, 0x800, 80


def folder_mark(folder: Path) -> str | None:
    """A name for a folder that a move keeps. None where no creation time is recorded."""
    try:
        born = creation_time(folder)
        return f"{folder.stat().st_ino}-{born}" if born else None
    except OSError:
        return None


def creation_time(folder: Path) -> int:
    """In nanoseconds, or 0 where the file system does not record it."""
    if sys.platform != "linux":
        return int(getattr(folder.stat(), "st_birthtime", 0) * 1e9)
    import ctypes

    statx, status = _statx(), ctypes.create_string_buffer(256)
    if statx is None or statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, status):
        return 0
    seconds, nanoseconds = struct.unpack_from("qI", status, _STATX_BTIME_OFFSET)
    known = struct.unpack_from("I", status)[0] & _STATX_BTIME
    return int(seconds * 10**9 + nanoseconds) if known else 0


@cache
def _statx() -> Any:
    """Reads the creation time through statx, which os.stat does not use."""
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)
