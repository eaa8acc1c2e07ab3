"""The panel of a tool call. It has no right border, so it survives a resize and copies well."""

import json
from typing import Any

from rich.text import Text

from kenning.frontends.common.approval_words import NAMED_LENGTH
from kenning.frontends.terminal.drawing.diffs import diff_rows
from kenning.frontends.terminal.drawing.rows import (
    ACCENT,
    beside,
    exact,
    fold,
    fold_words,
    literal,
    wrap,
)
from kenning.protocol.events import ApprovalRequested, Question
from kenning.protocol.messages import ToolResult
from kenning.protocol.words import counted

OUTPUT_ROWS = 6
DIFF_ROWS = 40
TITLE_ROWS = 3
BORDER = 2  # columns

# For the others, the summary says enough.
_SILENT = frozenset(
    {"read_files", "list_files", "search_files", "symbols", "web_fetch", "load", "knowledge"}
    | {"edit_files", "write_files", "delete_files", "make_directory"}
)


def top(name: str, subject: str, width: int) -> list[Text]:
    title = Text.assemble(literal(name, f"bold {ACCENT}"), " ", literal(subject[:1000]))
    title.rstrip()
    first, *rest = wrap(title, width - 3)
    if len(rest) >= TITLE_ROWS:
        rest = [*rest[: TITLE_ROWS - 2], Text("…", "dim")]
    return [Text.assemble(("╭─ ", "dim"), first), *beside(Text("│  ", "dim"), rest)]


def body(rows: list[Text]) -> list[Text]:
    return beside(Text("│ ", "dim"), rows)


def bottom(result: ToolResult, width: int) -> list[Text]:
    mark, style = ("✗", "red") if result.is_error else ("✓", "green")
    # An error that is too long for its summary stands whole in the panel above.
    is_cut = result.is_error and result.summary.endswith("…") and result_rows(result, width)
    in_short = "refused" if result.refused else "failed"
    summary = literal(in_short if is_cut else result.summary, "red" if result.is_error else "dim")
    first, *rest = wrap(summary, width - 5)
    return [Text.assemble(("╰─ ", "dim"), (f"{mark} ", style), first), *beside(Text(" " * 5), rest)]


def result_rows(result: ToolResult, width: int, *, diffs_shown: bool = False) -> list[Text]:
    """All that the panel could hold."""
    if result.diffs:
        named = [diff.path for diff in result.diffs] != [result.subject]
        return [] if diffs_shown else diff_rows(result.diffs, width, named=named)
    is_told = " ".join(result.text.split()) == result.summary
    if is_told or (result.name in _SILENT and not result.is_error):
        return []
    return output_rows(result.text, width, is_prose=result.refused)


def output_rows(text: str, width: int, style: str = "dim", *, is_prose: bool = False) -> list[Text]:
    broken = fold_words if is_prose else fold
    lines = literal(text).plain.strip("\n").split("\n") if text.strip() else []
    return [Text(piece, style) for line in lines for piece in broken(line, width)]


def folded(rows: list[Text], head: int, tail: int) -> list[Text]:
    """The same list if it is short enough."""
    hidden = len(rows) - head - tail
    if hidden <= 1:
        return rows
    gap = Text(f"… {counted(hidden, 'more line')} (ctrl-o)", "dim italic")
    return [*rows[:head], gap, *rows[len(rows) - tail :]]


def evidence(question: Question, width: int, arguments: dict[str, Any]) -> list[Text]:
    """What a question is about: all of it, with nothing invisible."""
    style = ""
    if not isinstance(question, ApprovalRequested):
        subject = question.detail
    elif question.command:
        subject, style = f"$ {question.command}", "bold"
    elif question.diffs:
        paths = ", ".join(diff.path for diff in question.diffs)
        subject = "" if question.summary == paths else question.summary
    else:  # a summary may be cut short
        left_out = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in arguments.items()
            if not _is_in(question.summary, value)
        )
        subject = "\n".join([question.summary, *left_out])
    lines = subject.split("\n") if subject else []
    rows = [Text(piece, style) for line in lines for piece in fold_words(exact(line), width)]
    rows += diff_rows(question.diffs, width)
    if isinstance(question, ApprovalRequested) and len(question.summary) > NAMED_LENGTH:
        # The question itself has no room for the names, and the diffs may have scrolled off.
        names = [exact(diff.path) for diff in question.diffs] if question.diffs[1:] else []
        rows += [Text(), *wrap(Text(", ".join(names), "bold"), width)] if names else []
    return rows


def _is_in(summary: str, value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(item is None or (isinstance(item, str) and item in summary) for item in items)
