"""Holds open the files that are too large to copy, so that a call which deletes one loses nothing.

A file that is open outlives its last name. Only one that really was deleted is then copied.
"""

import os
import resource
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from kenning.features.undo.checkpoints.states import Change, State, fingerprint
from kenning.features.undo.checkpoints.store import CheckpointStore

_SPARE_DESCRIPTORS = 300


class Holder:
    def __init__(self, store: CheckpointStore) -> None:
        self._store = store
        self._held: dict[bytes, int] = {}

    def hold(self, paths: Iterable[bytes]) -> None:
        wanted = [path for path in paths if path not in self._held]
        room = _room_for(len(wanted) + len(self._held)) - len(self._held) if wanted else 0
        for path in wanted[: max(room, 0)]:
            with suppress(OSError):
                self._held[path] = _open(path)

    def rescue(self, change: Change) -> Change:
        """With a copy of what the change destroyed, and of what took its place, for a redo."""
        before, descriptor = change.before, self._held.get(change.path)
        if before is None or descriptor is None or not before.skipped:
            return change
        status = os.fstat(descriptor)
        if status.st_nlink or fingerprint(status) != before.digest:
            return change  # it was moved, or written in place
        before, after = self._copied(before, descriptor), change.after
        os.close(self._held.pop(change.path))
        if before.copy and after and after.is_too_large:
            with suppress(OSError), open(_open(change.path), "rb") as file:
                after = self._copied(after, file.fileno())
        return replace(change, before=before, after=after)

    def release(self) -> None:
        while self._held:
            os.close(self._held.popitem()[1])

    def _copied(self, state: State, descriptor: int) -> State:
        with suppress(OSError):  # no room, after which the loss is named
            return replace(state, copy=self._store.put_large(descriptor))
        return state


def _open(path: bytes) -> int:
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def _room_for(count: int) -> int:
    """Raises this process's limit on open files only as far as it must."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < (needed := count + _SPARE_DESCRIPTORS):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(needed, hard), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] - _SPARE_DESCRIPTORS
