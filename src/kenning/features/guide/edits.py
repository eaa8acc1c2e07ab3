"""Turns a file's old and new text into the edits that lead from one to the other."""

import re
from itertools import groupby

from kenning.workspace.diffs import line_opcodes


def as_edits(path: str, old: str, new: str) -> list[dict[str, str]]:
    """Arguments for `edit_files`: each change, with just enough around it to be found once."""
    lines, wanted = re.findall(".*\n|.+", old), re.findall(".*\n|.+", new)
    edits = []
    groups = groupby(line_opcodes(lines, wanted), lambda opcode: opcode[0] != "equal")
    for run in reversed([list(run) for differs, run in groups if differs]):
        start, end, added = run[0][1], run[-1][2], wanted[run[0][3] : run[-1][4]]
        first, last, text = start, end, "".join(lines)
        while not (quoted := "".join(lines[first:last])) or text.find(quoted) != text.rfind(quoted):
            first, last = max(first - 1, 0), last + 1
        replacement = "".join([*lines[first:start], *added, *lines[end:last]])
        edits.append({"path": path, "old_string": quoted, "new_string": replacement})
        lines[start:end] = added
    return edits
