"""The `read_files` tool."""

import asyncio
from io import BytesIO
from pathlib import Path
from typing import Annotated, BinaryIO

from msgspec import Meta

from kenning.protocol.effects import Read
from kenning.protocol.errors import ToolError
from kenning.protocol.messages import MAX_TEXT_BYTES, is_image
from kenning.protocol.words import counted
from kenning.tools.base import (
    Action,
    Arguments,
    Grant,
    Output,
    ToolContext,
    describe_os_error,
    tool,
)
from kenning.workspace.encodings import UTF_8, as_utf8
from kenning.workspace.images import load_image
from kenning.workspace.textfiles import digest, is_binary, read_whole, regular_file_size

MAX_PATHS = 50
MAX_LINE_BYTES = 4000
MAX_SKIPPED_BYTES = 500_000_000
_INLINE_BYTES = 200_000  # below this, a thread would cost more than the read
_BLOCK = 1 << 20
_CUT = b" [... the line is cut here]\n"


class ReadFiles(Arguments):
    paths: Annotated[list[str], Meta(min_length=1)]
    offset: Annotated[int, Meta(ge=0, description="first line, from 1")] | None = None
    limit: Annotated[int, Meta(ge=1, description="lines")] | None = None


@tool("read_files", "Read text files or images.", ReadFiles, parallel=True, essential=True)
def read_files(args: ReadFiles, context: ToolContext) -> Action:
    if len(args.paths) > MAX_PATHS:
        raise ToolError(f"Read at most {MAX_PATHS} files in one call.")
    paths = list(dict.fromkeys(map(context.resolve, args.paths)))

    def read() -> Output:
        outputs, room = {}, context.output_limit
        # Small files first, so that a large one gets the room that they leave.
        for index, path in enumerate(sorted(paths, key=_size)):
            share = room // (len(paths) - index)
            outputs[path] = _read_or_explain(path, context, args, share)
            room -= len(outputs[path].text) + 2
        ordered = [outputs[path] for path in paths]
        return Output(
            "\n\n".join(output.text for output in ordered),
            ordered[0].summary if len(paths) == 1 else counted(len(paths), "file"),
            is_error=all(output.is_error for output in ordered),
            images=[image for output in ordered for image in output.images],
            seen={name: value for output in ordered for name, value in output.seen.items()},
        )

    async def run(_: Grant) -> Output:
        return read() if sum(map(_size, paths)) < _INLINE_BYTES else await asyncio.to_thread(read)

    return Action(", ".join(map(context.shown, paths)), [Read(path) for path in paths], run)


def read_file(
    path: Path, name: str, first: int, count: int | None, room: int, known: str = ""
) -> Output:
    """One page of one file, of at most about `room` characters. `known` is its entry in `seen`."""
    size = regular_file_size(path, name)
    if is_image(name):
        content = read_whole(path, name) or b""
        images = [load_image(content, name)]
        return Output(
            f"==> {name} (image)", "image", images=images, seen={str(path): digest(content)}
        )
    with path.open("rb") as opened:
        if is_binary(opened.read(8192)):
            raise ToolError(f"{name} is a binary file of {size:,} bytes.")
        opened.seek(0)
        file: BinaryIO = opened
        version, encoding = "", UTF_8
        if size <= MAX_TEXT_BYTES:
            version = digest(content := opened.read())
            content, encoding = as_utf8(content)
            file, size = BytesIO(content), len(content)
        skipped = _skip_lines(file, first - 1)
        if first > 1 and (skipped < first - 1 or file.tell() >= size):
            raise ToolError(f"{name} ends before line {first}: it has about {skipped:,} lines.")
        lines, more = _page(file, count, room - len(name) - 120)
    last = first + len(lines) - 1
    extent = f" (lines {first}-{last})" if more or first > 1 else "" if lines else " (empty)"
    extent += "" if encoding == UTF_8 else f" (in {encoding}, which edits keep)"
    body = b"".join(lines).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if more:
        body += f"[More follows: read on with offset={last + 1}.]"
    whole = next((n for n, line in enumerate(lines) if line.endswith(_CUT)), len(lines))
    seen = _now_seen(
        known, version, first, first + whole - 1, is_end=not more and whole == len(lines)
    )
    return Output(
        f"==> {name}{extent}\n{body}", counted(len(lines), "line"), seen={str(path): seen}
    )


def _now_seen(known: str, version: str, first: int, last: int, *, is_end: bool) -> str:
    """The digest once the model has seen every line. Until then, `digest:N` for lines 1 to N."""
    if version and known == version:
        return known
    reached = int(known.partition(":")[2]) if known.startswith(f"{version}:") else 0
    if first > reached + 1:
        return f"{version}:{reached}"
    return version if is_end and version else f"{version}:{max(reached, last)}"


def _read_or_explain(path: Path, context: ToolContext, args: ReadFiles, room: int) -> Output:
    name = context.shown(path)
    try:
        return read_file(
            path, name, args.offset or 1, args.limit, room, context.seen.get(str(path), "")
        )
    except FileNotFoundError:
        problem = f"{name} does not exist. list_files shows what does."
    except OSError as error:
        problem = describe_os_error(error, context.root)
    except ToolError as error:
        problem = str(error)
    return Output(problem, problem, is_error=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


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


def _page(file: BinaryIO, count: int | None, room: int) -> tuple[list[bytes], bool]:
    lines: list[bytes] = []
    longest = max(min(MAX_LINE_BYTES, room - 40), 80)
    while line := file.readline(longest):
        if len(line) == longest and not line.endswith(b"\n"):
            rest = file.readline(MAX_TEXT_BYTES)
            line += b"\n" if rest in (b"", b"\n") else _CUT
            if len(rest) == MAX_TEXT_BYTES:
                return [*lines, line], False
        room -= len(line)
        if len(lines) == count or (room < 0 and lines):
            return lines, True
        lines.append(line)
    return lines, False
