"""Writes text that is safe for a terminal."""

import sys
from contextlib import suppress

from kenning.protocol.patterns import lazy_pattern

# Controls, and the marks that reorder or hide text, but not tab and newline.
_UNSAFE = lazy_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROLS = lazy_pattern("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]|\r(?!\n)")


def printable(text: str) -> str:
    """Shows control sequences in place of obeying them."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def without_controls(text: str) -> str:
    """For a pipe, which may end in a file or on a screen: only what a terminal obeys is shown."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def format_table(columns: list[str], rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in ([columns] if any(columns) else []) + rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def say(text: str) -> None:
    print(printable(text))


def warn(text: str) -> None:
    with suppress(OSError):  # both may go to one pipe, and must keep their order
        sys.stdout.flush()
    print(printable(text), file=sys.stderr)
