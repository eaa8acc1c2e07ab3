"""Shows a model one file, or a part of it, in the room that there is."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import replace

from kenning.protocol.errors import ToolError
from kenning.protocol.messages import MAX_TEXT_BYTES, is_image
from kenning.protocol.words import both_ends, counted
from kenning.tools.base import Output
from kenning.workspace.encodings import UTF_8, as_utf8
from kenning.workspace.images import load_image
from kenning.workspace.notebooks import HOW_TO_EDIT, Notebook, is_notebook, without_base64
from kenning.workspace.numbering import WHOLE, Extent, numbered
from kenning.workspace.textfiles import digest, is_binary, is_pdf, read_whole, regular_file_size

MAX_DOCUMENT_BYTES = 100_000_000  # of a PDF or a notebook
MAX_SKIPPED_BYTES = 500_000_000
CUT_LINE_CHARACTERS = 4000  # what is left of a line that is longer than all the room
_FRAME = 240  # room for the heading and the last line
_BLOCK = 1 << 20


class Reading(NamedTuple):
    name: str  # as the model knows the file
    extent: Extent
    room: int  # in characters
    number_every: int = 1  # line; 0 for none

    @property
    def first(self) -> int:
        return self.extent.first or 1


class _Page(NamedTuple):
    rows: list[str]
    uncut: int  # how many of the first rows are whole
    is_full: bool  # the room ran out before the lines did


def read_file(path: Path, wanted: Reading, known: str = "") -> Output:
    """`known` is the file's entry in `seen`."""
    name = wanted.name
    size = regular_file_size(path, name)
    if is_image(name):
        content = read_whole(path, name) or b""
        images = [load_image(content, name)]
        return Output(
            f"==> {name} (image)", "image", images=images, seen={str(path): digest(content)}
        )
    wanted = wanted._replace(room=wanted.room - len(name) * 2 - _FRAME)
    with path.open("rb") as file:
        start = file.read(8192)
        file.seek(0)
        if is_pdf(start) or is_notebook(name):
            if size > MAX_DOCUMENT_BYTES:
                raise ToolError(f"{name} is over the limit of {MAX_DOCUMENT_BYTES:,} bytes.")
            if is_pdf(start):
                return show_pdf(file.read(), wanted)
        if is_binary(start):
            raise ToolError(f"{name} is a binary file of {size:,} bytes.")
        if size > MAX_TEXT_BYTES and not is_notebook(name):
            return replace(_show_huge(file, size, wanted), seen={str(path): ":0"})
        output, seen = _show_text(file.read(), wanted, known)
    return replace(output, seen={str(path): seen})


