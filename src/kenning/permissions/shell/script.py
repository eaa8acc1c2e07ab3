"""What analysis finds in a command line."""

import os
from pathlib import Path

from msgspec import Struct

from kenning.permissions.shell.expansion import UNKNOWN
from kenning.permissions.shell.syntax import UnprovenError
from kenning.protocol.effects import Read, Write

PIPE = "/dev/fd/63"  # what a program is passed for <(...)
_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", PIPE)


class Look(Struct, frozen=True):
    """Sees names, sizes and dates, but no content."""

    path: Path


Access = Read | Write | Look


class Command(Struct, frozen=True):
    """One program, with the words that it will be passed."""

    words: tuple[str, ...]
    folder: str | None  # None if it cannot be told
    assignments: tuple[str, ...] = ()  # before it, and able to change what it does
    is_piped_to: bool = False
    is_wrapper: bool = False  # adds nothing to the command inside it, which is listed too
    is_inner: bool = False  # started by something like sudo, which is judged as a whole
    wrapper: tuple[str, ...] = ()  # the words of the outermost one around it
    is_given_text: bool = False  # by a here-document or here-string

    def path(self, word: str) -> Path | None:
        """Where a word leads, or None for a stream."""
        if word in _STREAMS:
            return None
        if UNKNOWN in word or (self.folder is None and not os.path.isabs(word)):
            raise UnprovenError("uses a path that is known only when it runs")
        written = os.path.join(self.folder or "/", word)
        # Resolving /proc/self/cwd or /dev/fd/3 here would give our own, not the command's.
        if (plain := os.path.normpath("/" + written.lstrip("/"))).startswith(("/proc/", "/dev/")):
            return Path(plain)
        return Path(os.path.realpath(written))

    def reads(self, words: list[str]) -> list[Access]:
        return [Read(path) for word in words if (path := self.path(word))]

    def looks(self, words: list[str]) -> list[Access]:
        return [Look(path) for word in words if (path := self.path(word))]


class Script(Struct):
    commands: list[Command] = []
    accesses: list[Access] = []  # by the shell itself: redirects and patterns
    doubts: list[str] = []  # why the lists may be incomplete; each completes "it ..."
    reads_environment: bool = False  # it could print a variable, or names that one matches
