"""Rules out the checks that an edit cannot break, before a hook pays for loading `regex`.

Only a signal can stop a slow search in `re`, so this needs the main thread, which a hook has.
"""

import re
import signal
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from kenning.features.memory.checks import Check
from kenning.workspace.line_changes import LineChanges

_CPU_SECONDS = 0.05
_REGEX_ONLY = r"\[:|\{[\d<=]*[deis]\b"  # POSIX classes and fuzzy counts, which `re` takes as text


class _TooSlowError(Exception):
    pass


def suspects(checks: list[Check], changes: Sequence[LineChanges], root: Path) -> list[Check]:
    """Those that match an added line, or about which `re` cannot tell in time."""
    signal.signal(signal.SIGVTALRM, _give_up)
    left = list(checks) if changes else []
    characters = {one for change in changes for _, line in change.added for one in line}
    if any(unicodedata.category(one)[0] == "M" for one in characters):
        return left  # only `regex` takes a combining mark for part of a word
    with suppress(_TooSlowError):
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
        for check in left[:]:
            lines = [t for c in changes if check.applies_to(c.path, root) for _, t in c.added]
            if not (lines and _may_match(check.pattern, lines)):
                left.remove(check)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return left


def _may_match(pattern: str, lines: list[str]) -> bool:
    if re.search(_REGEX_ONLY, pattern):
        return True
    try:
        with warnings.catch_warnings(action="error"):
            return any(map(re.compile(pattern).search, lines))
    except (re.error, Warning, OverflowError, RecursionError):
        return True


def _give_up(*_: object) -> NoReturn:
    raise _TooSlowError
