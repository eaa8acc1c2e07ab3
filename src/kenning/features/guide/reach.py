"""What a change must reach. A small model picks too many files, and copies what it is shown."""

import builtins
import re
from collections.abc import Collection
from pathlib import PurePath

from kenning.features.guide.excerpts import IDENTIFIER
from kenning.features.guide.source import Source, is_aside, is_program
from kenning.workspace.outline import walk

_CALL = re.compile(r"(?<![\w.])([^\W\d]\w*)\((?!e?s\))")  # not "file(s)"
_LIKE_A_NAME = re.compile(r"(?<![\w./-])[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+(?![\w/=]|\.\w)")
_REQUIRED = re.compile(r"\(((?:[^=(),]*[,)])*)")  # the parameters before the first default


def is_subject(source: Source, request: str, named: Collection[str]) -> bool:
    """Whether the request names the file, or a definition that is shown of it.

    A bare word is taken for a file's name only where no file is `named` as one.
    """
    words = set(IDENTIFIER.findall(request))
    shown = {
        piece.name
        for piece, _ in walk(source.pieces)
        if piece.name and piece.code_start in source.shown
    }
    is_main_code = is_program(source.path) and not is_aside(source.path)
    is_its_word = PurePath(source.path).stem.lower() in {word.lower() for word in words}
    is_named = source.path in named if named else is_its_word
    return is_named or (is_main_code and bool(shown & words))


def new_name(source: Source, request: str, *, must_be_called: bool) -> str:
    """The first that the request writes as a call, or else as code, and that the file has no word of."""
    known = {*IDENTIFIER.findall(source.text), *dir(builtins)}
    names = [*_CALL.findall(request), *([] if must_be_called else _LIKE_A_NAME.findall(request))]
    return next((name for name in names if source.is_code and name not in known), "")


def lost_names(old: Source, text: str) -> set[str]:
    """Those that the new text drops, or gives other required parameters."""
    new = _signatures(Source(old.path, text))
    # Callers need not know of a parameter's new name, but they must of its new place.
    return {
        name
        for name, given in _signatures(old) - new
        if name and not any(n == name and len(g) == len(given) and {*g} != {*given} for n, g in new)
    }


def _signatures(source: Source) -> set[tuple[str, tuple[str, ...]]]:
    found = set()
    for piece, _ in walk(source.pieces):
        code = source.text_of(range(piece.code_start, piece.end)).partition(piece.name or "\0")[2]
        required = _REQUIRED.match(code)
        found.add((piece.name, tuple(re.findall(r"\w[^,)]*", required[1] if required else ""))))
    return found
