"""Turns added code into a query for the rules that bear on it."""

import math
from collections.abc import Sequence

from pygments.lexers import get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound

from kenning.workspace.line_changes import LineChanges

MAX_FILES = 8
MAX_CHARACTERS = 4000  # of one file
PASSAGE_LINES, MAX_PASSAGES = 3, 16

# Rules speak of "comments" and "imports", and code seldom has those words.
_NAMES = {
    Token.Comment: "comment",
    Token.String.Doc: "docstring",
    Token.Keyword.Namespace: "import",
    Token.Name.Function: "function",
    Token.Name.Class: "class",
    Token.Name.Decorator: "decorator",
    Token.Name.Exception: "exception error",
    Token.Keyword.Declaration: "variable",
    Token.Keyword.Type: "type",
    Token.String: "string",
    Token.Number: "number",
}


def code_query(changes: Sequence[LineChanges]) -> str:
    parts = []
    for change in changes[:MAX_FILES]:
        code = "\n".join(line.strip() for _, line in change.added)[:MAX_CHARACTERS]
        parts.append(" ".join([*_constructs(change.path, code), f"{change.path}\n{code}"]))
    return "\n".join(parts)


def passages(changes: Sequence[LineChanges]) -> list[str]:
    """A rule bears on a few lines, whose meaning is lost in that of the whole."""
    lines = [
        line.strip()
        for change in changes[:MAX_FILES]
        for _, line in change.added
        if len(line.strip()) > 3
    ]
    size = max(PASSAGE_LINES, math.ceil(len(lines) / MAX_PASSAGES))
    return ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


def _constructs(path: str, code: str) -> list[str]:
    try:
        kinds = {kind for kind, _ in get_lexer_for_filename(path).get_tokens(code)}
    except ClassNotFound:
        return []
    families = {family for kind in kinds for family in kind.split()}
    return [name for family, name in _NAMES.items() if family in families]
