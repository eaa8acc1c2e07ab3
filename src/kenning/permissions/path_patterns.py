"""The patterns of `read(...)` and `edit(...)`, matched against resolved paths."""

import os
import re
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from kenning.protocol.patterns import lazy_pattern
from kenning.workspace.globbing import glob_expression
from kenning.workspace.paths import shown

_LITERAL_FOLDERS = lazy_pattern(r"(?:\\.|[^*?{\\])*(?:/|\Z)|", re.DOTALL)


def escape_path(text: str) -> str:
    return re.sub(r"[\\*?{]|\s\Z", r"\\\g<0>", text)


def pattern_for(path: Path, root: Path) -> str:
    """A pattern that names this path alone."""
    text = escape_path(shown(root, path))
    return f"./{text}" if text.startswith(("~", " ")) else text


def split_pattern(pattern: str, root: Path) -> tuple[Path, str]:
    """The path that it spells out, not yet resolved, and the glob that follows."""
    match = _LITERAL_FOLDERS.match(pattern)
    assert match
    literal = os.path.expanduser(re.sub(r"(?s)\\(.)", r"\1", match[0]))
    return Path(os.path.normpath(root / literal)), pattern[match.end() :].rstrip("/")


def is_unanchored(pattern: str) -> bool:
    return "/" not in pattern.rstrip("/") and pattern not in ("~", "~/", ".", "..", "/")


@lru_cache(maxsize=1024)
def path_pattern(pattern: str, root: Path, *, is_wide: bool) -> re.Pattern[str]:
    """A folder covers what is in it. Read widely, a bare name matches at any depth, as in git."""
    written, glob = split_pattern(pattern, root)
    resolved = Path(os.path.realpath(written))
    starts = {written, resolved}
    if not is_wide and written.is_relative_to(root) and not resolved.is_relative_to(root):
        starts = {written}  # a link must not carry a right out of the workspace
    globs = [f"{escape_path(str(start)).rstrip('/')}/{glob}".rstrip("/") for start in starts]
    if is_wide and is_unanchored(pattern):
        globs.append(f"{escape_path(str(root)).rstrip('/')}/**/{pattern.rstrip('/')}")
    either = "|".join(map(glob_expression, globs))
    flags = re.DOTALL | (re.IGNORECASE if is_wide and _ignores_case(root) else re.NOFLAG)
    return re.compile(f"(?:{either})" + ("(?:/.*)?" if is_wide or not glob else ""), flags)


@cache
def _ignores_case(root: Path) -> bool:
    """Whether its file system does, as a Mac's does by default."""
    lettered = (path for path in (root, *root.parents) if path.name.swapcase() != path.name)
    with suppress(OSError, StopIteration):
        path = next(lettered)
        return path.samefile(path.with_name(path.name.swapcase()))
    return False
