"""Shows a prompt before the libraries that run it have loaded, so it imports next to nothing."""

import os
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PASTE_MARKS_ON, _PASTE_MARKS_OFF = "\x1b[?2004h", "\x1b[?2004l"


def can_draw() -> bool:
    is_dumb = os.environ.get("TERM", "").lower() in ("dumb", "unknown")
    return os.isatty(0) and os.isatty(1) and not is_dumb


@contextmanager
def early_prompt() -> Iterator[None]:
    """Keys and pastes wait, unechoed, for the editor. The terminal is restored on any way out."""
    if not can_draw():
        yield
        return
    before, held = termios.tcgetattr(0), termios.tcgetattr(0)
    held[0] &= ~termios.ICRNL
    held[3] &= ~(termios.ECHO | termios.ICANON)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        termios.tcsetattr(0, termios.TCSANOW, held)
        _write(f"{_PASTE_MARKS_ON}\r\x1b[K❯ ")
        yield
    finally:
        with suppress(OSError, termios.error):  # the window may have been closed
            _write(f"{_PASTE_MARKS_OFF}\r\x1b[K")
            termios.tcsetattr(0, termios.TCSANOW, before)


def _write(text: str) -> None:
    os.write(1, text.encode(sys.stdout.encoding, "replace"))
