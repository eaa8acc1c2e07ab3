"""What was changed lately, which is where a new failure most likely comes from."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kenning.features.guide.excerpts import Excerpt

_OPTIONS = "-U0 --relative --no-prefix --no-color"
_FILE = re.compile(r"(?m)^\+\+\+ (.+?)\t?\n(?=@@ )")
_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+).*\n((?:[-+].*\n?)+)")


@dataclass(frozen=True)
class Hunk:
    path: str
    line: int  # from 0, in the file as it is now
    text: str

    def is_in(self, excerpt: Excerpt) -> bool:
        return self.path == excerpt.source.path and self.line in excerpt.lines


def diff_commands(paths: Sequence[str]) -> list[str]:
    """For what is uncommitted in these files, and for the last commit unless it is the first."""
    verbs = ["diff HEAD", "log --patch --no-walk --min-parents=1 --first-parent --format="]
    return [f"git {verb} {_OPTIONS} -- {shlex.join(paths)}" for verb in verbs if paths]


def hunks_in(diff: str) -> Iterator[Hunk]:
    parts = _FILE.split(diff)
    for path, body in zip(parts[1::2], parts[2::2], strict=True):
        for line, text in _HUNK.findall(body):
            yield Hunk(path, int(line) - 1, text.replace("\r", "").rstrip("\n"))
