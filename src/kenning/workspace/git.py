"""Reads the state of the user's repository."""

import os
import subprocess
from pathlib import Path

from kenning.workspace.paths import git_root

# A repository's own config can name programs that even reading commands would start.
GIT = ("git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "--no-pager")
# In a partial clone, reading a missing object would fetch it through such a program.
_ONLY_READ = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
TIMEOUT_SECONDS = 10


def read_git(folder: Path, *arguments: str) -> str:
    """The output of a git command that changes nothing. Empty if it fails."""
    try:
        done = subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env={**os.environ, **_ONLY_READ},
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace") if done.returncode == 0 else ""


def current_branch(folder: Path) -> str:
    """Read from HEAD without starting git, so that a status line can ask often."""
    repository = git_root(folder)
    if repository is None:
        return ""
    git_dir = repository / ".git"
    try:
        if git_dir.is_file():
            git_dir = repository / git_dir.read_text(errors="replace").partition(":")[2].strip()
        head = (git_dir / "HEAD").read_text(errors="replace").strip()
    except OSError:
        return ""
    if head == "ref: refs/heads/.invalid":  # the reftable format keeps HEAD elsewhere
        return read_git(folder, "branch", "--show-current").strip()
    return (
        head.removeprefix("ref: refs/heads/")
        if head.startswith("ref:")
        else f"detached at {head[:8]}"
    )


def recent_commits(folder: Path, count: int = 5) -> list[str]:
    if git_root(folder) is None:
        return []
    return read_git(folder, "log", f"-{count}", "--format=%h %<(80,trunc)%s").splitlines()
