"""Markdown as it streams in. Each row is given out once, as soon as nothing can change it."""

import re
from dataclasses import dataclass, field, replace

from rich.text import Text

from kenning.frontends.common.plain import printable
from kenning.frontends.terminal.drawing.highlight import Highlighter
from kenning.frontends.terminal.drawing.inline import inline, safe_cut, table
from kenning.frontends.terminal.drawing.rows import ACCENT, beside, fold, is_styled, literal, wrap

# A longer line is taken in pieces, so that what waits unfinished is always small.
PROSE_PIECE = 400
CODE_PIECE = 4000
TABLE_BATCH = 60  # rows that are laid out together

_FENCE = re.compile(r"( *(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?!.*`)|~{3,}) *([^\s{]*).*")
_HEADING = re.compile(r" {0,3}#{1,6} +")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *")
_MARGIN = re.compile(r"((?: {0,3}> ?)*)([ \t]*)(?:([-*+]|\d{1,9}[.)]) +(\[[ xX]\] )?)?")
_DELIMITER = re.compile(r"[ |]*:?-[-:| ]*")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class _Fence:
    marker: str
    indent: int
    highlighter: Highlighter

    def is_closed_by(self, line: str) -> bool:
        mark = line.strip()
        is_marker = mark.startswith(self.marker) and not mark.strip(self.marker[0])
        return is_marker and len(line) - len(line.lstrip()) < self.indent + 4

    def code(self, line: str) -> str:
        return printable(line[: self.indent].lstrip(" ") + line[self.indent :])


@dataclass(frozen=True)
class _Prose:
    """A line of prose, of which some rows may be out already."""

    margin: Text  # of the next row
    later_margin: Text
    style: str = ""
    is_verbatim: bool = False
    unfinished: Text = field(default_factory=Text)

    def rows(self, source: str, width: int) -> list[Text]:
        text = literal(source) if self.is_verbatim else inline(source)
        text.stylize_before(self.style)
        return wrap(Text.assemble(self.unfinished, text), width - self.margin.cell_len)

    def placed(self, rows: list[Text]) -> list[Text]:
        placed = [*beside(self.margin, rows[:1]), *beside(self.later_margin, rows[1:])]
        for row in placed:
            row.rstrip()
        return placed


