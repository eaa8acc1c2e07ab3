"""JSON as small models write it.

Only spelling is forgiven. A repair library also closes open brackets and guesses where a string
ends, which would turn half a call into one that runs.
"""

import json
import re
from typing import Any

_TOKEN = re.compile(
    r"""(?P<gap>\s+|//[^\n]*|/\*.*?\*/)
    |(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')
    |(?P<word>[\w.+-]+)
    |(?P<mark>[\[\]{}:,])""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\u[0-9a-fA-F]{4}|\\.|\"""", re.DOTALL)
_ESCAPABLE = '"\\/bfnrt'
_PYTHON = {"True": "true", "False": "false", "None": "null"}


def read_value(text: str, start: int = 0) -> tuple[Any, int]:
    """The object or array at `start`, and where it ends. Raises ValueError.

    Takes single quotes, bare keys, trailing commas, comments, Python's constants, raw line
    breaks in strings, and backslashes that escape nothing.
    """
    pieces: list[str] = []
    depth, position = 0, start
    while depth or not pieces:
        if not (token := _TOKEN.match(text, position)):
            raise ValueError("not a whole value")
        position, piece = token.end(), token[0]
        if token.lastgroup == "gap":
            continue
        if not pieces and piece not in ("{", "["):
            raise ValueError("not an object or an array")
        if token.lastgroup == "string":
            piece = _string(piece[1:-1])
        elif piece == ":" and not pieces[-1].endswith('"'):
            pieces[-1] = json.dumps(pieces[-1].strip())
        elif piece in ("}", "]") and pieces[-1] == ",":
            pieces.pop()
        elif token.lastgroup == "word":
            piece = f" {_PYTHON.get(piece, piece)}"
        depth += (piece in ("{", "[")) - (piece in ("}", "]"))
        pieces.append(piece)
    try:
        value = json.loads("".join(pieces), strict=False)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # no lone surrogate or NaN
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
    return value, position


def loads(text: str) -> Any:
    """One value, perhaps in a code fence or with closing brackets to spare. Raises ValueError."""
    text = re.sub(r"\A\s*```\w*", "", text)
    value, end = read_value(text)
    if text[end:].strip("}]` \t\r\n"):
        raise ValueError("more follows the value")
    return value


def _string(inside: str) -> str:
    escaped = {found[1] for found in _ESCAPE.findall(inside) if len(found) == 2}
    if escaped & {"b", "f"} and escaped - {*_ESCAPABLE, "'"}:
        raise ValueError("beside a stray backslash, this may be a regex or a control character")
    return f'"{_ESCAPE.sub(lambda match: _escaped(match[0]), inside)}"'


def _escaped(found: str) -> str:
    if found in ('"', "\\'"):
        return '\\"' if found == '"' else "'"
    return found if len(found) > 2 or found[1] in _ESCAPABLE else f"\\{found}"
