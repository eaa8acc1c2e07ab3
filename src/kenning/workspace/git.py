"""Reads the state of the user's repository."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from kenning.protocol.errors import KenError
from kenning.workspace.paths import git_root
from kenning.workspace.programs import search_path

# A repository's own config can name programs that even reading commands would start.
GIT = ("git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "--no-pager")
# In a partial clone, reading a missing object would fetch it through such a program.
_ONLY_READ = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_STARTS_NOTHING = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "protocol.allow": "never",  # a partial clone would fetch what it lacks
    "safe.bareRepository": "explicit",
}
TIMEOUT_SECONDS = 10
MAX_DIFFED_BYTES = 2_000_000  # a larger file is treated as binary


def read_git(
    folder: Path, *arguments: str, settings: Mapping[str, str] | None = None, strict: bool = False
) -> str:
    """The output of a git command that changes nothing. If it fails: empty, or if `strict` an error."""
    import subprocess  # which most hooks do not need

    try:
        return subprocess.run(
            [*GIT, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=TIMEOUT_SECONDS,
            env=with_git_settings(os.environ, settings or {})
            | _ONLY_READ
            | {"PATH": search_path()},
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError) as error:
        if not strict:
            return ""
        is_late = isinstance(error, subprocess.TimeoutExpired)
        why = os.fsdecode(getattr(error, "stderr", None) or b"").strip() or error
        raise KenError(
            f"git took over {TIMEOUT_SECONDS} s" if is_late else f"git: {why}"
        ) from error


def commit_id(folder: Path, name: str) -> str:
    """Empty if git knows no such name."""
    return read_git(folder, "rev-parse", "--verify", "-q", name).strip()


def own_filters(root: Path) -> set[str]:
    """Those that the repository's settings name. They may run a script of the work tree."""
    fields = read_git(
        root, "config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."
    ).split("\0")
    return {
        key.rpartition(".")[0]
        for scope, key in zip(fields[::2], fields[1::2], strict=False)
        if scope not in ("system", "global")
    }


def without_own_filters(root: Path) -> dict[str, str]:
    """Settings that turn them off."""
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{name}.{key}": value for name in own_filters(root) for key, value in off.items()}


def file_reader(root: Path) -> Callable[..., str]:
    """`read_git` for what looks at the work tree, without the repository's own filters."""
    settings = without_own_filters(root) | {
        "core.bigFileThreshold": str(MAX_DIFFED_BYTES),
        "core.hooksPath": os.devnull,
        "diff.autoRefreshIndex": "false",
    }
    return partial(read_git, root, "--literal-pathspecs", settings=settings)


def git_folder(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names it."""
    own = top / ".git"
    return own if own.is_dir() else top / os.fsdecode(own.read_bytes()).partition(":")[2].strip()


def common_folder(own: Path) -> Path:
    """The git folder that all worktrees of a repository share."""
    pointer = own / "commondir"
    return own / os.fsdecode(pointer.read_bytes()).strip() if pointer.exists() else own


def with_git_settings(env: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    count = env.get("GIT_CONFIG_COUNT", "")
    first = int(count) if count.isdecimal() else 0
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **added}


def reading_environment(env: Mapping[str, str]) -> dict[str, str]:
    """In which git takes no lock that it can do without, runs no hook and fetches nothing."""
    return {**with_git_settings(env, _STARTS_NOTHING), "GIT_OPTIONAL_LOCKS": "0"}


def current_branch(folder: Path) -> str:
    """Read from HEAD without starting git, so that a status line can ask often."""
    repository = git_root(folder)
    if repository is None:
        return ""
    try:
        head = (git_folder(repository) / "HEAD").read_text(errors="replace").strip()
    except OSError:
        return ""
    if head == "ref: refs/heads/.invalid":  # the reftable format keeps HEAD elsewhere
        return read_git(folder, "branch", "--show-current").strip()
    return (
        head.removeprefix("ref: refs/heads/")
        if head.startswith("ref:")
        else f"detached at {head[:8]}"
    )


def recent_commits(folder: Path) -> list[str]:
    if git_root(folder) is None:
        return []
    return read_git(folder, "log", "-5", "--format=%h %<(80,trunc)%s").splitlines()
