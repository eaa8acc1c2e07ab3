"""Copies text, on this machine and through a remote terminal."""

import os
import shutil
import subprocess
from base64 import b64encode
from contextlib import suppress

# Each with the variable that says its display is there.
_PROGRAMS = (
    ("HOME", ["pbcopy"]),
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
    ("TMUX", ["tmux", "load-buffer", "-w", "-"]),
)


def copy_sequence(text: str) -> str:
    """OSC 52, which asks the terminal itself. It does not say whether it obeyed."""
    return f"\x1b]52;c;{b64encode(text.encode(errors='replace')).decode()}\a"


def copy_with_program(text: str) -> bool:
    for variable, argv in _PROGRAMS:
        if os.environ.get(variable) and shutil.which(argv[0]):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    argv,
                    input=text.encode(errors="replace"),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=2,
                    check=True,
                )
                return True
    return False
