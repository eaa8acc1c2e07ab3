"""What this machine can give a model."""

import os
import sys
from contextlib import suppress
from pathlib import Path

GIB = 2**30
WINDOWS = (32_768, 16_384, 8192, 4096)
MAX_THREADS = 16
_MEMORY_SHARE = 0.7  # the rest is for the editor, the browser and the tests
_WORKING_BYTES = GIB // 2
_TYPICAL_TOKEN_BYTES = 128 * 1024
_CGROUP = Path("/sys/fs/cgroup")


def memory() -> int:
    """In bytes, within a container's limit."""
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        return min(total, int((_CGROUP / "memory.max").read_text()))
    return total


def threads() -> int:
    """How many threads the engine gets: one for each physical core, and one less on a Mac."""
    import psutil

    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        cores = min(cores, quota // period)
    return max(1, min(cores - 1 if sys.platform == "darwin" else cores, MAX_THREADS))


def fits(size: int, window: int = WINDOWS[-1], token_bytes: int | None = None) -> bool:
    needed = size + window * (token_bytes or _TYPICAL_TOKEN_BYTES) + _WORKING_BYTES
    return needed <= memory() * _MEMORY_SHARE


def window_for(size: int, trained: int | None, token_bytes: int | None) -> int:
    """The largest window that fits beside weights of this size, and that the model was trained for."""
    window = next((n for n in WINDOWS if fits(size, n, token_bytes)), WINDOWS[-1])
    return min(window, trained or window)
