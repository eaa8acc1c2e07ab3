"""Decides whose a change is, when all that is known is which commands were running."""

import os
import re
from collections.abc import Collection, Mapping

from kenning.features.undo.checkpoints.capture import status_of
from kenning.features.undo.checkpoints.journal import Window
from kenning.features.undo.checkpoints.states import Change, Source, is_within


def blame(
    change: Change, windows: list[Window], deaths: Mapping[str, int], running: Collection[int]
) -> dict[int, Source]:
    """The turns that may have made a change, each with how sure that is."""
    path = change.path
    watching = [w for w in windows if path in w.states or any(is_within(path, r) for r in w.roots)]
    able = [w for w in watching if not is_after_death(change, deaths.get(w.owner))]
    if not able:
        return {window.turn: "crash" for window in watching}
    turns = {window.turn for window in able}
    if len(turns) == 1:
        likely = turns
    else:
        named = {window.turn for window in able if _names(window.command, path)}
        in_front = {window.turn for window in able if window.kind == "command"}
        likely = named or in_front or turns.intersection(running) or turns
        turns = likely | in_front
    return {
        turn: "job" if turn not in running else "command" if likely == {turn} else "shared"
        for turn in turns
    }


def is_after_death(change: Change, died: int | None) -> bool:
    """Commands die with Kenning. A deletion has no date, but taking it back loses nothing."""
    status = status_of(change.path) if died is not None and change.after else None
    return status is not None and status.st_ctime_ns > (died or 0)


def _names(command: str, path: bytes) -> bool:
    name = re.escape(os.fsdecode(os.path.basename(path)))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))
