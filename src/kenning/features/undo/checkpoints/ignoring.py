"""Which paths git ignores. The user's git settings and variables have no say in it."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from kenning.features.undo.checkpoints.states import Change, parents
from kenning.store.folders import data_folder
from kenning.workspace.build_folders import holds_packages, is_cache
from kenning.workspace.git import GIT
from kenning.workspace.paths import git_root
from kenning.workspace.programs import search_path

TIMEOUT_SECONDS = 60


def is_by_product(change: Change, root: bytes) -> bool:
    """What a build or a test leaves behind: what git ignores, caches and installed packages."""
    is_ignored = any(side and side.ignored for side in (change.before, change.after))
    if is_ignored or (change.skipped == "ignored" and change.is_folder):
        return True
    inside = (p for p in (change.path, *parents(change.path)) if len(p) > len(root))
    return any(is_cache(path) or holds_packages(path) for path in inside)


class Ignoring:
    """For one scan. Each path is judged by the rules of the repository that it is in."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        self._tops: dict[bytes, bytes] = {}
        self._tracked: dict[bytes, set[bytes]] = {}

    def among(self, files: Iterable[bytes], folders: list[bytes]) -> set[bytes]:
        ignored = {f for f in folders if is_cache(f) and os.path.exists(f + b"/.gitignore")}
        by_top = defaultdict(list)
        for path in (*files, *folders):
            folder, _, name = path.rpartition(b"/")
            if name == b".git":
                ignored.add(path)
            else:
                by_top[self._top(folder)].append(path)
        for top, paths in by_top.items():
            if matched := _matched(top, paths):
                ignored |= matched - self._tracked_anyway(top)
        return ignored

    def _top(self, folder: bytes) -> bytes:
        if folder not in self._tops:
            repository = git_root(Path(os.fsdecode(folder)))
            top = os.fsencode(repository) if repository else self._root
            if len(top) < len(self._root) < len(folder):
                top = self._top(self._root)
            elif len(top) < len(self._root) and _matched(top, [self._root]):
                top = self._root  # a repository that ignores the whole workspace is not its own
            self._tops[folder] = top
        return self._tops[folder]

    def _tracked_anyway(self, top: bytes) -> set[bytes]:
        """What was added by force, and the folders that lead to it."""
        if top not in self._tracked:
            names = _git(top, ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])
            files = {os.path.join(top, name) for name in names}
            self._tracked[top] = files | {folder for path in files for folder in parents(path)}
        return self._tracked[top]


def _matched(top: bytes, paths: list[bytes]) -> set[bytes]:
    options = [f"--git-dir={_empty_repository()}", "--work-tree=."]
    if os.path.isfile(top + b"/.git/info/exclude"):
        options += ["-c", "core.excludesFile=.git/info/exclude"]
    # With `./` in front, git cannot take a name for a pattern of its own.
    names = b"".join(b".%s\0" % path[len(top) :] for path in paths)
    found = _git(top, [*options, "check-ignore", "--no-index", "-z", "--stdin"], names)
    return {top + name[1:] for name in found}


def _git(folder: bytes, arguments: list[str], given: bytes = b"") -> list[bytes]:
    """If git fails or is missing, nothing counts as ignored, and checkpoints only cover more."""
    try:
        done = subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            input=given,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env={"PATH": search_path(), "GIT_CONFIG_NOSYSTEM": "1"},
            start_new_session=True,  # out of reach of Ctrl-C
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return done.stdout.split(b"\0")[:-1]


def _empty_repository() -> Path:
    """git reads ignore rules only when it has a repository, and a folder may have none."""
    folder = data_folder("checkpoints", "empty.git")
    if not (folder / "refs").is_dir():
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "objects").mkdir(exist_ok=True)
        (folder / "refs").mkdir(exist_ok=True)
    return folder
