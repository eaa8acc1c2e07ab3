"""Decides whose a change is, when all that is known is which commands were running."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from kenning.features.undo.checkpoints.capture import status_of
from kenning.features.undo.checkpoints.journal import Watch
from kenning.features.undo.checkpoints.states import Change, Source, is_file, is_within
from kenning.workspace.creation_time import creation_time


def blame(
    change: Change,
    watches: list[Watch],
    deaths: Mapping[str, int],
    running: Collection[int],
    ending: Collection[Watch],
) -> dict[int, Source]:
    """The turns that may have made a change, each with how sure that is."""
    path = change.path
    watching = [w for w in watches if path in w.states or any(is_within(path, r) for r in w.roots)]
    able = [w for w in watching if not is_after_death(change, deaths.get(w.owner))]
    if not able:
        return {watch.turn: "crash" for watch in watching}
    turns = {watch.turn for watch in able}
    # Beside a server that runs on, it is the user who edits files.
    is_edit = all(s and is_file(s) and not s.ignored for s in (change.before, change.after))
    if is_edit and not any(w.kind != "job" or w in ending or _names(w.command, path) for w in able):
        return dict.fromkeys(turns, "job")
    if len(turns) == 1:
        likely = turns
    else:
        named = {watch.turn for watch in able if _names(watch.command, path)}
        in_front = {watch.turn for watch in able if watch.kind == "command"}
        likely = named or in_front or turns.intersection(running) or turns
        turns = likely | in_front
    return {
        turn: "job" if turn not in running else "command" if likely == {turn} else "shared"
        for turn in turns
    }


def is_after_death(change: Change, died: int | None) -> bool:
    """Whether the change was made after Kenning was killed. A deletion counts as before."""
    status = status_of(change.path) if died is not None and change.after else None
    return status is not None and status.st_ctime_ns > (died or 0)


def _names(command: str, path: bytes) -> bool:
    name = re.escape(os.fsdecode(os.path.basename(path)))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))


_MOVES = re.compile(r"\b(?:mv|move|rename|replace)\b|--remove-source-files")


def mark_arrivals(changes: Sequence[Change], watches: Sequence[Watch]) -> list[Change]:
    """Marks the files that a command moved in, which may be the only copy."""
    if not watches:
        return list(changes)
    since = min(watch.opened for watch in watches)
    may_move = any(_MOVES.search(watch.command) for watch in watches)
    known = {change.before.digest for change in changes if change.before}

    def has_arrived(change: Change) -> bool:
        before, after = change.before, change.after
        if not (after and is_file(after)) or after.skipped or after.linked or after.digest in known:
            return False
        if not (status := status_of(change.path)) or (before and before.inode == status.st_ino):
            return False
        # From another file system it is born anew, and only keeps its time of modification.
        is_old = 0 < creation_time(Path(os.fsdecode(change.path))) < since
        return is_old or (may_move and status.st_mtime_ns < since)

    return [
        replace(change, after=replace(change.after, skipped="moved"))
        if change.after and has_arrived(change)
        else change
        for change in changes
    ]
