"""Globs as regular expressions that never backtrack far, whoever wrote them."""

import re
from functools import lru_cache

from kenning.protocol.patterns import lazy_pattern

MAX_ALTERNATIVES = 256  # past this, braces stand for themselves

_BRACES = lazy_pattern(r"\\.|\{([^{}]*,[^{}]*)\}", re.DOTALL)
_PIECE = lazy_pattern(r"\\.|\*+|.", re.DOTALL)
_FOLDERS = "(?:[^/]*/)*"


@lru_cache(maxsize=1024)
def glob_pattern(glob: str) -> re.Pattern[str]:
    """For `fullmatch`: `*` and `?` stay within a name, `**` spans folders, `{a,b}` is either."""
    return re.compile(glob_expression(glob), re.DOTALL)


def glob_expression(glob: str) -> str:
    return f"(?:{'|'.join(map(_path, _alternatives(glob)))})"


def _alternatives(glob: str) -> list[str]:
    found, done = [""], 0
    for match in _BRACES.finditer(glob):
        if match[1] and len(found) * len(options := match[1].split(",")) <= MAX_ALTERNATIVES:
            found = [
                start + glob[done : match.start()] + option for start in found for option in options
            ]
            done = match.end()
    return [start + glob[done:] for start in found]


def _path(glob: str) -> str:
    runs: list[list[str]] = [[]]  # of names, with `**` between one run and the next
    for name in glob.split("/"):
        if name.startswith("**") and (runs[-1] or len(runs) == 1):
            runs.append([])
        if name.strip("*") or not name.startswith("**"):
            runs[-1].append(_name(name))
    first, *later = ("/".join(run) for run in runs)
    if not later:
        return first
    *middle, last = later
    ends = ["/"] * len(middle) + ["/" if runs[-1] else r"(?:/|\Z)"]  # `a/**` is `a` too
    # The earliest place for a run is always as good as any, so each is matched once.
    placed = "".join(
        f"(?>{_FOLDERS}?{run}{end})" for run, end in zip(middle, ends[1:], strict=True)
    )
    return (first + ends[0] if runs[0] else "") + placed + (_FOLDERS + last if runs[-1] else ".*")


def _name(glob: str) -> str:
    chunks = [""]  # with `*` between one and the next
    for piece in _PIECE.findall(glob):
        if piece.startswith("*"):
            chunks.append("")
        else:
            chunks[-1] += "[^/]" if piece == "?" else re.escape(piece[-1])
    first, *later = chunks
    return first + "".join(
        [*(f"(?>[^/]*?{chunk})" for chunk in later[:-1]), *(f"[^/]*{c}" for c in later[-1:])]
    )