class MarkdownStream:
    """However the source is split into deltas, the rows are the same."""

    def __init__(self) -> None:
        self._pending = ""
        self._fence: _Fence | None = None
        self._prose: _Prose | None = None
        self._table: list[str] = []
        self._in_list = False
        self._has_rows = False
        self._owes_blank = False
        self._done: list[Text] = []

    def feed(self, delta: str, width: int) -> list[Text]:
        """The rows that this delta finishes."""
        *lines, rest = (self._pending + delta).split("\n")
        for line in lines:
            self._take_line(self._take_pieces(line, width).removesuffix("\r"), width)
        self._pending = self._take_pieces(rest, width)
        done, self._done = self._done, []
        return done

    def finish(self, width: int) -> list[Text]:
        self._done = self.feed("\n", width) if self._pending else []
        self._end_table(width)
        if self._fence:
            self._done.append(Text("└─", "dim"))
        return self._done

    def preview(self, width: int) -> list[Text]:
        """What is not finished, as it looks so far."""
        line = self._pending.removesuffix("\r")
        if self._fence:
            code = self._fence.code(line)
            pieces = fold(code, width)
            rows = [self._fence.highlighter.peek(code)] if len(pieces) == 1 else map(Text, pieces)
            return list(rows) if code else []
        rows = _table_rows(self._table, width) if self._table else []
        if line.strip() and not (self._table or _FENCE.fullmatch(line)):
            prose, source = (self._prose, line) if self._prose else self._start_prose(line, width)
            rows = prose.placed(prose.rows(source, width))
        return [Text(), *rows] if rows and self._owes_blank else rows

    def _take_pieces(self, line: str, width: int) -> str:
        """Gives out the start of a long line, and returns the rest."""
        start = 0
        is_row = not self._prose and line.lstrip().startswith("|")
        size = CODE_PIECE if self._fence or is_row else PROSE_PIECE
        while len(line) - start > size:
            piece = line[start : start + size]
            if self._fence:
                self._give([literal(piece)])
            else:
                piece, size = piece[: safe_cut(piece[:PROSE_PIECE])], PROSE_PIECE
                self._take_prose(piece, width, is_last=False)
            start += len(piece)
        return line[start:]

    def _take_line(self, line: str, width: int) -> None:
        if self._fence:
            self._take_code(line, self._fence)
        elif self._prose:
            self._take_prose(line, width)
        elif line.lstrip().startswith("|"):
            if len(self._table) >= TABLE_BATCH:
                head = self._table[:2] if _DELIMITER.fullmatch(self._table[1]) else []
                self._end_table(width)
                self._table, self._owes_blank = head, bool(head)
            self._table.append(line)
        else:
            self._end_table(width)
            if not line.strip():
                self._owes_blank = self._has_rows
            elif fence := _FENCE.fullmatch(line):
                self._fence = _Fence(fence[2], len(fence[1]), Highlighter(fence[3]))
                title = f"{fence[1].strip()} ┌─ {line[fence.start(3) :]}".strip()
                self._give(wrap(literal(title, "dim"), width))
            elif _RULE.fullmatch(line):
                self._give([Text("─" * min(width, 40), "dim")])
            else:
                self._take_prose(line, width)

    def _take_code(self, line: str, fence: _Fence) -> None:
        if fence.is_closed_by(line):
            self._fence = None
            self._give([Text("└─", "dim")])
        else:
            # No margin and no wrapping of ours, so that a selection copies the code as it is.
            self._give([fence.highlighter.take(fence.code(line))])

    def _take_prose(self, source: str, width: int, *, is_last: bool = True) -> None:
        if (prose := self._prose) is None:
            self._end_table(width)
            margin = _MARGIN.match(source)
            assert margin
            self._in_list = bool(margin[3] or (self._in_list and margin[2]))
            prose, source = self._start_prose(source, width)
        rows = prose.rows(source, width)
        self._prose = None
        if not is_last:
            last = rows.pop()
            self._prose = replace(
                prose, unfinished=last, margin=prose.later_margin if rows else prose.margin
            )
        self._give(prose.placed(rows))

    def _start_prose(self, line: str, width: int) -> tuple[_Prose, str]:
        if heading := _HEADING.match(line):
            title = line[heading.end() :] if is_styled() else line
            return _Prose(Text(), Text(), f"bold {ACCENT}"), title
        margin = _MARGIN.match(line)
        assert margin
        quotes, indent, marker, box = margin.groups("")
        indent = indent.expandtabs(4)
        outer = Text(("▎ " * quotes.count(">") + indent)[: width // 2], "dim")
        mark = f"{marker if marker[-1:] in '.)' else '•'} {box}" if marker else ""
        prose = _Prose(
            Text.assemble(outer, (mark, ACCENT)),
            Text.assemble(outer, " " * len(mark)),
            is_verbatim=len(indent) >= 4 and not (marker or self._in_list),
        )
        return prose, line[margin.end() :]

    def _end_table(self, width: int) -> None:
        if self._table:
            self._give(_table_rows(self._table, width))
            self._table = []

    def _give(self, rows: list[Text]) -> None:
        if rows:
            self._done += [Text(), *rows] if self._owes_blank else rows
            self._has_rows, self._owes_blank = True, False


def _table_rows(lines: list[str], width: int) -> list[Text]:
    if len(lines) < 3 or not _DELIMITER.fullmatch(lines[1]):
        return [row for line in lines for row in wrap(inline(line), width)]
    header, _, *rows = ([inline(cell) for cell in _cells(line)] for line in lines)
    return table(header, rows, width)


def _cells(line: str) -> list[str]:
    cells = _CELL_BORDER.split(line.strip())[1:]
    return [cell.strip().replace("\\|", "|") for cell in (cells if cells[-1] else cells[:-1])]
