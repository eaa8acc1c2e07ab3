"""Unified diffs, for people to read."""

from difflib import SequenceMatcher
from typing import Any

from kenning.protocol.messages import FileDiff
from kenning.protocol.words import valid_unicode
from kenning.workspace.encodings import as_utf8
from kenning.workspace.textfiles import is_binary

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
