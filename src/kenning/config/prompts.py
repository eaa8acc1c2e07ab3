"""The prompt files of the user and of the project."""

from pathlib import Path

from kenning.config.files import is_file_within, read_text
from kenning.config.levels import Level
from kenning.protocol.errors import UsageError

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")  # in each folder, the first that exists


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
        if is_file_within(path, level.boundary):
            paths.append(path)
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(repository)]
    found = [
        *(instructions_in(folder, repository) for folder in above),
        instructions_in(root, root),
    ]
    return {
        path: text
        for path in [*paths, *filter(None, found)]
        if (text := read_text(path, "replace").strip())
    }


def instructions_in(folder: Path, boundary: Path) -> Path | None:
    paths = (folder / name for name in INSTRUCTION_FILES)
    return next((path for path in paths if is_file_within(path, boundary)), None)
