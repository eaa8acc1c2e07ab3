"""What has changed in the user's repository, and what was committed. Paths are the workspace's."""

import os
import re
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from kenning.protocol.errors import KenError, UsageError
from kenning.protocol.messages import FileDiff
from kenning.workspace.build_folders import holds_packages
from kenning.workspace.diffs import MAX_DIFF_CHARACTERS, file_diff
from kenning.workspace.git import (
    MAX_DIFFED_BYTES,
    commit_id,
    current_branch,
    file_reader,
    read_git,
)
from kenning.workspace.line_changes import LineChanges, line_changes, parse_diff
from kenning.workspace.paths import git_root

MAX_CHANGES = 2000
MAX_COMMIT_FILES = 300
PAGE = 50

State = Literal["modified", "added", "deleted", "renamed", "untracked", "conflicted"]
_DIFF = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--relative"),
    *("--submodule=short", "--ignore-submodules=dirty"),
)
_STATES: dict[str, State] = {"A": "added", "D": "deleted", "R": "renamed", "?": "untracked"}
_COMMIT = "--format=%H%x00%an%x00%at%x00%s"


class UncommittedFile(Struct, frozen=True):
    path: str
    state: State
    staged: bool
    old_path: str = ""  # of one that is renamed


class Changes(Struct, frozen=True):
    is_repository: bool
    files: list[UncommittedFile]
    left_out: int = 0
    branch: str = ""
    head: str = ""


class Commit(Struct, frozen=True):
    id: str
    author: str
    at: int
    subject: str


class CommitDetail(Struct, frozen=True):
    commit: Commit
    body: str
    diffs: list[FileDiff]
    left_out: int


def changes(root: Path) -> Changes:
    if (repository := git_root(root)) is None:
        return Changes(False, [])
    options = ("--porcelain", "-z", "--renames", "--ignore-submodules=dirty", "-uall")
    # The branch comes first, and so tells a clean tree from a failure.
    if not (status := file_reader(root)("status", "--branch", *options, "--", ".")):
        raise KenError(f"git could not read {repository}. `git status` there says why.")
    prefix = "" if root == repository else f"{root.relative_to(repository)}/"
    files, records = [], iter(status.split("\0")[1:-1])
    for record in records:
        code, path = record[:2], record[3:].removeprefix(prefix)
        old = next(records).removeprefix(prefix) if "R" in code else ""
        if "U" in code or code in ("AA", "DD"):
            files.append(UncommittedFile(path, "conflicted", False))
            continue
        for letter, staged in ((code[0].strip("?"), True), (code[1], False)):
            if letter.strip():
                state = _STATES.get(letter, "modified")
                files.append(UncommittedFile(path, state, staged, old if letter == "R" else ""))
    head = commit_id(root, "HEAD")
    return Changes(True, files[:MAX_CHANGES], len(files[MAX_CHANGES:]), current_branch(root), head)


def ignored(folder: Path, names: Sequence[str]) -> set[str]:
    """Those of a folder's entries that git ignores."""
    if git_root(folder) is None or not names:
        return set()
    # With `./`, no name reads as an option or a pattern.
    lines = read_git(
        folder, "-c", "core.quotePath=false", "check-ignore", *(f"./{name}" for name in names)
    )
    return {line.removeprefix("./") for line in lines.split("\n")}


def uncommitted_diff(root: Path, path: str, *, staged: bool | None = None) -> FileDiff:
    """What is staged of a file, or what is not. None means both, against the last commit."""
    entries = [
        f for f in changes(root).files if f.path.rstrip("/") == path and staged in (None, f.staged)
    ]
    states = {entry.state for entry in entries}
    if states == {"untracked"}:
        file = root / path
        if file.is_symlink():
            return file_diff(path, None, os.fsencode(os.readlink(file)))
        is_read = file.is_file() and file.stat().st_size <= MAX_DIFFED_BYTES
        return file_diff(path, None, file.read_bytes() if is_read else b"\0")
    # In a large tree, git is far slower against a commit than against the index.
    if (staged is None and any(entry.staged for entry in entries)) or "conflicted" in states:
        against = [commit_id(root, "HEAD") or _nothing(root)]
    else:
        against = ["--cached"] if staged else []
    names = [path, *(entry.old_path for entry in entries if entry.old_path)]
    found = diffs_from(root, "diff", *against, paths=names)[0]
    return next((diff for diff in found if diff.path == path), FileDiff(path, ""))


def _nothing(root: Path) -> str:
    """The empty tree, to compare with before the first commit."""
    return read_git(root, "hash-object", "-t", "tree", os.devnull).strip()


def log(root: Path, skip: int = 0) -> list[Commit]:
    if (repository := git_root(root)) is None:
        return []
    within = () if root == repository else ("--", ".")
    lines = file_reader(root)("log", _COMMIT, f"-{PAGE}", f"--skip={skip}", *within).split("\n")
    return [_commit(line) for line in lines if line]


