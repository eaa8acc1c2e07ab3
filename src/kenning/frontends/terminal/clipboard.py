"""Copies text to the clipboard, and takes images from it."""

import os
import shutil
import subprocess
import sys
from base64 import b64encode
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from kenning.app.process import find_program, helper_environment
from kenning.protocol.errors import KenError

PATIENCE_SECONDS = 5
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
    for variable, (name, *arguments) in _PROGRAMS:
        if os.environ.get(variable) and (program := find_program(name)):
            with suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    [program, *arguments],
                    input=text.encode(errors="replace"),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=2,
                    check=True,
                )
                return True
    return False


class ClipboardImages:
    """Each is a file until Kenning ends, so that it can be attached like any other."""

    def __init__(self) -> None:
        self.count = 0
        self._folder = ""

    def take(self) -> str:
        """The path of the clipboard's image. It waits, so that later keys land after it."""
        self._folder = self._folder or mkdtemp(prefix="kenning-")
        path = Path(self._folder, f"image-{self.count + 1}.png")
        try:  # in a process of its own, since Pillow runs whichever xclip is first on PATH
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__, path],
                env=helper_environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise KenError(
                "The clipboard did not answer. Save the image, and drop it here."
            ) from None
        if done.returncode:
            raise KenError(done.stderr.decode(errors="replace").strip())
        self.count += 1
        return str(path)

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def _save_image(path: str) -> str | None:
    """Returns why it could not."""
    from PIL import Image, ImageGrab, UnidentifiedImageError

    try:
        with suppress(UnidentifiedImageError):  # xclip may hand over text as if it were an image
            if isinstance(image := ImageGrab.grabclipboard(), Image.Image):
                image.save(path, compress_level=1)
                return None
    except NotImplementedError:
        return (
            "Pasting an image needs a desktop with wl-paste or xclip. Name its file with @ instead."
        )
    except (OSError, Image.DecompressionBombError) as error:
        return f"Cannot take an image from the clipboard: {error}"
    return "The clipboard holds no image. For text, use your terminal's paste key."


if __name__ == "__main__":
    sys.exit(_save_image(sys.argv[1]))
