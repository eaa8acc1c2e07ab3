"""Unified diffs, coloured and with line numbers."""

import re
from collections.abc import Sequence

from rich.text import Text

from kenning.frontends.terminal.drawing.rows import exact, fold, wrap
from kenning.protocol.messages import FileDiff

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_STYLES = {"+": "green", "-": "red"}


def diff_rows(diffs: Sequence[FileDiff], width: int, *, named: bool = True) -> list[Text]:
    rows = []
    for diff in diffs:
        if named:
            counts = (f" +{diff.added}", "green"), (f" -{diff.removed}", "red")
            rows += wrap(Text.assemble((exact(diff.path), "bold"), *counts), width)
        numbered = _numbered(diff.diff)
        digits = max((len(number) for number, _ in numbered), default=0)
        for number, line in numbered:
            sign, code = (line[:1], line[1:]) if number else ("", line)
            style = _STYLES.get(sign, "" if number else "dim")
            for index, piece in enumerate(fold(exact(code), width - digits - 3)):
                margin = f"{'' if index else number:>{digits}} "
                rows.append(Text.assemble((margin, "dim"), (f"{sign:1} {piece}", style)))
    return rows


def _numbered(diff: str) -> list[tuple[str, str]]:
    """Each line with its number, which is empty for a remark."""
    lines = diff.removesuffix("\n").split("\n")
    first = next((index for index, line in enumerate(lines) if _HUNK.match(line)), 0)
    headers = ("--- ", "+++ ", "diff --git ", "index ")
    numbered = [("", line) for line in lines[:first] if not line.startswith(headers)]
    old = new = 0
    for index, line in enumerate(lines[first:]):
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            numbered += [("", "⋮")] if index else []
        elif (old or new) and line.startswith(("+", "-", " ")):
            numbered.append((str(old if line[0] == "-" else new), line))
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
        elif line:
            numbered.append(("", line))
    return numbered
