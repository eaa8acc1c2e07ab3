"""Reads piped input, without hanging on the pipe that CI systems leave open and never write to."""

import os
import select
import stat
import sys

from kenning.frontends.common.plain import warn
from kenning.protocol.messages import MAX_TEXT_BYTES

PATIENCE_SECONDS = 3


def read_piped(*, wait: bool) -> bytes:
    """Empty if there is none. With `wait`, it reads to the end whoever holds the pipe."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    content, has_warned = bytearray(), False
    while len(content) <= MAX_TEXT_BYTES:
        if select.select([0], [], [], PATIENCE_SECONDS)[0]:
            if not (chunk := os.read(0, 1 << 20)):
                break
            content += chunk
        elif not (wait or content.strip() or _is_being_produced() or _is_ready()):
            warn(f"Nothing came on stdin in {PATIENCE_SECONDS} s. To wait for it, pass --attach -")
            break
        elif not has_warned:
            has_warned = True
            warn("Waiting for the end of stdin.")
    return bytes(content) if content.strip() else b""


def _is_ready() -> bool:
    return bool(select.select([0], [], [], 0)[0])


def _is_being_produced() -> bool:
    """Whether a command such as `make test | tail` has our stdin as its output. Linux can tell."""
    import psutil

    pipe = os.fstat(0)
    if not stat.S_ISFIFO(pipe.st_mode):
        return False
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or [""]
        only_holds_it_open = os.path.basename(words[0]) == "sleep" or words[-1] == os.devnull
        try:
            if (
                os.path.samestat(os.stat(f"/proc/{process.pid}/fd/1"), pipe)
                and not only_holds_it_open
            ):
                return True
        except OSError:
            continue
    return False
