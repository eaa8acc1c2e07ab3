"""Takes a model's rewrite apart, since one of its changes may be right and the rest damage."""

from collections import Counter
from collections.abc import Iterator

from rapidfuzz import fuzz, process

from kenning.features.guide.placing import ALIKE
from kenning.features.guide.source import indentation_of
from kenning.workspace.diffs import line_opcodes


def partial_versions(old: str, new: str) -> Iterator[str]:
    """The old text with one run of added lines, one altered line, or one change within that."""
    lines, wanted = old.split("\n"), [line.strip() for line in new.split("\n")]
    left = Counter(line.strip() for line in lines)
    added, dropped = Counter(wanted) - left, left - Counter(wanted)
    places = {at: line.strip() for at, line in enumerate(lines) if line.strip() in dropped}
    written = new.split("\n")
    for _, start, end, first, last in line_opcodes(lines, written):
        if (more := (last - first) - (end - start)) > 0:
            yield "\n".join([*lines[:start], *written[first : first + more], *lines[start:]])
    for line in added:
        if match := process.extractOne(line, places, scorer=fuzz.ratio, score_cutoff=ALIKE):
            at = match[2]
            for one in [line, *_single_changes(match[0], line)]:
                yield "\n".join([*lines[:at], indentation_of(lines[at]) + one, *lines[at + 1 :]])


def _single_changes(old: str, new: str) -> list[str]:
    """Empty unless the line has two. Of more, one alone is seldom of use."""
    was, now = old.split(" "), new.split(" ")
    changes = [opcode[1:] for opcode in line_opcodes(was, now) if opcode[0] != "equal"]
    alone = [" ".join([*was[:a], *now[c:d], *was[b:]]) for a, b, c, d in changes]
    return alone if len(alone) == 2 else []
