"""Highlights code a line at a time."""

from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound
from rich.text import Text

MAX_HIGHLIGHTED = 500  # characters in a line

_SPANNING = {String, Comment.Multiline}
_STYLES = {
    Comment: "dim italic",
    Comment.Preproc: "magenta",
    Keyword: "magenta",
    Keyword.Type: "cyan",
    Operator.Word: "magenta",
    Name.Attribute: "cyan",
    Name.Builtin: "cyan",
    Name.Class: "bold yellow",
    Name.Decorator: "yellow",
    Name.Function: "bold blue",
    Name.Tag: "blue",
    Number: "yellow",
    String: "green",
    Generic.Deleted: "red",
    Generic.Inserted: "green",
    Generic.Heading: "bold",
    Generic.Subheading: "cyan",
}


class Highlighter:
    """Lexing a block again for each new line would be quadratic.

    All that a line needs of the past is the line that opened the string or comment around it.
    """

    def __init__(self, language: str) -> None:
        self._lexer = _lexer_for(language.lower())
        self._opener = ""

    def peek(self, line: str) -> Text:
        return self._lex(line)[0]

    def take(self, line: str) -> Text:
        row, is_open = self._lex(line)
        self._opener = (self._opener or f"{line}\n") if is_open else ""
        return row

    def _lex(self, line: str) -> tuple[Text, bool]:
        row = Text(line)
        if self._lexer is None or len(line) > MAX_HIGHLIGHTED:
            return row, False
        start = -len(self._opener)
        # Most lexers know a block comment only by its end, so one is supplied.
        for token, value in self._lexer.get_tokens(f"{self._opener}{line}\n*/"):
            end = start + len(value)
            if end > 0 and (style := _style_of(token)):
                row.stylize(style, max(start, 0), end)
            if end > len(line):
                return row, not _SPANNING.isdisjoint(token.split())
            start = end
        return row, False


@cache
def _lexer_for(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@cache
def _style_of(token: _TokenType) -> str:
    return next((_STYLES[kind] for kind in reversed(token.split()) if kind in _STYLES), "")