def commit_detail(root: Path, commit_id: str) -> CommitDetail | None:
    commit = ("--end-of-options", f"{commit_id}^{{commit}}", "--")
    header, _, body = file_reader(root)("show", "-s", f"{_COMMIT}%n%b", *commit).partition("\n")
    if not header:
        return None
    diffs, left_out = diffs_from(
        root, "show", "--format=", "--diff-merges=first-parent", *commit[:-1]
    )
    return CommitDetail(_commit(header), body.strip(), diffs, left_out)


def diffs_from(
    root: Path, command: str, *arguments: str, paths: Sequence[str] = ()
) -> tuple[list[FileDiff], int]:
    """What `git diff` or `git show` prints, file by file, and how many files are left out."""

    read_files = file_reader(root)

    def read(*options: str, only: Sequence[str]) -> str:
        return read_files(command, *_DIFF, "-M", *options, *arguments, "--", *only)

    fields = iter(read("--name-status", "-z", only=paths).split("\0")[:-1])
    files = [[next(fields) for _ in range(2 if code[0] == "R" else 1)] for code in fields]
    shown = files[:MAX_COMMIT_FILES]
    patch = read(only=[name for names in shown for name in names]) if shown else ""
    # A file that becomes a link gives two sections under one heading.
    sections: dict[str, str] = {}
    for section in re.split(r"(?m)^diff --(?:git|cc) ", patch)[1:]:
        heading, _, rest = section.partition("\n")
        sections[heading] = sections.get(heading, "") + rest
    diffs = [
        _parsed(names[-1], text) for names, text in zip(shown, sections.values(), strict=False)
    ]
    return diffs, len(files) - len(diffs)


def _commit(line: str) -> Commit:
    commit_id, author, at, subject = line.split("\0", 3)
    return Commit(commit_id, author, int(at or 0), subject)


def _parsed(path: str, patch: str) -> FileDiff:
    start = re.search(r"(?m)^(@@ |Binary files )", patch)
    header, text = (patch[: start.start()], patch[start.start() :]) if start else (patch, "")
    text = re.sub(r"(?m)^((new|deleted) file mode|index) .*\n(--- .*\n\+\+\+ .*\n)?", "", text)
    added, removed = text.count("\n+"), text.count("\n-")
    text = (
        "".join(re.findall(r"(?m)^(?:old mode|new mode|rename from|rename to) .*\n", header)) + text
    )
    if len(text) > MAX_DIFF_CHARACTERS:
        text = f"{text[:MAX_DIFF_CHARACTERS]}\n[The rest is left out.]\n"
    return FileDiff(path, text, added, removed)


def changed_lines(root: Path, revision: str | None, *, staged: bool) -> list[LineChanges]:
    """Of what is staged, of a range of commits, or of all since a revision, untracked files too."""
    if git_root(root) is None:
        raise UsageError(f"{root} is in no git repository, so there is no diff to check.")
    named = revision or "HEAD"
    if named.startswith("-") or not read_git(root, "rev-parse", "--revs-only", named, "--"):
        if revision:
            raise UsageError(f"git knows no revision {revision!r}. In CI, fetch it first.")
        named = _nothing(root)
    elif ".." in named:
        named = re.sub(r"\.{2,3}", "...", named)  # what the commits did, not how two tips differ
    elif revision:
        named = read_git(root, "merge-base", named, "HEAD").strip() or named
    which = [*_DIFF, "--no-renames", *(["--cached"] if staged else []), named, "--"]
    read = file_reader(root)
    diff = partial(read, "diff", strict=True)
    try:
        # `--name-only` would list a file that was only touched.
        counts = diff("--numstat", "-z", *which).split("\0")[:-1]
        patch = diff("-U0", "--src-prefix=a/", "--dst-prefix=b/", *which)
    except KenError as error:
        raise KenError(
            f"{error}. Check a smaller range, or in CI fetch the whole history."
        ) from error
    names = [entry.split("\t", 2)[2] for entry in counts]
    found = {name: LineChanges(name) for name in names} | {c.path: c for c in parse_diff(patch)}
    if not staged and ".." not in named:
        is_packages = cache(lambda folder: holds_packages(os.fsencode(folder)))
        for name in read("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]:
            path = root / name
            if any(is_packages(root / folder) for folder in Path(name).parents[:-1]):
                continue
            is_read = (
                path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_DIFFED_BYTES
            )
            found[name] = line_changes(name, b"", path.read_bytes() if is_read else b"")
    return list(found.values())


def messages(root: Path, revisions: str, since: float = 0) -> dict[str, str]:
    """By short id, of the commits that were written after `since`. Merges are git's own words."""
    listed = read_git(root, "log", "-z", "--no-merges", "--format=%h %at %B", revisions, "--")
    commits = (entry.split(" ", 2) for entry in listed.split("\0")[:-1])
    return {name: message.strip() for name, at, message in commits if int(at) >= int(since)}
