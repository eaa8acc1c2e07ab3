"""The lines that a file gained and lost, for checks to read."""

import re
from collections import Counter

from msgspec import Struct

from kenning.workspace.textfiles import is_binary, text_of


class LineChanges(Struct):
    """What one file gained and lost."""

    path: str
    added: list[tuple[int, str]] = []  # each with its number in the new file
    removed: list[str] = []


def line_changes(name: str, before: bytes, after: bytes) -> LineChanges:
    """In linear time, whatever the size. A line that only moved is in neither list."""
    if is_binary(before) or is_binary(after):
        return LineChanges(name)
    old, new = (
        [line.decode(errors="replace") for line in text_of(side).encode().splitlines()]
        for side in (before, after)
    )
    unmatched, added = Counter(old), []
    for number, line in enumerate(new, 1):
        if unmatched[line]:
            unmatched[line] -= 1
        else:
            added.append((number, line))
    return LineChanges(name, added, list(unmatched.elements()))


def parse_diff(text: str) -> list[LineChanges]:
    """Reads a unified diff of any number of files."""
    found: list[LineChanges] = []
    old_name, number, old_left, new_left = "", 0, 0, 0
    for line in text.split("\n"):
        sign, content = line[:1], line[1:].removesuffix("\r")
        if (old_left or new_left) and sign in ("+", "-", " "):
            if sign == "+":
                found[-1].added.append((number, content))
            elif sign == "-":
                found[-1].removed.append(content)
            if sign != "+":
                old_left -= 1
            if sign != "-":
                new_left, number = new_left - 1, number + 1
        elif line.startswith("--- "):
            old_name = _named(line)
        elif line.startswith("+++ "):
            found.append(LineChanges(_named(line) or old_name))
        elif hunk := re.match(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            old_left, number, new_left = (int(count or 1) for count in hunk.groups())
    return found


def _named(header: str) -> str:
    """The path in a `---` or `+++` line. Empty for /dev/null."""
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):  # git quotes as C does
        name = (
            name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
        )
    return "" if name == "/dev/null" else name[2:]
