"""The instruction files of the user and of the project, Claude Code's among them."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from kenning.config.files import (
    is_file_within,
    is_loadable,
    parse_yaml,
    read_text,
    split_front_matter,
)
from kenning.config.levels import Level
from kenning.protocol.errors import UsageError
from kenning.protocol.patterns import lazy_pattern

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
INSTRUCTION_FILES = ("AGENTS.md", *CLAUDE_FILES)
MAX_IMPORT_DEPTH = 4
MAX_IMPORTS = 50
_CODE = r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]+`"
_IMPORT = lazy_pattern(rf"{_CODE}|(?<![^\s(])@((?:\\ |[^\s)])+)", re.DOTALL | re.MULTILINE)
_COMMENT = lazy_pattern(rf"{_CODE}|(<!--.*?-->)", re.DOTALL | re.MULTILINE)
_PATHS = lazy_pattern(r"^paths:", re.MULTILINE)
_LEAVES = "it leads outside the project, or to a file of another kind"


class PathRule(NamedTuple):
    """A file in `.claude/rules` that holds only for some paths."""

    path: Path
    boundary: Path | None
    header: str

    def globs(self) -> list[str]:
        # People leave a glob unquoted, which YAML takes for an alias or a mapping.
        header = re.sub(
            r"(?m)^(paths:[ \t]+|[ \t]*-[ \t]+)([*{].*?)[ \t]*$", r"\1'\2'", self.header
        )
        fields = parse_yaml(header, self.path, first_line=2)
        given = fields.get("paths") if isinstance(fields, dict) else None
        texts = given if isinstance(given, list) else [given or "**"]
        return [glob.strip() for text in texts for glob in re.split(r",(?![^{]*\})", str(text))]


class Instructions:
    """Collects files in order, each once, and says which it had to leave out."""

    def __init__(self, may_import: Callable[[Path], bool]) -> None:
        self.texts: dict[Path, str] = {}
        self.left_out: dict[Path, str] = {}  # with why
        self.path_rules: list[PathRule] = []
        self._may_import = may_import
        self._seen: set[Path] = set()
        self._imports = 0

    def add_folder(
        self, folder: Path, boundary: Path | None, names: tuple[str, ...] = INSTRUCTION_FILES
    ) -> None:
        for name in names:
            self.add(folder / name, boundary)

    def add_rules(self, claude_folder: Path, boundary: Path | None) -> None:
        for path in sorted(_markdown_below(claude_folder / "rules")):
            if self._is_usable(path, boundary):
                header = split_front_matter(read_text(path, "replace"))[0]
                if _PATHS.search(header):
                    self.path_rules.append(PathRule(path, boundary, header))
                else:
                    self.add(path, boundary)

    def add(self, path: Path, boundary: Path | None, depth: int = 0) -> None:
        if not self._is_usable(path, boundary) or (real := path.resolve()) in self._seen:
            return
        self._seen.add(real)
        text = read_text(path, "replace")
        # `ken import` copies a file into PROMPT.md.
        is_copied = any(f"\n{text.strip()}\n" in f"\n{known}\n" for known in self.texts.values())
        if "CLAUDE" in path.name or ".claude" in path.parts:
            text = _COMMENT.sub(lambda m: "" if m[2] else m[0], split_front_matter(text)[1])
        if (text := text.strip()) and not is_copied:
            self.texts[path] = text
        if path.suffix.lower() in (".md", ".mdc", ".txt", ""):
            for written in (match[2] for match in _IMPORT.finditer(text) if match[2]):
                if f"<!-- {written.rstrip('.,;:!?')} -->" not in text:  # else it was copied in too
                    self._import(written.replace("\\ ", " "), path.parent, boundary, depth + 1)

    def _import(self, written: str, folder: Path, boundary: Path | None, depth: int) -> None:
        """`@name` that is no file is just a word, unless it looks like a document."""
        readings = written.partition("#")[0], written.rstrip(".,;:!?")
        paths = [Path(os.path.normpath(folder / os.path.expanduser(one))) for one in readings]
        path = next((path for path in paths if "\0" not in written and os.path.isfile(path)), None)
        if path is None:
            if paths[-1].suffix == ".md":
                self.left_out[paths[-1]] = "there is no such file"
        elif not self._may_import(path.resolve()):
            self.left_out[path] = "it may hold secrets, or a rule forbids reading it"
        elif depth > MAX_IMPORT_DEPTH or self._imports >= MAX_IMPORTS:
            self.left_out[path] = (
                f"imports end at a depth of {MAX_IMPORT_DEPTH}, and at {MAX_IMPORTS} files"
            )
        else:
            self._imports += 1
            try:
                self.add(path, boundary, depth)
            except UsageError as error:
                self.left_out[path] = str(error).removeprefix(f"{path}: ").rstrip(".")

    def _is_usable(self, path: Path, boundary: Path | None) -> bool:
        if not os.path.lexists(path) or os.path.isdir(path):
            return False
        if not os.path.exists(path):
            self.left_out[path] = "it is a link to nothing"
        elif is_loadable(path):
            if is_file_within(path, boundary):
                return True
            self.left_out[path] = _LEAVES
        return False


def prompt_file(level: Level) -> Path:
    """Where this level's PROMPT.md is, or would be."""
    written = level.config.prompt_path
    return level.path(written) if written else level.folder / "PROMPT.md"


def read_prompt_files(
    levels: list[Level], root: Path, repository: Path, may_import: Callable[[Path], bool]
) -> Instructions:
    """The files that are part of every request, the user's first."""
    found = Instructions(may_import)
    for level in levels:
        path = prompt_file(level)
        if level.config.prompt_path and not path.is_file():
            raise UsageError(f"{level.config_path}: prompt_path names {path}, which is not a file.")
        # A trusted setting may name a file elsewhere. A link may not lead there unseen.
        is_named_outside = not Path(os.path.normpath(path)).is_relative_to(level.base)
        found.add(path, None if is_named_outside else level.boundary)
        if level.claude_folder and not level.is_workspace:
            found.add(level.claude_folder / "CLAUDE.md", None)
            found.add_rules(level.claude_folder, None)
    for folder in reversed(root.parents):
        if folder.is_relative_to(repository):
            found.add_folder(folder, repository)
        elif levels[0].claude_folder:
            # Where anybody may write, as in /tmp, only the user's own file counts.
            own = tuple(name for name in CLAUDE_FILES if _is_the_users(folder / name))
            found.add_folder(folder, folder, own)
    found.add_folder(root, repository)
    found.add_rules(root / ".claude", repository)
    return found


def _is_the_users(path: Path) -> bool:
    return os.path.lexists(path) and path.lstat().st_uid == os.getuid()


def _markdown_below(folder: Path) -> Iterator[Path]:
    """People link shared folders of rules in, so links are followed, each once."""
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen or len(seen) > 200:
            folders.clear()
        else:
            seen.add(real)
            yield from (Path(parent, name) for name in names if name.endswith(".md"))
