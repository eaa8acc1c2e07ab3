"""A project's file, and the part of it that the model is shown."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path, PurePath

from kenning.workspace.diffs import line_opcodes
from kenning.workspace.notebooks import source_text
from kenning.workspace.outline import Piece, language_of, outline, walk
from kenning.workspace.textfiles import is_binary, text_of

MAX_FILE_BYTES = 1_000_000
SHORT_DOCSTRING_LINES = 3
MAX_DOCUMENTATION_CHARACTERS = 450
_ASIDE = re.compile(r"(?:^|/)(?:examples?|samples?|demos?|docs?)/")
_TEST = re.compile(r"(?:^|[/_.-])(?:[Tt]ests?|spec|conftest)(?:$|[/_.-])|[a-z]Tests?\.")


@dataclass
class Source:
    path: str  # relative to the workspace
    text: str  # with \n for any line ending
    shown: set[int] = field(default_factory=set)  # lines, from 0

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []

    @cached_property
    def pieces(self) -> list[Piece]:
        return outline(self.path, self.text)

    @property
    def is_code(self) -> bool:
        return bool(language_of(self.path))

    @property
    def is_whole(self) -> bool:
        return len(self.shown) == len(self.lines)

    def shown_whole(self) -> "Source":
        return Source(self.path, self.text, set(range(len(self.lines))))

    def shows(self, piece: Piece) -> bool:
        return self.shown.issuperset(piece.lines)

    def text_of(self, lines: range) -> str:
        return "\n".join(self.lines[lines.start : lines.stop])

    def shown_ranges(self) -> list[range]:
        runs = groupby(enumerate(sorted(self.shown)), lambda pair: pair[1] - pair[0])
        numbers = ([line for _, line in run] for _, run in runs)
        return [range(run[0], run[-1] + 1) for run in numbers]

    def shown_names(self) -> set[str]:
        return {piece.name for piece, _ in walk(self.pieces) if piece.name and self.shows(piece)}

    def render(self, *, docstrings_apart: bool = False) -> str:
        """A model copies what is in the code, so a long docstring can be set before it."""
        apart = [
            piece
            for piece, _ in walk(self.pieces)
            if docstrings_apart and len(piece.docstring) > SHORT_DOCSTRING_LINES
            if piece.docstring.start in self.shown
        ]
        hidden = {line for piece in apart for line in piece.docstring}
        code = "\n...\n".join(
            "\n".join(self.lines[line] for line in lines if line not in hidden)
            for lines in self.shown_ranges()
        )
        documentation = [self.about(piece.name, piece.docstring) for piece in apart]
        title = f"File {self.path}{'' if self.is_whole else ' (in part)'}:"
        return "\n".join([*documentation, title, fenced(code, self.path)])

    def about(self, name: str, docstring: range) -> str:
        text = re.sub(r"\n\s+", "\n", self.text_of(docstring).strip(" \t\n\"'"))
        if len(text) > MAX_DOCUMENTATION_CHARACTERS:
            text = text[:MAX_DOCUMENTATION_CHARACTERS].rpartition("\n")[0]
        return text and f"About `{name}`: {text}\n"


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_aside(path: str) -> bool:
    return bool(_ASIDE.search(path))


def indentation_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def fence_for(text: str, path: str) -> str:
    """Longer than any in the text, or that new Markdown may hold."""
    inside = max(map(len, re.findall("`{3,}", text)), default=3 if path.endswith(".md") else 2)
    return "`" * (inside + 1)


def label_for(path: str) -> str:
    return language_of(path) or re.sub(r"\W", "", PurePath(path).suffix).replace("txt", "text")


def is_program(path: str) -> bool:
    """Not a test, a text or a file of type declarations."""
    return bool(language_of(path)) and not is_test(path) and not path.endswith((".pyi", ".d.ts"))


def read_source(root: Path, path: str) -> Source | None:
    """None if it is not a text file of a moderate size."""
    file = root / path
    try:
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            return None
        content = file.read_bytes()
    except OSError:
        return None
    return None if is_binary(content) else Source(path, source_text(path, text_of(content)))


def as_edits(path: str, old: str, new: str) -> list[dict[str, str]]:
    """Arguments for `edit_files`: each change, with just enough around it to be found once."""
    lines, wanted = re.findall(".*\n|.+", old), re.findall(".*\n|.+", new)
    edits = []
    groups = groupby(line_opcodes(lines, wanted), lambda opcode: opcode[0] != "equal")
    for run in reversed([list(run) for differs, run in groups if differs]):
        start, end, added = run[0][1], run[-1][2], wanted[run[0][3] : run[-1][4]]
        first, last, text = start, end, "".join(lines)
        while not (quoted := "".join(lines[first:last])) or text.find(quoted) != text.rfind(quoted):
            first, last = max(first - 1, 0), last + 1
        replacement = "".join([*lines[first:start], *added, *lines[end:last]])
        edits.append({"path": path, "old_string": quoted, "new_string": replacement})
        lines[start:end] = added
    return edits


def fenced(text: str, path: str = "") -> str:
    fence = fence_for(text, path)
    return f"{fence}{label_for(path)}\n{text}\n{fence}"
