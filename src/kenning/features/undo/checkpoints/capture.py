"""Looks at particular paths, whatever the ignore rules say."""

import os
import stat
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

from kenning.config.schema import MB
from kenning.features.undo.checkpoints.states import State, parents, without_copy
from kenning.features.undo.checkpoints.store import CheckpointStore
from kenning.workspace.build_folders import is_cache
from kenning.workspace.sandbox.placeholders import has_mark

MAX_LOOKED_AT = 1000


def status_of(path: bytes) -> os.stat_result | None:
    """None also for a path behind a link: what lies there belongs to another place."""
    folder = os.path.dirname(path)
    try:
        status = os.lstat(path)
        return status if os.path.realpath(folder) == folder and not has_mark(status) else None
    except OSError:
        return None


def state_of(store: CheckpointStore, path: bytes) -> State | None:
    status = status_of(path)
    return store.copy(path, status) if status else None


def capture(
    store: CheckpointStore, paths: Iterable[bytes], trees: Iterable[bytes]
) -> dict[bytes, State | None]:
    """The state of each path, of the folders that writing it would make, and of all in `trees`."""
    states: dict[bytes, State | None] = {}
    for path in paths:
        states[path] = state_of(store, path)
        states |= dict.fromkeys(folder for folder in parents(path) if not os.path.lexists(folder))
    room, largest = store.snapshot_room, store.limits.max_file_mb * MB
    inside = [found for tree in trees for found in _walk(tree)]
    for path, status in sorted(inside, key=lambda found: found[1].st_size):
        is_counted = stat.S_ISREG(status.st_mode) and status.st_size <= largest
        room -= status.st_size * is_counted
        fits = room >= 0 or not is_counted
        states[path] = store.copy(path, status) if fits else without_copy(status, "budget")
    return states


def touched_since(folders: list[bytes], since: int, covered: Collection[bytes]) -> list[bytes]:
    """The ignored folders in which something changed, as far as a bounded look shows."""
    folders = [folder for folder in folders if not is_cache(folder)]
    share = MAX_LOOKED_AT // max(len(folders), 1)
    touched = []
    for folder in folders:
        if folder.endswith(b"/.git"):  # even reading commands refresh its index
            marks = [folder + b"/logs/HEAD", folder + b"/logs/refs/stash", folder + b"/refs/heads"]
            inside: Iterable[tuple[bytes, os.stat_result]] = ()
        else:
            marks, inside = [folder], islice(_walk(folder), share)
        if any(status and status.st_ctime_ns >= since for status in map(status_of, marks)) or any(
            status.st_ctime_ns >= since and path not in covered for path, status in inside
        ):
            touched.append(folder)
    return touched


def has_more_than(folder: bytes, count: int) -> bool:
    return next(islice(_walk(folder), count, None), None) is not None


def _walk(top: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """Breadth first, and never through a link."""
    pending = deque([top])
    while pending:
        with suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry in entries:
                yield entry.path, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
