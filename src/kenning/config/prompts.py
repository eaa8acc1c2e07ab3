"""The prompt files of the user and of the project."""

import os
import re
from pathlib import Path

from kenning.config.files import is_file_within, read_text
from kenning.config.levels import Level
from kenning.protocol.errors import UsageError

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")  # in each folder, the first that exists
MAX_INCLUDES = 20
_INCLUDE = re.compile(r"^@(\S+\.md)[ \t]*$", re.MULTILINE)


def prompt_file(level: Level) -> Path:
    """Where this level's PROMPT.md is, or would be."""
    written = level.config.prompt_path
    return level.path(written) if written else level.folder / "PROMPT.md"


def read_prompt_files(levels: list[Level], root: Path, repository: Path) -> dict[Path, str]:
    """The files that are part of every request, in order."""
    paths = []
    for level in levels:
        path = prompt_file(level)
        if level.config.prompt_path and not path.is_file():
            raise UsageError(f"{level.config_path}: prompt_path names {path}, which is not a file.")
        # A trusted setting may name a file elsewhere. A link may not lead there unseen.
        is_named_outside = not Path(os.path.normpath(path)).is_relative_to(level.base)
        if is_file_within(path, None if is_named_outside else level.boundary):
            paths.append(path)
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(repository)]
    found = [
        *(instructions_in(folder, repository) for folder in above),
        instructions_in(root, root),
    ]
    texts = {path: read_text(path, "replace").strip() for path in paths}
    texts |= {path: read_instructions(path, repository) for path in found if path}
    return {path: text for path, text in texts.items() if text}


def read_instructions(path: Path, boundary: Path) -> str:
    """A line that is only `@other.md` stands for that file, as it does in Claude Code."""

    def included(match: re.Match[str]) -> str:
        other = path.parent / match[1]
        return read_text(other, "replace").strip() if is_file_within(other, boundary) else match[0]

    return _INCLUDE.sub(included, read_text(path, "replace"), count=MAX_INCLUDES).strip()


def instructions_in(folder: Path, boundary: Path) -> Path | None:
    paths = (folder / name for name in INSTRUCTION_FILES)
    return next((path for path in paths if is_file_within(path, boundary)), None)
