"""Keeps git working in the sandbox when a file that it tracks is hidden there.

Git would report the file as changed or deleted, and `git diff` would stop at it. So the sandbox
sees a copy of the index, in which the hidden files are assumed to be unchanged.
"""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from kenning.permissions.places import inside
from kenning.permissions.programs.base import Env, probe
from kenning.permissions.programs.git_config import (
    check_repository,
    git_folder,
    reading_environment,
)
from kenning.permissions.shell.syntax import UnprovenError
from kenning.store.folders import cache_folder
from kenning.workspace.paths import git_root


def quiet_index(root: Path, hidden: Sequence[Path], env: Env) -> dict[Path, Path]:
    """The index with the copy to show in its place, or nothing if it needs none."""
    paths = tuple(str(path) for path in hidden if inside(path, [root]))
    if not (paths and (top := git_root(root))):
        return {}
    with suppress(OSError, UnprovenError):
        index = (git_folder(top) / "index").resolve()
        status = index.stat()
        stamp = status.st_ctime_ns, status.st_ino
        if copy := _marked_copy(top, index, stamp, paths, tuple(env.items())):
            return {index: copy}
    return {}


@lru_cache(maxsize=1)
def _marked_copy(
    top: Path,
    index: Path,
    _stamp: object,
    paths: tuple[str, ...],
    variables: tuple[tuple[str, str], ...],
) -> Path | None:
    env = reading_environment(dict(variables))
    tracked = probe(["git", "--literal-pathspecs", "ls-files", "-z", "--", *paths], str(top), env)
    if not tracked:
        return None
    check_repository(top, env)  # writing an index can start the repository's filters
    copy = cache_folder("indexes") / sha256(os.fsencode(index)).hexdigest()[:16]
    draft = copy.with_suffix(f".{os.getpid()}")
    shutil.copy2(index, draft)  # git compares its date with those of the files
    marking = ["git", "update-index", "--no-split-index", "--assume-unchanged", "-z", "--stdin"]
    probe(marking, str(top), env | {"GIT_INDEX_FILE": str(draft)}, tracked)
    return draft.replace(copy)
