"""A three-way merge of lines, in which edits conflict only if they overlap."""

from itertools import pairwise
from typing import NamedTuple

MAX_COMPARED_LINES = 40_000  # from the first difference to the last; memory grows by its square


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: bytes, first: bytes, second: bytes) -> bytes | None:
    """`base` with the edits of both, or None if they conflict."""
    if first in (base, second):
        return second
    if second == base:
        return first
    if any(b"\0" in side[:8192] for side in (base, first, second)):  # binary, or UTF-16
        return None
    lines = base.splitlines(keepends=True)
    ours, theirs = (_edits(lines, side.splitlines(keepends=True)) for side in (first, second))
    if ours is None or theirs is None:
        return None
    edits = sorted({*ours, *theirs})
    if any(_clash(lines, earlier, later) for earlier, later in pairwise(edits)):
        return None
    merged, position = [], 0
    for edit in edits:
        merged += [*lines[position : edit.start], *edit.lines]
        position = edit.end
    merged += lines[position:]
    if not all(line.endswith((b"\n", b"\r")) for line in merged[:-1]):
        return None  # a last line without an ending would run into the next
    return b"".join(merged)


def _clash(base: list[bytes], earlier: _Edit, later: _Edit) -> bool:
    if earlier.end != later.start:
        return earlier.end > later.start
    if earlier.start == later.end:
        return True  # two insertions at one place have no known order
    # Neighbours that remove or add the same line may well be one edit, seen twice.
    removed = set(base[earlier.start : earlier.end]).intersection(base[later.start : later.end])
    return bool(removed or set(earlier.lines).intersection(later.lines))


def _edits(old: list[bytes], new: list[bytes]) -> list[_Edit] | None:
    from rapidfuzz.distance import Indel, Postfix, Prefix

    numbers: dict[bytes, int] = {}
    a, b = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    shared_ends = Prefix.similarity(a, b) + Postfix.similarity(a, b)
    if min(len(a), len(b)) - shared_ends > MAX_COMPARED_LINES:
        return None
    edits, i, j = [], 0, 0
    for block in Indel.opcodes(a, b).as_matching_blocks():
        if (i, j) != (block.a, block.b):
            edits.append(_Edit(i, block.a, tuple(new[j : block.b])))
        i, j = block.a + block.size, block.b + block.size
    return edits
