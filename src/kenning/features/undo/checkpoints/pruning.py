"""Keeps checkpoints within their age and size, and erases those of a deleted session."""

import time
from contextlib import closing, suppress
from pathlib import Path

from kenning.config.schema import MB, CheckpointConfig
from kenning.features.undo.checkpoints.presence import forget_dead_before, time_of_death
from kenning.features.undo.checkpoints.recorder import Recorder
from kenning.features.undo.checkpoints.store import CheckpointStore, all_store_files
from kenning.protocol.errors import KenError

DAY = 86_400


def prune_if_due(recorder: Recorder) -> None:
    """When over the budget, and once a day. The daily round also visits unused workspaces."""
    store, now = recorder.store, time.time()
    oldest = now - store.limits.keep_days * DAY
    with recorder.working():
        last = store.fact("pruned")
        is_daily = not isinstance(last, float) or last < now - DAY
        if is_daily:
            store.set_fact("pruned", now)
        if (is_daily and last) or store.size > store.limits.budget_mb * MB:
            _prune(recorder, oldest)
        store.set_fact("keep_until", now + store.limits.keep_days * DAY)
    if is_daily:
        forget_dead_before(oldest)
        for file in all_store_files():
            if file != store.file and file.stat().st_mtime < now - DAY:
                _empty_if_unused(file, store.limits)


def erase_turns(session_id: str, first: int, limits: CheckpointConfig) -> None:
    """A session's, from the number `first` on. It may have been resumed in any workspace."""
    for file in all_store_files():
        with closing(Recorder(CheckpointStore(file, limits))) as recorder:
            with recorder.working():
                if not recorder.journal.drop_turns(session_id, first):
                    continue
                # The tree may hold what the session wrote, though it is gone from the disk.
                recorder.tree.load()
                recorder.settle(recorder.tree.roots())
                _collect(recorder)
            with recorder.store.exclusive():
                recorder.store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _prune(recorder: Recorder, oldest: float) -> None:
    journal, store = recorder.journal, recorder.store
    turns = [turn for turn in journal.changed_turns() if not turn.expired and not turn.owner]
    turns.sort(key=lambda turn: turn.undone_at or turn.changed_at)
    while turns and (turns[0].undone_at or turns[0].changed_at) < oldest:
        journal.drop_changes(turns.pop(0).id, expired=True)
    _collect(recorder)
    # The newest turn stays, whatever its size.
    while len(turns) > 1 and store.size > store.limits.budget_mb * MB:
        for _ in range(max(len(turns) // 8, 1)):
            journal.drop_changes(turns.pop(0).id, expired=True)
        _collect(recorder)


def _empty_if_unused(file: Path, limits: CheckpointConfig) -> None:
    with (
        suppress(KenError),
        closing(Recorder(CheckpointStore(file, limits))) as other,
        other.working(),
    ):
        keep_until = other.store.fact("keep_until")
        is_in_use = any(time_of_death(w.owner) is None for w in other.journal.watches())
        if isinstance(keep_until, float) and keep_until < time.time() and not is_in_use:
            other.settle()
            other.tree.clear()
            _prune(other, time.time())


def _collect(recorder: Recorder) -> None:
    recorder.tree.load()
    states = [*recorder.journal.states_in_use(), *(e.state for e in recorder.tree.copies())]
    recorder.store.keep_only([state for state in states if state])
