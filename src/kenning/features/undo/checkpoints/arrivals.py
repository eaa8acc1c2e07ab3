"""Tells a file that a command moved in from one that it made: the first may be the only copy."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from kenning.features.undo.checkpoints.capture import status_of
from kenning.features.undo.checkpoints.journal import Watch
from kenning.features.undo.checkpoints.states import Change, is_file
from kenning.workspace.creation_time import creation_time

_MOVES = re.compile(r"\b(?:mv|move|rename|replace)\b|--remove-source-files")


def mark_arrivals(changes: Sequence[Change], watches: Sequence[Watch]) -> list[Change]:
    """One whose content the checkpoints know from another path came from there."""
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
