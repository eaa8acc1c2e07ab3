"""Unified diffs, for people to read."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from kenning.protocol.messages import FileDiff
from kenning.protocol.words import valid_unicode
from kenning.workspace.encodings import as_utf8
from kenning.workspace.textfiles import is_binary, text_of

MAX_DIFF_CHARACTERS = 200_000
MAX_COMPARISONS = 4_000_000_000  # lines of the file, times lines that differ


def line_opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """As difflib gives them, but its own matching is quadratic where lines repeat."""
    from rapidfuzz.distance import Levenshtein

    numbers: dict[str, int] = {}
    before, after = (
        [numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)
    )
    return [
        (op.tag, op.src_start, op.src_end, op.dest_start, op.dest_end)
        for op in Levenshtein.opcodes(before, after, score_hint=32)
    ]


class _Hunks(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, [], [])
        self._opcodes = line_opcodes(old, new)

    def get_opcodes(self) -> list[Any]:
        return self._opcodes


def file_diff(name: str, before: bytes | None, after: bytes | None) -> FileDiff:
    name = valid_unicode(name)
    if is_binary(before or b"") or is_binary(after or b""):
        return FileDiff(name, "Binary file\n")
    old, new = (
        [
            line.decode(errors="replace")
            for line in as_utf8(side or b"")[0].splitlines(keepends=True)
        ]
        for side in (before, after)
    )
    changed = len(set(old).symmetric_difference(new))
    if min(len(old), len(new)) * changed > MAX_COMPARISONS:
        return FileDiff(name, f"Too many changes to show: about {changed:,} lines\n")
    lines = [
        line for hunk in _Hunks(old, new).get_grouped_opcodes() for line in _hunk(hunk, old, new)
    ]
    old_name, new_name = (
        "/dev/null" if before is None else f"a/{name}",
        "/dev/null" if after is None else f"b/{name}",
    )
    text = "".join([f"--- {old_name}\n+++ {new_name}\n", *lines]) if lines else ""
    if len(text) > MAX_DIFF_CHARACTERS:
        text = text[:MAX_DIFF_CHARACTERS] + "\n… the rest of the diff is not shown\n"
    added, removed = (sum(line[0] == sign for line in lines) for sign in "+-")
    return FileDiff(name, text, added, removed)


def _hunk(steps: list[Any], old: list[str], new: list[str]) -> list[str]:
    (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = steps[0], steps[-1]
    lines = [f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@"]
    added: list[str] = []  # held back, so that a run of changes shows its removals first
    for kind, i1, i2, j1, j2 in steps:
        if kind == "equal":
            lines += [*added, *(f" {line}" for line in old[i1:i2])]
            added = []
        else:
            lines += [f"-{line}" for line in old[i1:i2]]
            added += [f"+{line}" for line in new[j1:j2]]
    return [line.rstrip("\r\n") + "\n" for line in [*lines, *added]]


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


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