def show_pdf(content: bytes, wanted: Reading) -> Output:
    from kenning.workspace.pdfs import read_pdf

    name, extent, room, first = wanted.name, wanted.extent, wanted.room, wanted.first
    pdf = read_pdf(content, name, first, extent.last, room * 4 // 5)
    if not pdf.pages:
        raise ToolError(f"{name} has no page {first}: it has {counted(pdf.length, 'page')}.")
    last = pdf.pages[-1].number
    rows = [f"==> {name} (PDF, {_extent_words(first, last, pdf.length, 'page')})"]
    if extent == WHOLE and last < pdf.length and pdf.bookmarks:
        rows += ["[Contents, by page]", "\n".join(pdf.bookmarks)[: room // 5]]
    for page in pdf.pages:
        picture = "see its image" if page.picture else "read it alone to see its graphics"
        rows += [f"[Page {page.number}{f': {picture}' * page.has_drawings}]"]
        rows += [both_ends(page.text, room)] if page.text else []
    if last < min(extent.last or pdf.length, pdf.length):
        rows.append(f"[More follows: read on with {name}:{last + 1}-{extent.last or pdf.length}.]")
    images = [load_image(p.picture, f"{name}, page {p.number}") for p in pdf.pages if p.picture]
    return Output("\n".join(rows), counted(len(pdf.pages), "page"), images=images)


def _show_text(content: bytes, wanted: Reading, known: str) -> tuple[Output, str]:
    """With the file's new entry in `seen`."""
    name, version, first = wanted.name, digest(content), wanted.first
    content, encoding = as_utf8(content)
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    remarks, is_abridged = "" if encoding == UTF_8 else f" (in {encoding}, which edits keep)", False
    if notebook := Notebook.parse(text) if is_notebook(name) else None:
        text, lines, remarks = notebook.text, notebook.shown_lines(), f" ({HOW_TO_EDIT})"
        is_abridged = without_base64(text) != text
    else:
        shown = without_base64(text) if is_notebook(name) else text
        remarks += " (not valid as a notebook, so shown as text)" * is_notebook(name)
        lines, is_abridged = shown.removesuffix("\n").split("\n") if text else [], shown != text
    length = counted(len(lines), "line")
    if first > max(len(lines), 1):
        raise ToolError(f"{name} ends before line {first}: it has {length}.")
    last = min(wanted.extent.last or len(lines), len(lines))
    page = _page(lines[first - 1 : last], wanted, is_alone=first == last)
    if page.is_full and wanted.extent == WHOLE and wanted.number_every:
        # Numbers alone should not keep a file from arriving whole.
        sparse = _page(lines, wanted._replace(number_every=10), is_alone=False)
        if not sparse.is_full:
            page, remarks = sparse, f"{remarks} (every tenth is numbered)"
    if page.is_full and wanted.extent == WHOLE and (outline := _outline(name, text, wanted.room)):
        heading = f"==> {name} ({len(lines)} lines, too long to send whole){remarks}"
        advice = f"[This is its outline. Read a part as {name}:FIRST-LAST.]"
        output = Output(f"{heading}\n{outline}\n{advice}", f"outline of {length}")
        return output, _now_seen(known, version, 1, 0, is_end=False)
    words = _extent_words(first, first + len(page.rows) - 1, len(lines), "line")
    reached = 0 if is_abridged else first + page.uncut - 1
    seen = _now_seen(known, version, first, reached, is_end=reached == len(lines))
    return _framed(f"{name} ({words}){remarks}", page, first), seen


def _show_huge(file: BinaryIO, size: int, wanted: Reading) -> Output:
    """Reads no more of the file than it must, and so cannot count its lines."""
    first, last = wanted.first, wanted.extent.last
    skipped = _skip_lines(file, first - 1)
    if skipped < first - 1 or file.tell() >= size:
        raise ToolError(f"{wanted.name} ends before line {first}: it has about {skipped:,} lines.")
    lines = islice(_lines_from(file), last and last - first + 1)
    page = _page(lines, wanted, is_alone=first == last)
    words = f"lines {first}-{first + len(page.rows) - 1} of a file of {size:,} bytes"
    return _framed(f"{wanted.name} ({words})", page, first)


def _extent_words(first: int, last: int, length: int, unit: str) -> str:
    if first > 1 or last < length:
        return f"{unit}s {first}-{last} of {length}"
    return counted(length, unit).replace(",", "") if length else "empty"


def _framed(title: str, page: _Page, first: int) -> Output:
    more = [f"[More follows: read on with offset={first + len(page.rows)}.]"] * page.is_full
    return Output("\n".join([f"==> {title}", *page.rows, *more]), counted(len(page.rows), "line"))


def _page(lines: Iterable[str], wanted: Reading, *, is_alone: bool) -> _Page:
    rows, uncut, room, longest = list[str](), 0, wanted.room, max(wanted.room, 100)
    every = wanted.number_every
    for number, line in enumerate(lines, wanted.first):
        row = numbered(number, line) if every and number % every == 0 else line
        if is_cut := len(row) > longest:
            kept = (longest if is_alone else min(longest, CUT_LINE_CHARACTERS)) // 2 - 30
            row = (
                f"{row[:kept]} [... {len(row) - kept * 2:,} characters are cut here] {row[-kept:]}"
            )
        if (room := room - len(row) - 1) < 0 and rows:
            return _Page(rows, uncut, True)
        uncut += uncut == len(rows) and not is_cut
        rows.append(row)
    return _Page(rows, uncut, False)


def _outline(name: str, text: str, room: int) -> str:
    """Empty if it would say too little to find the way by."""
    from kenning.workspace.definitions import ParsedFile

    outline = ParsedFile(name, text).outline(room // 2)
    return outline if outline.count("\n") >= 2 else ""


def _now_seen(known: str, version: str, first: int, last: int, *, is_end: bool) -> str:
    """The digest once the model has seen every line. Until then, `digest:N` for lines 1 to N."""
    if known == version:
        return known
    reached = int(known.partition(":")[2]) if known.startswith(f"{version}:") else 0
    if first > reached + 1:
        return f"{version}:{reached}"
    return version if is_end else f"{version}:{max(reached, last)}"


def _skip_lines(file: BinaryIO, wanted: int) -> int:
    skipped = 0
    while skipped < wanted and (block := file.read(_BLOCK)):
        if file.tell() > MAX_SKIPPED_BYTES:
            raise ToolError(f"That line is over {MAX_SKIPPED_BYTES:,} bytes in. Use tail or sed.")
        found = min(block.count(b"\n"), wanted - skipped)
        skipped += found
        if skipped == wanted:
            file.seek(-len(block.split(b"\n", found)[-1]), 1)
    return skipped


def _lines_from(file: BinaryIO) -> Iterator[str]:
    while line := file.readline(MAX_TEXT_BYTES):
        text = line.decode("utf-8-sig", "replace").removesuffix("\n").removesuffix("\r")
        if len(line) == MAX_TEXT_BYTES:
            yield f"{text} [... and the line goes on]"
            return
        yield text
