"""Lists and searches files as git sees them."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from kenning.protocol.errors import ToolError
from kenning.workspace.paths import git_root
from kenning.workspace.programs import find_program

TIMEOUT_SECONDS = 30
_COMMON = ("--no-config", "--hidden", "--no-messages", "--glob=!.git")


def ripgrep_path() -> str | None:
    return find_program("rg") or shutil.which("rg", path=sysconfig.get_path("scripts"))


def ripgrep(folder: Path, arguments: list[str], separator: bytes = b"\n") -> Iterator[bytes]:
    """Records of output as they come. Closing the iterator ends the search.

    In a folder of which git ignores everything, such as `.venv`, nothing is ignored.
    """
    # Inside a repository, the flag would also apply a .gitignore that lies above it.
    options = [] if git_root(folder) else ["--no-require-git"]
    is_empty = True
    for record in _run(folder, [*options, *arguments], separator):
        is_empty = False
        yield record
    if is_empty and not any(_run(folder, [*options, "--files"], b"\n")):
        yield from _run(folder, ["--no-ignore", *arguments], separator)


def _run(folder: Path, arguments: list[str], separator: bytes) -> Iterator[bytes]:
    program = ripgrep_path()
    if program is None:
        raise ToolError("ripgrep (rg) is missing. Install it, or reinstall Kenning.")
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [program, *_COMMON, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as child,
    ):
        assert child.stdout
        timer = threading.Timer(TIMEOUT_SECONDS, child.kill)
        timer.start()
        try:
            rest = b""
            while chunk := os.read(child.stdout.fileno(), 65536):
                *records, rest = (rest + chunk).split(separator)
                yield from records
            status = child.wait()
        finally:
            timer.cancel()
            child.kill()
        errors.seek(0)
        if status < 0:
            raise ToolError(f"The search took over {TIMEOUT_SECONDS} s. Give a narrower path.")
        if status == 2 and (message := errors.read(2000).decode(errors="replace").strip()):
            raise ToolError(message)


def walk_files(folder: Path) -> Iterator[str]:
    """Relative paths of the files that .gitignore does not exclude, in no order."""
    return map(os.fsdecode, ripgrep(folder, ["--files", "--null"], b"\0"))
