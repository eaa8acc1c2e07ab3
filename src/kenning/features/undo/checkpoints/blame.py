"""Decides whose a change is, when all that is known is which commands were running."""

import os
import re
from collections.abc import Collection, Mapping

from kenning.features.undo.checkpoints.capture import status_of
from kenning.features.undo.checkpoints.journal import Watch
from kenning.features.undo.checkpoints.states import Change, Source, is_within


def blame(
    change: Change, watches: list[Watch], deaths: Mapping[str, int], running: Collection[int]
) -> dict[int, Source]:
    """The turns that may have made a change, each with how sure that is."""
    path = change.path
    watching = [w for w in watches if path in w.states or any(is_within(path, r) for r in w.roots)]
    able = [w for w in watching if not is_after_death(change, deaths.get(w.owner))]
    if not able:
        return {watch.turn: "crash" for watch in watching}
    turns = {watch.turn for watch in able}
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
    """Commands die with Kenning. A deletion has no date, but taking it back loses nothing."""
    status = status_of(change.path) if died is not None and change.after else None
    return status is not None and status.st_ctime_ns > (died or 0)


def _names(command: str, path: bytes) -> bool:
    name = re.escape(os.fsdecode(os.path.basename(path)))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))
