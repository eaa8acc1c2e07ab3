"""Puts files, links and folders into given states."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kenning.features.undo.checkpoints.capture import state_of, status_of
from kenning.features.undo.checkpoints.states import Change, State, is_folder, same
from kenning.features.undo.checkpoints.store import CheckpointStore
from kenning.workspace.drafts import blank_draft


def restore(store: CheckpointStore, writes: Sequence[Change], moves: Mapping[bytes, bytes]) -> None:
    """All or nothing. No file is ever half-written, and none that has just changed is replaced."""
    with _opened_up(writes), ExitStack() as on_failure:
        for source, target in moves.items():
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.rename(source, target)
            on_failure.callback(os.renames, target, source)
        _write_or_take_back(store, writes)
        on_failure.pop_all()


@contextmanager
def _opened_up(writes: Sequence[Change]) -> Iterator[None]:
    """Makes read-only folders writable meanwhile. One that changes itself is left to `_write`."""
    folders = {os.path.dirname(change.path) for change in writes}
    with ExitStack() as stack:
        for folder in folders.difference(change.path for change in writes):
            status = status_of(folder)
            if status and stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_IWUSR:
                with suppress(PermissionError):  # it is another user's
                    os.chmod(folder, status.st_mode | stat.S_IWUSR)
                    stack.callback(os.chmod, folder, status.st_mode)
        yield


def _write_or_take_back(store: CheckpointStore, writes: Sequence[Change]) -> None:
    try:
        _write(store, writes)
    except BaseException:
        back = [Change(c.path, state_of(store, c.path), c.before) for c in writes]
        ours = [
            b for b, c in zip(back, writes, strict=True) if not b.before or same(b.before, c.after)
        ]
        with suppress(OSError):
            _write(store, [change for change in ours if not same(change.before, change.after)])
        raise


def _write(store: CheckpointStore, writes: Sequence[Change]) -> None:
    top_down = sorted(writes, key=lambda change: change.path)
    for change in top_down:
        if is_folder(change.before):  # it may be read-only, and gets its own mode last
            os.chmod(change.path, os.lstat(change.path).st_mode | stat.S_IRWXU)
    for change in reversed(top_down):
        if is_folder(change.before) and not is_folder(change.after):
            os.rmdir(change.path)
        elif change.before and not is_folder(change.before) and _is_removed(change):
            _expect(store, change)
            os.unlink(change.path)
    for change in top_down:
        if is_folder(change.after):
            os.makedirs(change.path, stat.S_IRWXU, exist_ok=True)
        elif change.after:
            os.makedirs(os.path.dirname(change.path), exist_ok=True)
            if not is_folder(change.before):
                _expect(store, change)
            _put(change.path, change.after, store)
    for change in reversed(top_down):
        if change.after and is_folder(change.after):
            os.chmod(change.path, stat.S_IMODE(change.after.mode))


def _is_removed(change: Change) -> bool:
    return change.after is None or is_folder(change.after)


def _expect(store: CheckpointStore, change: Change) -> None:
    if not same(state_of(store, change.path), change.before):
        raise OSError(errno.EBUSY, "It changed just now", change.path)


def _put(path: bytes, state: State, store: CheckpointStore) -> None:
    present, mode = status_of(path), stat.S_IMODE(state.mode)
    is_linked = present and present.st_nlink > 1 and stat.S_ISREG(present.st_mode)
    try:
        if state.linked and is_linked:
            with open(path, "r+b") as file:  # a rename would part it from its other names
                file.write(store.content(state))
                file.truncate()
            os.chmod(path, mode)
        elif stat.S_ISLNK(state.mode):
            if present:
                os.unlink(path)
            os.symlink(store.content(state), path)
        else:
            with blank_draft(Path(os.fsdecode(path)), 0o600) as (descriptor, _, commit):
                _fill(descriptor, state, store)
                if present:
                    with suppress(PermissionError):
                        os.chown(descriptor, present.st_uid, present.st_gid)
                os.chmod(descriptor, mode)
                commit()
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error


def _fill(descriptor: int, state: State, store: CheckpointStore) -> None:
    with open(descriptor, "wb", closefd=False) as draft:
        if not state.copy:
            draft.write(store.content(state))
            return
        with store.large_file(state).open("rb") as copy:
            shutil.copyfileobj(copy, draft)
    status = store.large_file(state).stat()  # a large file is known by its size and time
    os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))
