"""Markdown within a line: emphasis, code and links."""

import re

from markdown_it import MarkdownIt
from rich.text import Text

from kenning.frontends.terminal.drawing.rows import ACCENT, is_styled, literal

# HTML and entities stay as they were written.
_parser = MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "link", "strikethrough"])
_MARKUP = re.compile(r"[`*_~\[\\]")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "underline"}


def inline(source: str) -> Text:
    if not (is_styled() and _MARKUP.search(source)):
        return literal(source)
    text = Text()
    opened: list[tuple[int, str]] = []
    for token in _parser.parseInline(source)[0].children or []:
        if token.markup == "__":  # among programmers, far more often __init__ than bold
            text.append("__")
        elif token.nesting == 1:
            opened.append((len(text), str(token.attrs.get("href", ""))))
        elif token.nesting == -1:
            start, address = opened.pop()
            text.stylize(_STYLES[token.tag], start)
            if address and address != text.plain[start:]:
                text.append_text(literal(f" ({address})", "dim"))
        else:
            text.append_text(literal(token.content, ACCENT if token.type == "code_inline" else ""))
    return text


def safe_cut(source: str) -> int:
    """Where to divide a long line so that no markup spans the cut, if there is such a place."""
    spaces = [match.start() for match in re.finditer(r"(?<=\S) ", source)]
    for cut in reversed(spaces or range(1, len(source))):
        head = source[:cut]
        paired = not (head.count("`") % 2 or head.count("**") % 2 or head.count("*") % 2)
        if paired and head.count("[") == head.count("]") and head[-1] not in "*\\]":
            return cut
    return spaces[-1] if spaces else len(source)
