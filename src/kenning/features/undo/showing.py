"""Turns recorded changes into names, diffs and reasons that a person can read."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from kenning.features.undo.checkpoints.reversal import Reversal
from kenning.features.undo.checkpoints.scanning import MAX_ENTRIES
from kenning.features.undo.checkpoints.states import Change, GitChange, State, is_folder, parents
from kenning.features.undo.checkpoints.store import CheckpointStore
from kenning.protocol.messages import FileDiff
from kenning.protocol.undo import LeftFile, PlannedFile
from kenning.protocol.words import valid_unicode
from kenning.workspace.build_folders import (
    ENVIRONMENT_MARK,
    MAX_IGNORED_ENTRIES,
    holds_packages,
    is_cache,
)
from kenning.workspace.diffs import file_diff
from kenning.workspace.paths import shown

MAX_DIFFS = 200

_REASONS = {
    "edited": "edited since, in a way that cannot be merged",
    "deleted": "deleted or moved since",
    "replaced": "something else is in its place now",
    "shared": "another session's command was running too",
    "job": "changed while a background job ran on",
    "crash": "changed after Kenning was killed",
    "ignored": "git ignores it, and it has changed since or can be built again",
    "lost": "LOST: it was deleted or overwritten, and there is no copy",
    "remnant": "it may hold all that is left of what was lost",
    "large": "larger than checkpoints.max_file_mb",
    "crowded": f"an ignored folder of over {MAX_IGNORED_ENTRIES:,} entries: what left it is LOST",
    "budget": "more than checkpoints have room for",
    "unreadable": "it could not be read",
    "special": "a pipe, socket or device",
    "unwatched": f"the home folder, / and folders of over {MAX_ENTRIES:,} files get no snapshot",
    "moved": "moved here from a place that is not covered",
}


def name_of(root: Path, path: bytes, folder: bool = False) -> str:
    return valid_unicode(shown(root, Path(os.fsdecode(path)))) + ("/" if folder else "")


def names_of(root: Path, changes: Iterable[Change]) -> list[str]:
    return sorted(
        {_label(root, c.path, c.is_folder, c.skipped) for c in worth_listing(root, list(changes))}
    )


def git_names(changes: Iterable[GitChange]) -> list[str]:
    return sorted({valid_unicode(os.path.normpath(f"{c.folder}/.git")) + "/" for c in changes})


def worth_listing(root: Path, changes: Sequence[Change]) -> list[Change]:
    """Leaves out a folder when something in it is listed. Packages and caches are one folder."""
    changes, _ = _with_packages_folded(root, changes)
    implied = {folder for change in changes for folder in parents(change.path)}
    return [
        change
        for change in changes
        if change.path not in implied
        or change.skipped
        or not change.is_folder
        or (change.before and change.after)
    ]


def _with_packages_folded(
    root: Path, changes: Sequence[Change]
) -> tuple[list[Change], list[bytes]]:
    """Also returns those folders. The workspace may itself be, or lie in, such a one."""
    paths, whole = {change.path for change in changes}, State(stat.S_IFDIR)
    folders = {folder for change in changes for folder in parents(change.path)}
    folders -= {os.fsencode(folder) for folder in (root, *root.parents)}
    packages = {
        f for f in folders if holds_packages(f) or is_cache(f) or f + ENVIRONMENT_MARK in paths
    }
    listed, tops = [], set()
    for change in changes:
        top = min(packages.intersection(parents(change.path)), key=len, default=None)
        if top and change.source != "tool" and not change.skipped:
            tops.add(top)
        else:
            listed.append(change)
    listed += [Change(top, whole, whole, "command") for top in sorted(tops - paths)]
    return listed, sorted(tops)


def planned_files(root: Path, reversal: Reversal) -> list[PlannedFile]:
    def action(change: Change) -> Literal["create", "change", "merge", "delete"]:
        if change.before and change.after:
            return "merge" if change.path in reversal.merged else "change"
        return "create" if change.after else "delete"

    return [
        PlannedFile(name_of(root, c.path, c.is_folder), action(c), c.source == "tool")
        for c in worth_listing(root, reversal.writes)
    ] + [
        PlannedFile(name_of(root, target, os.path.isdir(source)), "create", False)
        for source, target in reversal.moves.items()
    ]


def left_files(root: Path, reasons: Mapping[bytes, str]) -> list[LeftFile]:
    return [
        LeftFile(
            _label(root, path, os.path.isdir(path), why),
            "only what a command line's own `git` does to it is recorded"
            if path.endswith(b"/.git") and why == "ignored"
            else _REASONS[why],
        )
        for path, why in sorted(reasons.items())
    ]


def diffs_of(root: Path, store: CheckpointStore, changes: Sequence[Change]) -> list[FileDiff]:
    def content(state: State | None) -> bytes | None:
        if state is None or is_folder(state):
            return None
        return b"\0" if state.skipped else store.content(state)  # a large file shows as binary

    diffs = []
    listed, folded = _with_packages_folded(root, changes)
    files = [change for change in listed if not (change.is_folder or change.skipped)]
    for change in files[:MAX_DIFFS]:
        before, after = change.before, change.after
        diff = file_diff(name_of(root, change.path), content(before), content(after))
        heading = ""
        if before and after and before.mode != after.mode:
            heading = f"{diff.path}: {stat.filemode(before.mode)} to {stat.filemode(after.mode)}\n"
        text = heading + diff.diff or f"{diff.path}: an empty file\n"
        diffs.append(FileDiff(diff.path, text, diff.added, diff.removed))
    if len(files) > MAX_DIFFS:
        diffs.append(FileDiff("…", f"… and {len(files) - MAX_DIFFS:,} more files\n"))
    for name in (name_of(root, path, folder=True) for path in folded):
        diffs.append(FileDiff(name, f"{name}: packages or a cache, whose files are not shown\n"))
    return diffs


def _label(root: Path, path: bytes, folder: bool, why: str) -> str:
    if why == "unwatched":
        return f"what commands changed in {valid_unicode(os.fsdecode(path))}"
    return name_of(root, path, folder)
