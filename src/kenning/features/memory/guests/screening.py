"""Searches with `re` where that gives the same answer, so that a hook need not load `regex`.

Only a signal can stop a slow search in `re`, so this needs the main thread, which a hook has.
"""

import re
import signal
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from kenning.features.memory.checks import Check

_CPU_SECONDS = 0.05
_REGEX_ONLY = r"\[:|\{[\d<=]*[deis]\b"  # POSIX classes and fuzzy counts, which `re` takes as text


class _TooSlowError(Exception):
    pass


def matching(check: Check, lines: Sequence[str]) -> list[bool]:
    """As `Check.matching`, which takes over where `re` cannot tell, or not in time."""
    if lines and not (re.search(_REGEX_ONLY, check.pattern) or _has_combining_mark(lines)):
        signal.signal(signal.SIGVTALRM, _give_up)
        unknown = (_TooSlowError, re.error, Warning, OverflowError, RecursionError)
        with suppress(*unknown), warnings.catch_warnings(action="error"):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
                return list(map(bool, map(re.compile(check.pattern).search, lines)))
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return check.matching(lines)


def _has_combining_mark(lines: Sequence[str]) -> bool:
    """Only `regex` takes one for part of a word."""
    text = "".join(lines)
    return not text.isascii() and any(unicodedata.category(one)[0] == "M" for one in set(text))


def _give_up(*_: object) -> NoReturn:
    raise _TooSlowError
